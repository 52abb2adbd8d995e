//! A model that plays meta-episodes: one that runs here, or one behind an endpoint.

use std::ops::Range;

use anyhow::Result;
use futures::executor::block_on;
use mage_core::{Game, MetaEpisode};
use mage_learn::{Evaluator, PromptFormat};
use mage_model::{Model, Settings};

use crate::{
    endpoint::{Endpoint, EndpointCounts, EndpointOptions},
    event::Monitor,
    layout::{Role, WeightType},
    models::{self, ModelOptions},
};

/// Meta-episodes that a pocket model or a script plays in one batch.
pub const POCKET_BATCH: usize = 512;
/// Meta-episodes that a chat model plays in one batch. It takes seconds for each.
const CHAT_BATCH: usize = 32;

pub enum Agent {
    Local(Box<Model>, WeightType),
    Remote(Box<Endpoint>),
}

impl Agent {
    pub fn local(
        game: &dyn Game,
        role: Role,
        options: &ModelOptions,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (model, weights) = models::load(Some(game), role, options, monitor)?;
        Ok(Self::Local(Box::new(model), weights))
    }

    pub fn remote(game: &dyn Game, options: &EndpointOptions) -> Result<Self> {
        Ok(Self::Remote(Box::new(Endpoint::new(game, options)?)))
    }

    /// The model, if it runs here.
    pub fn model(&self) -> Option<&Model> {
        match self {
            Self::Local(model, _) => Some(model),
            Self::Remote(_) => None,
        }
    }

    pub fn settings(&self) -> Settings {
        match self {
            Self::Local(model, _) => model.settings.clone(),
            Self::Remote(endpoint) => {
                Settings { temperature: endpoint.temperature, ..Settings::default() }
            }
        }
    }

    /// The number of meta-episodes to pass to each call of [`play`](Self::play).
    pub fn batch_size(&self) -> usize {
        match self {
            Self::Local(model, _) if !PromptFormat::of(&model.tokenizer).is_chat() => POCKET_BATCH,
            _ => CHAT_BATCH,
        }
    }

    pub fn play(&self, evaluator: &Evaluator, trials: Range<usize>) -> Result<Vec<MetaEpisode>> {
        Ok(match self {
            Self::Local(model, _) => block_on(evaluator.play(model, trials))?,
            Self::Remote(endpoint) => block_on(evaluator.play_with(&**endpoint, trials))?,
        })
    }

    pub fn endpoint_counts(&self) -> Option<EndpointCounts> {
        match self {
            Self::Local(..) => None,
            Self::Remote(endpoint) => Some(endpoint.counts()),
        }
    }
}
