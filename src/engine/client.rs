//! The handle through which the views send requests to the model.

use std::ops::Range;

use futures::{
    StreamExt,
    channel::{mpsc, oneshot},
};
use leptos::{prelude::*, task::spawn_local};
use mage_core::{
    Answer, Bounds, EpisodeRecord, Game, MemoryMode, Question, Replay, SegmentedNote,
    StepInspection, metrics::Evaluation,
};
use mage_worker::{Reply, Request};

use super::{
    connection::unexpected,
    fingerprint::fingerprint,
    model_id::{ModelId, Role},
    status::{Device, Status},
    supervisor::{Command, QueuedRequest, WorkerSupervisor},
};
use crate::{control::Control, store};

/// A model that the visitor has loaded or trained.
#[derive(Clone, PartialEq)]
pub struct CustomModel {
    pub name: String,
    /// The game that the model was trained on, or `None` if it can play any.
    pub game: Option<String>,
    pub is_chat: bool,
    /// The kind of memory that the model was trained with, if it says.
    memory: Option<MemoryMode>,
    /// Tells this model from any other, whatever their names.
    fingerprint: u64,
}

#[derive(Clone, Copy)]
pub struct Engine {
    pub status: Status,
    pub custom_model: RwSignal<Option<CustomModel>>,
    commands: StoredValue<mpsc::UnboundedSender<Command>, LocalStorage>,
}

/// Sends a request that has one reply, and returns that reply's content.
macro_rules! request {
    ($engine:ident, $model:ident, $request:ident $fields:tt => $reply:ident) => {
        match $engine.submit(Some($model), Some(Request::$request $fields), async |_| {}).await? {
            Reply::$reply(content) => Ok(content),
            other => Err(unexpected(&other)),
        }
    };
}

impl Engine {
    pub fn start(forced: Option<Device>, notices: Vec<String>) -> Self {
        let status = Status { notices: RwSignal::new(notices), ..Status::default() };
        let (commands, inbox) = mpsc::unbounded();
        spawn_local(WorkerSupervisor::new(forced, status, commands.clone()).serve(inbox));
        Self {
            status,
            custom_model: RwSignal::default(),
            commands: StoredValue::new_local(commands),
        }
    }

    pub fn retry(self) {
        self.send(Command::Retry);
    }

    fn send(self, command: Command) {
        self.commands.read_value().unbounded_send(command).expect("the supervisor never ends");
    }

    /// The visitor's model if it plays this game, else the shipped agent.
    pub fn agent(self, game: &dyn Game) -> ModelId {
        let plays = |custom_model: &CustomModel| {
            custom_model.game.as_ref().is_none_or(|name| name == game.name())
        };
        let role = if self.custom_model.read().as_ref().is_some_and(plays) {
            Role::Custom
        } else {
            Role::Mage
        };
        ModelId { game: game.name(), role }
    }

    /// Whether any model can play this game: a shipped agent, or the visitor's model.
    pub fn has_agent(self, game: &dyn Game) -> bool {
        let agent = self.agent(game);
        agent.role == Role::Custom || agent.is_shipped()
    }

    /// Whether the model is a chat model, which is slow and writes notes in its own words.
    pub fn is_chat(self, model: ModelId) -> bool {
        self.custom(model).is_some_and(|custom_model| custom_model.is_chat)
    }

    fn custom(self, model: ModelId) -> Option<CustomModel> {
        self.custom_model.get_untracked().filter(|_| model.role == Role::Custom)
    }

    /// The kind of memory that the model plays with. The page keeps no archive, so a model that was
    /// trained with one reads only its own notes.
    pub fn memory(self, model: ModelId) -> MemoryMode {
        let own = self.custom(model).and_then(|custom_model| custom_model.memory);
        own.filter(|&memory| memory != MemoryMode::Archive).unwrap_or(MemoryMode::Reflection)
    }

