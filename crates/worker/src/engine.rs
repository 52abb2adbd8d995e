//! Holds a worker's models, and answers the page's requests with them.

use std::collections::HashMap;

use futures::FutureExt;
use mage_core::{Game, InputError, MetaEpisode, metrics::Evaluation};
use mage_learn::{
    Error, Evaluator, GenerationRequest, NoteVocabulary, PromptFormat, Result, set_system_prompt,
    truncation_rule,
};
use mage_model::{Model, Session};

use crate::{CUSTOM_PREFIX, Reply, Request, WorkerError, custom_model, loader::Loader};

/// A model's KV cache is cleared when it holds this many tokens.
const CACHED_TOKENS: usize = 1536;

pub(crate) struct Engine<L> {
    loader: L,
    models: HashMap<String, (Model, Session)>,
    /// The visitor's model. Each game gets a copy in `models`, with that game's system prompt.
    custom_model: Option<Model>,
    /// The phrases that each model knows, by the model's name.
    vocabularies: HashMap<String, NoteVocabulary>,
    #[cfg(feature = "train")]
    tab_trainer: Option<crate::tab_trainer::TabTrainer>,
}

impl From<Error> for WorkerError {
    fn from(error: Error) -> Self {
        use mage_model::Error::{Device, File, SelfCheck};
        match error {
            Error::Model(Device(_) | SelfCheck(_)) => Self::Device(error.to_string()),
            Error::Model(File { .. }) => Self::Files(error.to_string()),
            _ => Self::Request(error.to_string()),
        }
    }
}

fn evaluator(game: &str, evaluation: Evaluation) -> Result<Evaluator> {
    Evaluator::new(find(game)?, evaluation)
}

fn find(game: &str) -> Result<&'static dyn Game> {
    Ok(mage_games::game(game).map_err(InputError::from)?)
}

fn truncation_notice(model: &Model) -> Reply {
    Reply::Notice(format!(
        "The agent cannot read all that it has kept, so {}.",
        truncation_rule(model)
    ))
}

fn records(played: &[MetaEpisode]) -> Reply {
    Reply::Played(played.iter().map(|meta| meta.records().to_vec()).collect())
}

impl<L: Loader> Engine<L> {
    pub fn new(loader: L) -> Self {
        Self {
            loader,
            models: HashMap::new(),
            custom_model: None,
            vocabularies: HashMap::new(),
            #[cfg(feature = "train")]
            tab_trainer: None,
        }
    }

    /// Handles one request, and returns its last reply. Any earlier replies go to `send`.
    pub async fn handle(&mut self, request: Request, send: impl Fn(Reply)) -> Result<Reply> {
        match request {
            Request::Load { model: name, files } => {
                let model = self.loader.shipped(files.into()).await?;
                let session = Session::new(&model.decoder);
                self.models.insert(name, (model, session));
                Ok(Reply::Loaded)
            }
            Request::CheckSize { config, weights_bytes, memory_limit } => {
                custom_model::check_size(&config, weights_bytes, memory_limit)
                    .map(|()| Reply::Loaded)
            }
            Request::Open(files) => {
                self.custom_model = None;
                self.vocabularies.clear();
                self.models.retain(|name, _| !name.starts_with(CUSTOM_PREFIX));
                let model = self.custom_model.insert(self.loader.custom_model(&files).await?);
                let is_chat = PromptFormat::of(&model.tokenizer).is_chat();
                let (game, memory) = (model.settings.game.clone(), model.settings.memory);
                Ok(Reply::Opened { game, is_chat, memory })
            }
            Request::Ask { model, question } => {
                let (model, session) = self.model(&model)?;
                if session.tree().size() > CACHED_TOKENS {
                    *session = Session::new(&model.decoder);
                }
                let mut generation = GenerationRequest::new(model, session, &question)?;
                generation.is_truncated().then(|| send(truncation_notice(model)));
                loop {
                    match generation.advance(model, session).await? {
                        Some(answer) => return Ok(Reply::Answer(answer)),
                        None => send(Reply::Writing(generation.written(model)?)),
                    }
                }
            }
            Request::Probabilities { model, questions } => {
                mage_learn::probabilities(&self.model(&model)?.0, &questions)
                    .await
                    .map(Reply::Probabilities)
            }
            Request::Expectations { model, questions } => {
                let mut model = self.model(&model)?.0.clone();
                model.settings.temperature = 1.0;
                mage_learn::probabilities(&model, &questions).await.map(Reply::Probabilities)
            }
            Request::CountTruncated { model, questions } => {
                let model = &self.model(&model)?.0;
                let (mut session, mut count) = (Session::new(&model.decoder), 0);
                for question in &questions {
                    let generation = GenerationRequest::new(model, &mut session, question)?;
                    count += usize::from(generation.is_truncated());
                }
                Ok(Reply::Counted(count))
            }
            Request::Examine { model, question, answer } => {
                mage_learn::examine(&self.model(&model)?.0, &question, &answer)
                    .await
                    .map(Reply::Examined)
            }
            Request::Decode { model, firsts, length } => {
                mage_learn::decode(&self.model(&model)?.0, &firsts, length, 0.0)
                    .await
                    .map(Reply::Decoded)
            }
            Request::Train { .. }
            | Request::WarmStart
            | Request::Update
            | Request::Test
            | Request::Export => self.train(request).await,
            // Unless the future is boxed, its code is part of this one's even if it never starts.
            _ if L::HAS_GAMES => self.handle_with_game(request, send).boxed_local().await,
            _ => Err(InputError("this worker has no games".into()).into()),
        }
    }

