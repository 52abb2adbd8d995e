//! The page's side of the model. Views ask; behind them one task fetches files, keeps a worker
//! alive and repeats a request that a failure interrupted.

mod download;
mod keeper;
mod link;

use std::ops::Range;

use futures::{
    StreamExt,
    channel::{mpsc, oneshot},
};
use leptos::{prelude::*, task::spawn_local};
use mage_core::{Answer, Bounds, EpisodeRecord, Question, choice, metrics::Evaluation};
use mage_worker::{Reply, Request};

pub use self::download::fetch_small;
use self::keeper::{Command, Keeper, Order};

choice! {
    pub enum Device as "device" { Cpu = "cpu", WebGpu = "webgpu" }
}

choice! {
    /// The two models of a game, by the names of their folders.
    pub enum Role as "model" { Mage = "mage", Base = "base" }
}

impl Role {
    pub fn title(self) -> &'static str {
        match self {
            Self::Mage => "Trained agent",
            Self::Base => "Base model",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ModelId {
    pub game: &'static str,
    pub role: Role,
}

impl ModelId {
    fn path(self) -> String {
        format!("models/{}/{}", self.game, self.role)
    }
}

#[derive(Clone, Default, PartialEq)]
pub enum Activity {
    #[default]
    Ready,
    /// What is being waited for, and the share of it that is done, if that is known.
    Loading(&'static str, Option<f64>),
    /// What went wrong. Requests wait for [`Engine::retry`].
    Failed(String),
}

#[derive(Clone, Copy, Default)]
pub struct Status {
    pub activity: RwSignal<Activity>,
    /// None until a model has passed its self-check on one.
    pub device: RwSignal<Option<Device>>,
    /// Why it is that device.
    pub reason: RwSignal<String>,
    /// Things that the visitor should know, though the page goes on.
    pub notices: RwSignal<Vec<String>>,
}

#[derive(Clone, Copy)]
pub struct Engine {
    pub status: Status,
    commands: StoredValue<mpsc::UnboundedSender<Command>, LocalStorage>,
    retries: StoredValue<mpsc::UnboundedSender<()>>,
}

impl Engine {
    pub fn start(forced: Option<Device>, notices: Vec<String>) -> Self {
        let status = Status { notices: RwSignal::new(notices), ..Status::default() };
        let ((commands, inbox), (retries, retried)) = (mpsc::unbounded(), mpsc::unbounded());
        spawn_local(Keeper::new(forced, status, commands.clone()).serve(inbox, retried));
        Self {
            status,
            commands: StoredValue::new_local(commands),
            retries: StoredValue::new(retries),
        }
    }

    pub fn retry(self) {
        let _ = self.retries.read_value().unbounded_send(());
    }

    /// Gets a model ready before it is needed.
    pub async fn prepare(self, model: ModelId) -> Result<(), String> {
        self.order(model, None, async |_| {}).await.map(drop)
    }

    /// `show` is given the reflection so far, after each of its tokens.
    pub async fn ask(
        self,
        model: ModelId,
        question: Question,
        show: impl AsyncFn(String),
    ) -> Result<Answer, String> {
        match self.order(model, Some(Request::Ask { model: model.path(), question }), show).await? {
            Reply::Answer(answer) => Ok(answer),
            other => Err(unexpected(&other)),
        }
    }

    pub async fn evaluate(
        self,
        model: ModelId,
        evaluation: Evaluation,
        trials: Range<usize>,
    ) -> Result<Vec<Vec<EpisodeRecord>>, String> {
        let game = model.game.to_owned();
        let request = Request::Evaluate { model: model.path(), game, evaluation, trials };
        match self.order(model, Some(request), async |_| {}).await? {
            Reply::Played(played) => Ok(played),
            other => Err(unexpected(&other)),
        }
    }

    pub async fn bounds(
        self,
        model: ModelId,
        evaluation: Evaluation,
    ) -> Result<Option<Bounds>, String> {
        let request = Request::Bounds { game: model.game.to_owned(), evaluation };
        match self.order(model, Some(request), async |_| {}).await? {
            Reply::Bounds(bounds) => Ok(bounds),
            other => Err(unexpected(&other)),
        }
    }

    /// Dropping the future withdraws the order.
    async fn order(
        self,
        model: ModelId,
        request: Option<Request>,
        show: impl AsyncFn(String),
    ) -> Result<Reply, String> {
        let ((drafts, mut written), (done, outcome)) = (mpsc::unbounded(), oneshot::channel());
        let order = Command::Order(Order { model, request, drafts, done });
        self.commands.read_value().unbounded_send(order).expect("the keeper never ends");
        while let Some(text) = written.next().await {
            show(text).await;
        }
        outcome.await.expect("the keeper answers every order")
    }
}

fn unexpected(reply: &Reply) -> String {
    format!("the worker gave an unexpected reply: {reply:?}")
}
