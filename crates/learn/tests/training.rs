#![cfg(all(feature = "trainer", feature = "threads"))]

use burn::tensor::Device;
use futures::executor::block_on;
use mage_core::{Method, Opponent, credit::Reward};
use mage_learn::{
    Error,
    train::{DeviceGroup, Initialisation, Progress, Recipe, Stage, Trainer},
};
use serde_json::json;

fn tiny(game: &str) -> Recipe {
    let recipe = json!({
        "game": game,
        "rules": { "episodes": 2, "hands": 2 },
        "model": { "layers": 1, "width": 16, "heads": 2, "kv_heads": 1, "hidden": 16, "context": 128 },
        "warm_start": { "steps": 3, "meta_episodes": 8 },
        "mage": { "updates": 3, "groups": 4, "group_size": 4 },
    });
    serde_json::from_value(recipe).unwrap()
}

/// A tiny recipe with the defaults of the newest format.
fn tiny_generic(game: &str) -> Recipe {
    let text = format!(
        "game = '{game}'
        rules = {{ episodes = 3, hands = 3 }}
        model = {{ layers = 1, width = 16, heads = 2, kv_heads = 1, hidden = 16 }}
        warm_start = {{ steps = 3, meta_episodes = 8 }}
        mage = {{ updates = 3, groups = 4, group_size = 4, validations = 3, validation_trials = 8 }}"
    );
    Recipe::from_table(text.parse().unwrap(), Recipe::FORMAT).unwrap()
}

fn open(recipe: Recipe, opponent: &str, initialisation: Initialisation) -> Result<Trainer, Error> {
    let find = |name: &String| mage_games::game(name).unwrap();
    let (game, others) = (find(&recipe.game), Vec::from_iter(recipe.other_games.iter().map(find)));
    let opponents = [(Opponent::Named(opponent.into()), 1.0)];
    let devices = DeviceGroup::new(Device::flex(), []);
    Trainer::from_recipe(recipe, game, &others, &opponents, initialisation, devices)
}

fn start(recipe: Recipe, opponent: &str) -> Trainer {
    open(recipe, opponent, Initialisation::default()).unwrap()
}

fn resume(recipe: Recipe, opponent: &str, checkpoint: &[u8]) -> Result<Trainer, Error> {
    let mut initialisation = Initialisation::default();
    initialisation.checkpoint = Some(checkpoint);
    open(recipe, opponent, initialisation)
}

fn finish(trainer: &mut Trainer) -> Vec<Progress> {
    std::iter::from_fn(|| block_on(trainer.step()).unwrap()).collect()
}

#[test]
fn a_run_that_is_resumed_after_any_step_ends_the_same() {
    let mut aided = tiny("kuhn");
    (aided.aids.curriculum, aided.aids.replay, aided.aids.league, aided.aids.league_every) =
        (0.5, 2, 0.5, 1);
    let mut held = tiny("tictactoe");
    (held.other_games, held.aids.ewc, held.aids.curriculum) = (vec!["kuhn".into()], 1.0, 1.0);
    for recipe in [tiny("kuhn"), aided, held, tiny_generic("kuhn")] {
        let mut trainer = start(recipe.clone(), "habits");
        let mut checkpoints = vec![block_on(trainer.checkpoint()).unwrap()];
        while block_on(trainer.step()).unwrap().is_some() {
            checkpoints.push(block_on(trainer.checkpoint()).unwrap());
        }
        assert_eq!(checkpoints.len(), 7);
        for (step, checkpoint) in checkpoints.iter().enumerate() {
            let mut resumed = resume(recipe.clone(), "habits", checkpoint).unwrap();
            assert_eq!(finish(&mut resumed).len(), 6 - step);
            assert!(
                block_on(resumed.checkpoint()).unwrap() == checkpoints[6],
                "{recipe:?}, from step {step}"
            );
        }
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let [one, three] = [1, 3].map(|threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let mut trainer = start(tiny("kuhn"), "pool");
            finish(&mut trainer);
            block_on(trainer.checkpoint()).unwrap()
        })
    });
    assert!(one == three);
}

