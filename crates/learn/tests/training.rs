#![cfg(all(feature = "train", feature = "threads"))]

use burn::tensor::Device;
use futures::executor::block_on;
use mage_core::Opponent;
use mage_learn::{
    Error,
    train::{Progress, Recipe, Stage, Trainer},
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

fn against(name: &str) -> [(Opponent, f64); 1] {
    [(Opponent::Named(name.into()), 1.0)]
}

fn finish(trainer: &mut Trainer) -> Vec<Progress> {
    std::iter::from_fn(|| block_on(trainer.step()).unwrap()).collect()
}

#[test]
fn a_run_that_is_resumed_after_any_step_ends_the_same() {
    for game in ["kuhn", "tictactoe"] {
        let mut trainer =
            Trainer::new(tiny(game), &against("habits"), None, &Device::flex()).unwrap();
        let mut checkpoints = vec![block_on(trainer.checkpoint()).unwrap()];
        while block_on(trainer.step()).unwrap().is_some() {
            checkpoints.push(block_on(trainer.checkpoint()).unwrap());
        }
        assert_eq!(checkpoints.len(), 7);
        for (step, checkpoint) in checkpoints.iter().enumerate() {
            let mut resumed =
                Trainer::resume(tiny(game), &against("habits"), checkpoint, &Device::flex())
                    .unwrap();
            assert_eq!(finish(&mut resumed).len(), 6 - step);
            assert!(
                block_on(resumed.checkpoint()).unwrap() == checkpoints[6],
                "{game}, from step {step}"
            );
        }
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let [one, three] = [1, 3].map(|threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let mut trainer =
                Trainer::new(tiny("kuhn"), &against("pool"), None, &Device::flex()).unwrap();
            finish(&mut trainer);
            block_on(trainer.checkpoint()).unwrap()
        })
    });
    assert!(one == three);
}

#[test]
fn the_warm_start_learns_the_text_and_mage_learns_a_best_response() {
    let mut recipe = tiny("kuhn");
    recipe.rules.episodes = 1;
    (recipe.warm_start.steps, recipe.warm_start.learning_rate) = (100, 0.02);
    (recipe.mage.updates, recipe.mage.groups, recipe.mage.learning_rate) = (150, 16, 0.01);
    let mut trainer = Trainer::new(recipe, &against("aggressive"), None, &Device::flex()).unwrap();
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
    let trainer = Trainer::new(tiny("kuhn"), &against("pool"), None, &Device::flex()).unwrap();
    let whole = block_on(trainer.checkpoint()).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() - 4] ^= 1;
    for bytes in [&[][..], &whole[..9], &whole[..whole.len() / 2], &flipped] {
        let resumed = Trainer::resume(tiny("kuhn"), &against("pool"), bytes, &Device::flex());
        assert!(matches!(resumed.err(), Some(Error::Input(cause)) if cause.0.contains("damaged")));
    }
}
