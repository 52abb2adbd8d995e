//! The page's side of the model. Views ask; behind them one task fetches files, keeps a worker
//! alive and repeats a request that a failure interrupted.

mod download;
mod keeper;
mod link;
mod own;

use std::ops::Range;

use futures::{
    StreamExt,
    channel::{mpsc, oneshot},
};
use leptos::{prelude::*, task::spawn_local};
use mage_core::{
    Answer, Bounds, EpisodeRecord, Examination, Game, Question, Reading, Replay, Verdict, choice,
    metrics::Evaluation, note::Note,
};
use mage_worker::{OWN, Reply, Request};

use self::keeper::{Command, Keeper, Order};
pub use self::{
    download::{MODEL_FILES, bytes_of, download, fetch_small},
    link::Link,
};
use crate::{control::Control, share};

choice! {
    pub enum Device as "device" { Cpu = "cpu", WebGpu = "webgpu" }
}

choice! {
    /// The shipped models of a game, by the names of their folders, and the visitor's. `Tutored` is
    /// the agent that the game's tutor taught, which old links and saved games need.
    pub enum Role as "model" { Mage = "mage", Base = "base", Tutored = "tutored", Own = "own" }
}

impl Role {
    pub fn title(self) -> &'static str {
        match self {
            Self::Mage => "Trained agent",
            Self::Base => "Base model",
            Self::Tutored => "Tutor-taught agent",
            Self::Own => "Your model",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ModelId {
    pub game: &'static str,
    pub role: Role,
}

impl ModelId {
    /// Where a view keeps its game with this model.
    pub fn key(self, view: &str) -> String {
        format!("{}/{}/{view}", self.game, self.role)
    }

    /// The shipped agent that a tutor taught, if this is a shipped agent, and else this model.
    pub fn tutored(self) -> Self {
        if self.role == Role::Mage { Self { role: Role::Tutored, ..self } } else { self }
    }

    /// The model that goes on from these episodes. Only a tutor's pupil can read a tutor's notes.
    pub fn after(self, episodes: &[EpisodeRecord]) -> Self {
        let mut notes = episodes.iter().flat_map(|record| &record.reflection);
        let has_tutors_note = notes
            .any(|note| note.verdict != Verdict::Malformed && Note::parse(&note.text).is_none());
        if has_tutors_note { self.tutored() } else { self }
    }

    /// The link to a meta-episode that this model plays.
    pub fn link(self, replay: &Replay) -> String {
        share::link(replay, self.role == Role::Tutored)
    }

    pub fn path(self) -> String {
        match self.role {
            Role::Own => format!("{OWN}{}", self.game),
            role => format!("models/{}/{role}", self.game),
        }
    }
}

/// The visitor's model.
#[derive(Clone, PartialEq)]
pub struct Own {
    pub name: String,
    /// None if it plays any.
    pub game: Option<String>,
    pub is_chat: bool,
}

#[derive(Clone, Default, PartialEq)]
pub enum Activity {
    #[default]
    Ready,
    /// What is being waited for, and the share of it that is done, if that is known.
    Loading(&'static str, Option<f64>),
    /// What went wrong. Requests wait for [`Engine::retry`].
    Failed(String),
    /// The workers on the server are of a later release than this page.
    Outdated,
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
    pub own: RwSignal<Option<Own>>,
    commands: StoredValue<mpsc::UnboundedSender<Command>, LocalStorage>,
    retries: StoredValue<mpsc::UnboundedSender<()>>,
}

/// Sends a request that has one reply, and gives what is in that.
macro_rules! request {
    ($engine:ident, $model:ident, $request:ident $fields:tt => $reply:ident) => {
        match $engine.order(Some($model), Some(Request::$request $fields), async |_| {}).await? {
            Reply::$reply(content) => Ok(content),
            other => Err(unexpected(&other)),
        }
    };
}

impl Engine {
    pub fn start(forced: Option<Device>, notices: Vec<String>) -> Self {
        let status = Status { notices: RwSignal::new(notices), ..Status::default() };
        let ((commands, inbox), (retries, retried)) = (mpsc::unbounded(), mpsc::unbounded());
        spawn_local(Keeper::new(forced, status, commands.clone()).serve(inbox, retried));
        Self {
            status,
            own: RwSignal::default(),
            commands: StoredValue::new_local(commands),
            retries: StoredValue::new(retries),
        }
    }

    pub fn retry(self) {
        let _ = self.retries.read_value().unbounded_send(());
    }

    /// The visitor's model if it plays this game, else the shipped agent.
    pub fn agent(self, game: &dyn Game) -> ModelId {
        let plays = |own: &Own| own.game.as_ref().is_none_or(|name| name == game.name());
        let role = if self.own.read().as_ref().is_some_and(plays) { Role::Own } else { Role::Mage };
        ModelId { game: game.name(), role }
    }

    /// Whether it is a pretrained model, which is slow and writes in its own words.
    pub fn is_chat(self, model: ModelId) -> bool {
        model.role == Role::Own && self.own.read_untracked().as_ref().is_some_and(|own| own.is_chat)
    }

    /// Makes these files the visitor's model, if the worker can open them.
    pub async fn adopt(self, name: String, files: js_sys::Map) -> Result<(), String> {
        let reply = self.order(None, Some(Request::Open(files.clone())), async |_| {}).await?;
        let Reply::Opened { game, is_chat } = reply else { return Err(unexpected(&reply)) };
        if let Some(game) = game.as_ref().filter(|game| mage_games::game(game).is_err()) {
            return Err(format!("it was trained on {game}, which this page does not have"));
        }
        self.commands
            .read_value()
            .unbounded_send(Command::Keep(files))
            .expect("the keeper never ends");
        self.own.set(Some(Own { name, game, is_chat }));
        Ok(())
    }

    /// Gets a model ready before it is needed.
    pub async fn prepare(self, model: ModelId) -> Result<(), String> {
        self.order(Some(model), None, async |_| {}).await.map(drop)
    }

    /// `show` is given the reflection so far, after each of its tokens.
    pub async fn ask(
        self,
        model: ModelId,
        question: Question,
        show: impl AsyncFn(String),
    ) -> Result<Answer, String> {
        match self
            .order(Some(model), Some(Request::Ask { model: model.path(), question }), show)
            .await?
        {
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
        request!(self, model, Evaluate { model: model.path(), game, evaluation, trials } => Played)
    }

    /// The same trials, played by the game's strongest untrained control.
    pub async fn evaluate_control(
        self,
        game: &'static str,
        evaluation: Evaluation,
        trials: Range<usize>,
    ) -> Result<Vec<Vec<EpisodeRecord>>, String> {
        let (base, Control { temperature, plan }) =
            (ModelId { game, role: Role::Base }, Control::of(game));
        let (model, game) = (base.path(), game.to_owned());
        request!(self, base, Control { model, game, evaluation, trials, temperature, plan } => Played)
    }

    pub async fn bounds(
        self,
        model: ModelId,
        evaluation: Evaluation,
    ) -> Result<Option<Bounds>, String> {
        request!(self, model, Bounds { game: model.game.to_owned(), evaluation } => Bounds)
    }

    pub async fn probabilities(
        self,
        model: ModelId,
        questions: Vec<Question>,
    ) -> Result<Vec<Vec<f64>>, String> {
        request!(self, model, Probabilities { model: model.path(), questions } => Probabilities)
    }

    pub async fn examine(
        self,
        model: ModelId,
        question: Question,
        answer: Answer,
    ) -> Result<Examination, String> {
        request!(self, model, Examine { model: model.path(), question, answer } => Examined)
    }

    pub async fn read(self, model: ModelId, note: String) -> Result<Reading, String> {
        request!(self, model, Read { model: model.path(), game: model.game.to_owned(), note } => Read)
    }

    pub async fn group(
        self,
        model: ModelId,
        replay: Replay,
    ) -> Result<Vec<Vec<EpisodeRecord>>, String> {
        request!(self, model, Group { model: model.path(), replay } => Played)
    }

    /// Dropping the future withdraws the order.
    async fn order(
        self,
        model: Option<ModelId>,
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

pub fn unexpected(reply: &Reply) -> String {
    format!("the worker gave an unexpected reply: {reply:?}")
}