    /// Handles a request that [needs a game](Request::needs_game).
    async fn handle_with_game(&mut self, request: Request, send: impl Fn(Reply)) -> Result<Reply> {
        match request {
            Request::Evaluate { model, game, evaluation, trials } => {
                let (evaluator, model) = (evaluator(&game, evaluation)?, &self.model(&model)?.0);
                let played = evaluator.play(model, trials).await?;
                (evaluator.truncated_prompts() > 0).then(|| send(truncation_notice(model)));
                Ok(records(&played))
            }
            Request::Control { model, game, evaluation, trials, temperature, plan } => {
                let mut model = self.model(&model)?.0.clone();
                model.settings.temperature = temperature;
                Ok(records(
                    &evaluator(&game, evaluation)?
                        .with_plan(plan.as_deref())
                        .play(&model, trials)
                        .await?,
                ))
            }
            Request::Bounds { game, evaluation } => {
                Ok(Reply::Bounds(evaluator(&game, evaluation)?.bounds()))
            }
            Request::Read { model, game, note } => {
                if !self.vocabularies.contains_key(&model) {
                    let vocabulary =
                        NoteVocabulary::new(find(&game)?, &self.model(&model)?.0.tokenizer)?;
                    self.vocabularies.insert(model.clone(), vocabulary);
                }
                self.vocabularies[&model].read(&note).map(Reply::Read)
            }
            Request::Group { model, replay, count } => {
                let (mut model, game) = (self.model(&model)?.0.clone(), find(&replay.game)?);
                model.settings.temperature = 1.0;
                Ok(records(&mage_learn::play_peers(&model, game, &replay, count).await?))
            }
            _ => unreachable!("`handle` answers the other requests"),
        }
    }

    #[cfg(feature = "train")]
    async fn train(&mut self, request: Request) -> Result<Reply> {
        if let Request::Train { game, options, base, checkpoint } = request {
            let checkpoint = custom_model::bytes_of(checkpoint, "the checkpoint")?;
            let base =
                base.map(|files| mage_model::SavedModel::from_files(&files.into())).transpose()?;
            let tab_trainer =
                crate::tab_trainer::TabTrainer::open(&game, options, base, checkpoint.as_deref())?;
            return Ok(self.tab_trainer.insert(tab_trainer).progress());
        }
        let tab_trainer = self.tab_trainer.as_mut().ok_or(InputError("no run has begun".into()))?;
        match request {
            Request::WarmStart => tab_trainer.warm_start().await,
            Request::Update => tab_trainer.update().await,
            Request::Test => tab_trainer.test().await.map(Reply::Tested),
            _ => tab_trainer.export().await,
        }
    }

    #[cfg(not(feature = "train"))]
    async fn train(&mut self, _: Request) -> Result<Reply> {
        Err(InputError("this worker does not train".into()).into())
    }

    fn model(&mut self, name: &str) -> Result<&mut (Model, Session)> {
        let game = name.strip_prefix(CUSTOM_PREFIX).filter(|_| !self.models.contains_key(name));
        if L::HAS_GAMES
            && let Some((game, mut model)) = game.zip(self.custom_model.clone())
        {
            set_system_prompt(&mut model, find(game)?);
            let session = Session::new(&model.decoder);
            self.models.insert(name.to_owned(), (model, session));
        }
        self.models.get_mut(name).ok_or_else(|| InputError(format!("{name} is not loaded")).into())
    }
}
