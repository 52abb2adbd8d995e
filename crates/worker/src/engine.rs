//! Answers requests.

use std::collections::HashMap;

use mage_core::{Game, InputError, MetaEpisode, metrics::Evaluation};
use mage_learn::{Error, Evaluator, GenerationRequest, Phrasebook, Result};
use mage_model::{Model, Session};

use crate::{Fault, OWN, Reply, Request, loader::Loader, own};

/// A model's cache is cleared when it holds this many tokens.
const CACHED_TOKENS: usize = 1536;

pub(crate) struct Engine<L> {
    loader: L,
    models: HashMap<String, (Model, Session)>,
    /// The visitor's, before it is given a game.
    own: Option<Model>,
    /// By the names of their models.
    phrasebooks: HashMap<String, Phrasebook>,
    #[cfg(feature = "train")]
    school: Option<crate::school::School>,
}

impl From<Error> for Fault {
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

fn forgetting(model: &Model) -> Reply {
    Reply::Notice(format!("The agent cannot read all that it has kept, so {}.", model.forgetting()))
}

fn records(played: &[MetaEpisode]) -> Reply {
    Reply::Played(played.iter().map(|meta| meta.records().to_vec()).collect())
}

impl<L: Loader> Engine<L> {
    pub fn new(loader: L) -> Self {
        Self {
            loader,
            models: HashMap::new(),
            own: None,
            phrasebooks: HashMap::new(),
            #[cfg(feature = "train")]
            school: None,
        }
    }

    /// Gives the last reply; any before it go to `send`.
    pub async fn handle(&mut self, request: Request, send: impl Fn(Reply)) -> Result<Reply> {
        match request {
            Request::Load { model: name, files } => {
                let model = self.loader.shipped(files.into()).await?;
                let session = Session::new(&model.decoder);
                self.models.insert(name, (model, session));
                Ok(Reply::Loaded)
            }
            Request::Weigh { config, weights_bytes, room } => {
                own::weigh(&config, weights_bytes, room).map(|()| Reply::Loaded)
            }
            Request::Open(files) => {
                self.own = None;
                self.phrasebooks.clear();
                self.models.retain(|name, _| !name.starts_with(OWN));
                let model = self.own.insert(self.loader.own(&files).await?);
                let is_chat = model.tokenizer.manner().is_some();
                Ok(Reply::Opened { game: model.settings.game.clone(), is_chat })
            }
            Request::Ask { model, question } => {
                let (model, session) = self.model(&model)?;
                if session.tree().size() > CACHED_TOKENS {
                    *session = Session::new(&model.decoder);
                }
                let mut asking = GenerationRequest::new(model, session, &question)?;
                asking.forgets().then(|| send(forgetting(model)));
                loop {
                    match asking.advance(model, session).await? {
                        Some(answer) => return Ok(Reply::Answer(answer)),
                        None => send(Reply::Writing(asking.written(model)?)),
                    }
                }
            }
            Request::Evaluate { model, game, evaluation, trials } => {
                let (evaluator, model) = (evaluator(&game, evaluation)?, &self.model(&model)?.0);
                let played = evaluator.play(model, trials).await?;
                (evaluator.forgetful_prompts() > 0).then(|| send(forgetting(model)));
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
            Request::Probabilities { model, questions } => {
                mage_learn::probabilities(&self.model(&model)?.0, &questions)
                    .await
                    .map(Reply::Probabilities)
            }
            Request::Examine { model, question, answer } => {
                mage_learn::examine(&self.model(&model)?.0, &question, &answer)
                    .await
                    .map(Reply::Examined)
            }
            Request::Read { model, game, note } => {
                if !self.phrasebooks.contains_key(&model) {
                    let book = Phrasebook::new(find(&game)?, &self.model(&model)?.0.tokenizer)?;
                    self.phrasebooks.insert(model.clone(), book);
                }
                self.phrasebooks[&model].read(&note).map(Reply::Read)
            }
            Request::Group { model, replay } => {
                let (model, game) = (&self.model(&model)?.0, find(&replay.game)?);
                Ok(records(&mage_learn::play_peers(model, game, &replay, 7).await?))
            }
            Request::Decode { model, firsts, length } => {
                mage_learn::decode(&self.model(&model)?.0, &firsts, length, 0.0)
                    .await
                    .map(Reply::Decoded)
            }
            Request::Train { .. } | Request::Update | Request::Test | Request::Export => {
                self.train(request).await
            }
        }
    }

    #[cfg(feature = "train")]
    async fn train(&mut self, request: Request) -> Result<Reply> {
        if let Request::Train { game, switches, base, checkpoint } = request {
            let checkpoint = own::bytes_of(checkpoint, "the checkpoint")?;
            let base = mage_model::SavedModel::from_files(&base.into())?;
            let school = crate::school::School::open(&game, switches, base, checkpoint.as_deref())?;
            return Ok(Reply::Training { done: self.school.insert(school).done() });
        }
        let school = self.school.as_mut().ok_or(InputError("no run has begun".into()))?;
        match request {
            Request::Update => school.update().await,
            Request::Test => school.test().await.map(Reply::Tested),
            _ => school.export().await,
        }
    }

    #[cfg(not(feature = "train"))]
    async fn train(&mut self, _: Request) -> Result<Reply> {
        Err(InputError("this worker does not train".into()).into())
    }

    fn model(&mut self, name: &str) -> Result<&mut (Model, Session)> {
        let game = name.strip_prefix(OWN).filter(|_| !self.models.contains_key(name));
        if let Some((game, mut model)) = game.zip(self.own.clone()) {
            model.brief(find(game)?);
            let session = Session::new(&model.decoder);
            self.models.insert(name.to_owned(), (model, session));
        }
        self.models.get_mut(name).ok_or_else(|| InputError(format!("{name} is not loaded")).into())
    }
}