#[test]
fn the_warm_start_learns_the_text_and_mage_learns_a_best_response() {
    let mut recipe = tiny("kuhn");
    (recipe.rules.episodes, recipe.mage.entropy, recipe.mage.final_entropy) = (1, 0.05, 0.02);
    (recipe.warm_start.steps, recipe.warm_start.learning_rate) = (100, 0.02);
    (recipe.mage.updates, recipe.mage.groups, recipe.mage.learning_rate) = (150, 16, 0.01);
    let mut trainer = start(recipe, "aggressive");
    let steps = finish(&mut trainer);

    // With no note the tutor tosses a coin, so the least loss is ln 2.
    assert_eq!((steps[99].stage, steps[100].stage), (Stage::WarmStart, Stage::Mage));
    assert!(steps[0].loss > 5.0 && (steps[99].loss - 2f64.ln()).abs() < 0.1, "{}", steps[99].loss);
    // Uniform play loses 11/24 of a chip to this opponent, and the best response wins a third.
    let reward = |steps: &[Progress]| {
        steps.iter().map(|step| step.mage.as_ref().unwrap().batch.episodes[0].mean).sum::<f64>()
            / steps.len() as f64
    };
    let (before, after) = (reward(&steps[100..105]), reward(&steps[200..]));
    assert!(before < -0.2 && after > 0.2, "{before}, then {after}");
}

#[test]
fn a_damaged_checkpoint_is_refused() {
    let trainer = start(tiny("kuhn"), "pool");
    let whole = block_on(trainer.checkpoint()).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() - 4] ^= 1;
    for bytes in [&[][..], &whole[..9], &whole[..whole.len() / 2], &flipped] {
        let resumed = resume(tiny("kuhn"), "pool", bytes);
        assert!(matches!(resumed.err(), Some(Error::Input(cause)) if cause.0.contains("damaged")));
    }
}

/// The weights that a tiny run ends with, and its steps.
fn outcome(opponent: &str, change: impl Fn(&mut Recipe)) -> (Vec<f32>, Vec<Progress>) {
    let mut recipe = tiny("kuhn");
    // Enough for a situation to come twice.
    recipe.rules.hands = 6;
    change(&mut recipe);
    let mut trainer = start(recipe, opponent);
    let steps = finish(&mut trainer);
    let saved = block_on(trainer.saved_model(Stage::Mage, &Device::flex())).unwrap();
    (saved.weights.0.iter().flat_map(|matrix| matrix.floats()).collect(), steps)
}

#[test]
fn every_method_that_trains_plays_the_same_number_of_episodes() {
    let mut weights = Vec::new();
    for &method in Method::ALL {
        let (ended, steps) = outcome("pool", |recipe| recipe.method = method);
        let batches = steps.iter().filter_map(|step| step.mage.as_ref());
        let episodes: usize =
            batches.flat_map(|step| &step.batch.episodes).map(|episode| episode.trials).sum();
        assert_eq!(episodes, if method.is_trained() { 3 * 4 * 4 * 2 } else { 0 }, "{method}");
        assert!(
            !method.is_trained() || !weights.contains(&ended),
            "{method} is another method in disguise"
        );
        weights.push(ended);
    }
}

#[test]
fn lamer_is_mage_with_the_cumulative_reward_and_one_opponent() {
    let spelled_out = outcome("balanced", |recipe| {
        (recipe.credit.reward, recipe.warm_start.steps) = (Reward::Cumulative, 0)
    });
    let named =
        outcome("balanced", |recipe| (recipe.method, recipe.warm_start.steps) = (Method::Lamer, 0));
    assert!(spelled_out.0 == named.0);
    let [one, all] =
        [true, false].map(|one| outcome("pool", |recipe| recipe.mage.one_opponent = one).0);
    assert!(one != all);
}

#[test]
fn every_aid_reaches_the_weights() {
    let changes: [fn(&mut Recipe); 8] = [
        |recipe| recipe.mage.entropy = 0.5,
        |recipe| recipe.bonus.novelty = 0.5,
        |recipe| recipe.bonus.repeat_penalty = 0.5,
        |recipe| recipe.bonus.curiosity = 0.5,
        |recipe| recipe.aids.curriculum = 1.0,
        |recipe| recipe.aids.replay = 1,
        |recipe| (recipe.aids.league, recipe.aids.league_every) = (1.0, 1),
        |recipe| recipe.mage.mixed_groups = true,
    ];
    let plain = outcome("pool", |_| {}).0;
    changes
        .iter()
        .enumerate()
        .for_each(|(at, change)| assert!(outcome("pool", change).0 != plain, "aid {at}"));
}

#[test]
fn ewc_holds_the_weights_near_the_base_model_s() {
    let [base, free, held] = [(0, 0.0), (40, 0.0), (40, 100.0)].map(|(updates, ewc)| {
        let change = |recipe: &mut Recipe| {
            (recipe.other_games, recipe.mage.updates, recipe.aids.ewc) =
                (vec!["tictactoe".into()], updates, ewc)
        };
        outcome("pool", change).0
    });
    let drift =
        |weights: &[f32]| weights.iter().zip(&base).map(|(a, b)| (a - b).powi(2)).sum::<f32>();
    assert!(drift(&held) < 0.5 * drift(&free), "{} against {}", drift(&held), drift(&free));
}

