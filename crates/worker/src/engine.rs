//! Answers requests.

use std::collections::HashMap;

use burn::tensor::Device;
use mage_core::{InputError, metrics::Evaluation};
use mage_learn::{Asking, Error, Evaluator, Result};
use mage_model::{Files, Folder, Model, Session};

use crate::{Fault, OWN, Reply, Request, own};

/// A model's cache is cleared when it holds this many tokens.
const CACHED_TOKENS: usize = 1536;

pub(crate) struct Engine {
    device: Device,
    models: HashMap<String, (Model, Session)>,
    /// The visitor's, before it is given a game.
    own: Option<Model>,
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
    Evaluator::new(mage_games::game(game).map_err(InputError::from)?, evaluation)
}

impl Engine {
    pub fn new(device: Device) -> Self {
        Self { device, models: HashMap::new(), own: None }
    }

    /// Gives the last reply; any before it go to `send`.
    pub async fn handle(&mut self, request: Request, send: impl Fn(Reply)) -> Result<Reply> {
        match request {
            Request::Load { model: name, files } => {
                let folder = Folder::from_files(&Files {
                    manifest: Some(files.manifest.into_vec()),
                    config: files.config.into_vec(),
                    tokenizer: files.tokenizer.into_vec(),
                    weights: files.weights.into_vec(),
                })?;
                let model = folder.load_checked(&self.device).await?;
                let session = Session::new(&model.decoder);
                self.models.insert(name, (model, session));
                Ok(Reply::Loaded)
            }
            Request::Weigh { config, weights_bytes, room } => {
                own::weigh(&config, weights_bytes, room).map(|()| Reply::Loaded)
            }
            Request::Open(files) => {
                self.own = None;
                self.models.retain(|name, _| !name.starts_with(OWN));
                let model = self.own.insert(own::read(&files)?.load_checked(&self.device).await?);
                let is_chat = model.tokenizer.manner().is_some();
                Ok(Reply::Opened { game: model.settings.game.clone(), is_chat })
            }
            Request::Ask { model, question } => {
                let (model, session) = self.model(&model)?;
                if session.tree().size() > CACHED_TOKENS {
                    *session = Session::new(&model.decoder);
                }
                let mut asking = Asking::new(model, session, &question)?;
                loop {
                    match asking.advance(model, session).await? {
                        Some(answer) => return Ok(Reply::Answer(answer)),
                        None => send(Reply::Writing(asking.written(model)?)),
                    }
                }
            }
            Request::Evaluate { model, game, evaluation, trials } => {
                let played =
                    evaluator(&game, evaluation)?.play(&self.model(&model)?.0, trials).await?;
                Ok(Reply::Played(played.iter().map(|meta| meta.records().to_vec()).collect()))
            }
            Request::Bounds { game, evaluation } => {
                Ok(Reply::Bounds(evaluator(&game, evaluation)?.bounds()))
            }
        }
    }

    fn model(&mut self, name: &str) -> Result<&mut (Model, Session)> {
        let game = name.strip_prefix(OWN).filter(|_| !self.models.contains_key(name));
        if let Some((game, mut model)) = game.zip(self.own.clone()) {
            model.brief(mage_games::game(game).map_err(InputError::from)?);
            let session = Session::new(&model.decoder);
            self.models.insert(name.to_owned(), (model, session));
        }
        self.models.get_mut(name).ok_or_else(|| InputError(format!("{name} is not loaded")).into())
    }
}
