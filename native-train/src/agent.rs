//! A model that plays trials: one that we run, or one behind an endpoint.

use std::ops::Range;

use anyhow::Result;
use mage_core::{Game, MetaEpisode};
use mage_learn::Evaluator;
use mage_model::{Model, Settings};

use crate::{
    endpoint::{self, Counts, Endpoint},
    models::{ModelArgs, Role, WeightType},
};

pub enum Agent {
    Local(Box<Model>, WeightType),
    Remote(Box<Endpoint>),
}

impl Agent {
    pub async fn open(
        model: &ModelArgs,
        endpoint: &endpoint::Args,
        game: &dyn Game,
        role: Role,
    ) -> Result<Self> {
        Ok(match endpoint.open(model, game)? {
            Some(endpoint) => Self::Remote(Box::new(endpoint)),
            None => {
                let (model, weights) = model.open(Some(game), role).await?;
                Self::Local(Box::new(model), weights)
            }
        })
    }

    /// The model, unless it runs elsewhere.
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

    /// The trials that it plays at a time. A chat model takes seconds for each.
    pub fn batch(&self) -> usize {
        match self {
            Self::Local(model, _) if model.tokenizer.manner().is_none() => 512,
            _ => 32,
        }
    }

    pub async fn play(
        &self,
        evaluator: &Evaluator,
        trials: Range<usize>,
    ) -> Result<Vec<MetaEpisode>> {
        Ok(match self {
            Self::Local(model, _) => evaluator.play(model, trials).await?,
            Self::Remote(endpoint) => evaluator.play_with(&**endpoint, trials).await?,
        })
    }

    pub fn counts(&self) -> Option<Counts> {
        match self {
            Self::Local(..) => None,
            Self::Remote(endpoint) => Some(endpoint.counts()),
        }
    }
}