#[test]
fn the_weights_with_the_best_validation_are_the_ones_that_are_kept() {
    let mut recipe = tiny_generic("kuhn");
    (recipe.mage.updates, recipe.mage.validations) = (12, Some(12));
    let weights = |trainer: &Trainer| {
        block_on(trainer.saved_model(Stage::Mage, &Device::flex())).unwrap().to_files().weights
    };
    // Only a run whose best weights are not its last can tell the two apart.
    let peaks_early = |seed| {
        recipe.seed = seed;
        let mut trainer = start(recipe.clone(), "pool");
        let scores =
            finish(&mut trainer).into_iter().filter_map(|it| Some((it.step, it.mage?.validation?)));
        let best = scores.max_by(|one, other| one.1.total_cmp(&other.1)).unwrap();
        assert_eq!(trainer.best(), Some(best));
        (best.0 < trainer.steps()).then_some((trainer, best))
    };
    let (trainer, best) = (0..10).find_map(peaks_early).unwrap();

    // Validation does not change the course of a run, so one without it passes through those
    // weights.
    recipe.mage.validations = None;
    let mut plain = start(recipe, "pool");
    (0..best.0).for_each(|_| drop(block_on(plain.step()).unwrap()));
    assert!(weights(&plain) == weights(&trainer));
}

#[test]
fn every_addition_to_the_method_reaches_the_weights() {
    // The base model has to write well-formed plans, or there would be nothing to credit.
    let path = std::path::Path::new("../../models/kuhn/base");
    let read =
        |name: &str| mage_model::Result::Ok(std::fs::read(path.join(name)).ok().map(Into::into));
    let base = mage_model::SavedModel::read(read).unwrap();
    let weights = |change: fn(&mut Recipe)| {
        let mut recipe = tiny_generic("kuhn");
        (recipe.mage.validations, recipe.mage.updates) = (None, 4);
        change(&mut recipe);
        let mut initialisation = Initialisation::default();
        initialisation.base = Some(base.clone());
        let mut trainer = open(recipe, "pool", initialisation).unwrap();
        finish(&mut trainer);
        block_on(trainer.saved_model(Stage::Mage, &Device::flex())).unwrap().to_files().weights
    };
    let changes: [fn(&mut Recipe); 9] = [
        |recipe| recipe.mage.entropy_target = Some(0.1),
        |recipe| recipe.mage.late_commitment = None,
        |recipe| recipe.mage.round_credit = None,
        |recipe| recipe.mage.early_round_credit = None,
        |recipe| recipe.mage.truth_penalty = Some(3.0),
        |recipe| recipe.mage.plan_penalty = Some(3.0),
        |recipe| recipe.mage.rule_credit = None,
        |recipe| recipe.mage.rule_bonus = Some(1.0),
        |recipe| recipe.mage.prediction = Some(1.0),
    ];
    let plain = weights(|_| {});
    for (at, change) in changes.into_iter().enumerate() {
        assert!(weights(change) != plain, "addition {at}");
    }
}

#[test]
fn the_embedding_scale_changes_only_the_embeddings_and_the_final_norm() {
    let first_weights = |scale: f64| {
        let mut recipe = tiny_generic("kuhn");
        recipe.model.embedding_scale = Some(scale);
        let trainer = start(recipe, "pool");
        block_on(trainer.saved_model(Stage::WarmStart, &Device::flex())).unwrap().weights.0
    };
    let (plain, scaled) = (first_weights(1.0), first_weights(8.0));
    let last = plain.len() - 1;
    assert_eq!(scaled[0].floats(), Vec::from_iter(plain[0].floats().iter().map(|it| 8.0 * it)));
    assert!(scaled[1..last] == plain[1..last]);
    assert_eq!(scaled[last].floats(), [0.25; 16]);
}

#[test]
fn the_caller_has_to_supply_the_other_games() {
    let mut recipe = tiny("kuhn");
    recipe.other_games = vec!["tictactoe".into()];
    let (game, opponents) =
        (mage_games::game("kuhn").unwrap(), [(Opponent::Named("pool".into()), 1.0)]);
    let devices = DeviceGroup::new(Device::flex(), []);
    let trainer =
        Trainer::from_recipe(recipe, game, &[], &opponents, Initialisation::default(), devices);
    assert!(matches!(trainer.err(), Some(Error::Input(cause)) if cause.0.contains("other_games")));
}
