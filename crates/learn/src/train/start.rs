//! The ways in which a run begins.

use burn::tensor::{Device, Tensor};
use mage_core::{Game, InputError, Opponent, Seed};
use mage_model::{Backbone, SavedModel, Weights, sha256};

use super::{
    DeviceGroup, DistillationData, Recipe, Trainer, body::Body, cast::Cast, checkpoint::State,
    optimizer::Optimizer, past::Past,
};
use crate::{Result, writes_generic_notes};

/// What a run begins from. With none of these, it is random weights and the recipe's teacher.
#[derive(Default)]
#[non_exhaustive]
pub struct Initialisation<'a> {
    /// A model, in place of the warm start. A LoRA run needs it to resume, too.
    pub base: Option<SavedModel>,
    /// A model's meta-episodes, in place of the transcripts of the recipe's teacher.
    pub lessons: Option<DistillationData>,
    pub checkpoint: Option<&'a [u8]>,
}

impl Trainer {
    /// Starts a run, or resumes one if `initialisation` has a checkpoint.
    ///
    /// The caller turns the recipe's names into games and opponents, so any game can be trained.
    /// `other_games` has a game for each name in [`Recipe::other_games`].
    pub fn from_recipe(
        recipe: Recipe,
        game: &'static dyn Game,
        other_games: &[&'static dyn Game],
        opponents: &[(Opponent, f64)],
        Initialisation { base, lessons, checkpoint }: Initialisation,
        fleet: DeviceGroup,
    ) -> Result<Self> {
        let refuse = |cause: &str| Err(InputError(cause.into()).into());
        if lessons.as_ref().is_some_and(|lessons| lessons.count() == 0) {
            return refuse("the teacher has played nothing");
        }
        let (cast, device) =
            (Cast::new(game, other_games, &recipe, opponents, lessons)?, &fleet.devices()[0]);
        let mut state = match checkpoint {
            Some(bytes) => State::from_bytes(bytes, device)?,
            None => first_state(&cast, &recipe, base.as_ref(), device)?,
        };
        check_opponent_files(&mut state.past, opponents)?;
        if let Some(key) = recipe.setting_for_generic_notes()
            && !writes_generic_notes(&state.tokenizer)
        {
            return refuse(&format!(
                "{key} is for generic notes, which a pretrained model or a tutor's pupil does not \
                 write; give the recipe format = 1, and leave that setting out"
            ));
        }
        let frozen = base.filter(|_| state.lora.is_some());
        let body = |device| match state.lora.as_ref().zip(frozen.as_ref()) {
            Some(((lora, _), base)) => {
                let backbone = Backbone::load(&base.config, &base.weights, device, fleet.precision);
                Body::Adapted(backbone, *lora)
            }
            None => Body::Whole(state.config.clone(), fleet.precision),
        };
        let backbone = frozen.as_ref().map(|base| base.weights.fingerprint());
        if state.lora.as_ref().map(|(_, fingerprint)| fingerprint) != backbone.as_ref() {
            return refuse("it adapts another model than the one that `base` is now");
        }
        let bodies = fleet.devices().iter().map(body).collect();
        let plan = recipe.for_method();
        Ok(Self {
            recipe,
            plan,
            cast,
            state,
            springs: None,
            fleet,
            bodies,
            frozen,
            forgetting: None,
        })
    }
}

/// A run must not go on against a file that has changed since it began.
fn check_opponent_files(past: &mut Past, opponents: &[(Opponent, f64)]) -> Result<()> {
    let is_first_time = past.opponent_files.is_empty();
    for (opponent, _) in opponents {
        let Opponent::File { name, text } = opponent else { continue };
        if past.opponent_files.insert(sha256(text.as_bytes())) && !is_first_time {
            let cause =
                format!("{name} has changed since the run began; restore it, or start a new run");
            return Err(InputError(cause).into());
        }
    }
    Ok(())
}

/// Large embeddings are not drowned by the layers' first, random outputs, so attention learns sooner to
/// find a token that it has seen before. They also make the logits, so the last norm's gain shrinks.
fn enlarge_embeddings(tensors: &mut [Tensor<2>], scale: f64) {
    if let [embeddings, .., last_gain] = tensors {
        *embeddings = embeddings.clone() * scale;
        *last_gain = last_gain.clone() * (2.0 / scale).min(1.0);
    }
}

fn first_state(
    cast: &Cast,
    recipe: &Recipe,
    base: Option<&SavedModel>,
    device: &Device,
) -> Result<State> {
    let seed = Seed(recipe.seed).named("weights");
    let (step, config, mut tokenizer) = match base {
        Some(base) => (recipe.warm_start.steps, base.config.clone(), base.tokenizer.clone()),
        None => cast.design(recipe).map(|(config, tokenizer)| (0, config, tokenizer))?,
    };
    recipe.model.set_manner(tokenizer.manner_mut(), cast.game)?;
    let (weights, lora) = match (base, recipe.model.lora()) {
        (Some(base), Some(lora)) => {
            (lora.start(&config, seed), Some((lora, base.weights.fingerprint())))
        }
        (Some(base), None) => (base.weights.clone(), None),
        (None, None) => (Weights::random(&config, seed), None),
        (None, Some(_)) => {
            return Err(
                InputError("model.lora_rank needs a model to adapt: pass --model".into()).into()
            );
        }
    };
    let mut tensors = weights.to_tensors(device);
    if let Some(scale) = recipe.model.embedding_scale.filter(|_| base.is_none()) {
        enlarge_embeddings(&mut tensors, scale);
    }
    let optimizer = Optimizer::new(tensors);
    Ok(State {
        step,
        config,
        tokenizer,
        lora,
        optimizer,
        base: None,
        best: None,
        past: Past::default(),
    })
}