    /// The storage key under which `view` saves its match with exactly this model.
    pub fn key(self, model: ModelId, view: &str) -> String {
        let plain = format!("{}/{}/{view}", model.game, model.role);
        let Some(CustomModel { fingerprint, .. }) = self.custom(model) else { return plain };
        let key = format!("{}/{}-{fingerprint:016x}/{view}", model.game, model.role);
        // Earlier releases kept one match for all of the visitor's models.
        let notice = "This game was begun with a model that you loaded earlier, which may have been \
                      another one.";
        if store::rename(&plain, &key) && !self.status.notices.read().iter().any(|it| it == notice)
        {
            self.status.notices.write().push(notice.into());
        }
        key
    }

    /// Makes these files the visitor's model, if the worker can open them.
    pub async fn use_custom_model(self, name: String, files: js_sys::Map) -> Result<(), String> {
        let fingerprint = fingerprint(&files).await?;
        let reply = self.submit(None, Some(Request::Open(files.clone())), async |_| {}).await?;
        let Reply::Opened { game, is_chat, memory } = reply else { return Err(unexpected(&reply)) };
        if let Some(game) = game.as_ref().filter(|game| mage_games::game(game).is_err()) {
            return Err(format!("it was trained on {game}, which this page does not have"));
        }
        self.send(Command::SetCustomFiles(files));
        self.custom_model.set(Some(CustomModel { name, game, is_chat, memory, fingerprint }));
        Ok(())
    }

    /// Loads a model before it is needed.
    pub async fn prepare(self, model: ModelId) -> Result<(), String> {
        self.submit(Some(model), None, async |_| {}).await.map(drop)
    }

    /// Asks for a move or a reflection. After each token of a reflection, `show` is called with the
    /// text so far.
    pub async fn ask(
        self,
        model: ModelId,
        question: Question,
        show: impl AsyncFn(String),
    ) -> Result<Answer, String> {
        match self
            .submit(Some(model), Some(Request::Ask { model: model.path(), question }), show)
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

    /// Plays trials as [`evaluate`](Self::evaluate) does, but with the game's strongest untrained
    /// control.
    pub async fn evaluate_control(
        self,
        game: &'static str,
        evaluation: Evaluation,
        trials: Range<usize>,
    ) -> Result<Vec<Vec<EpisodeRecord>>, String> {
        let base = ModelId { game, role: Role::Base };
        let Control { temperature, plan } =
            Control::of(game).ok_or("this game has no untrained control")?;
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

    pub async fn expectations(
        self,
        model: ModelId,
        questions: Vec<Question>,
    ) -> Result<Vec<Vec<f64>>, String> {
        request!(self, model, Expectations { model: model.path(), questions } => Probabilities)
    }

    pub async fn examine(
        self,
        model: ModelId,
        question: Question,
        answer: Answer,
    ) -> Result<StepInspection, String> {
        request!(self, model, Examine { model: model.path(), question, answer } => Examined)
    }

    pub async fn read(self, model: ModelId, note: String) -> Result<SegmentedNote, String> {
        request!(self, model, Read { model: model.path(), game: model.game.to_owned(), note } => Read)
    }

    pub async fn group(
        self,
        model: ModelId,
        replay: Replay,
        count: usize,
    ) -> Result<Vec<Vec<EpisodeRecord>>, String> {
        request!(self, model, Group { model: model.path(), replay, count } => Played)
    }

    /// The number of the questions whose memory is too long for the model.
    pub async fn count_truncated(
        self,
        model: ModelId,
        questions: Vec<Question>,
    ) -> Result<usize, String> {
        request!(self, model, CountTruncated { model: model.path(), questions } => Counted)
    }

    /// Queues a request, and waits for its last reply. Dropping the future withdraws the request.
    pub(super) async fn submit(
        self,
        model: Option<ModelId>,
        request: Option<Request>,
        show: impl AsyncFn(String),
    ) -> Result<Reply, String> {
        let ((drafts, mut written), (done, outcome)) = (mpsc::unbounded(), oneshot::channel());
        self.send(Command::Execute(QueuedRequest {
            model,
            request,
            drafts,
            done,
            has_failed: false,
        }));
        while let Some(text) = written.next().await {
            show(text).await;
        }
        outcome.await.expect("the supervisor answers every request")
    }
}
