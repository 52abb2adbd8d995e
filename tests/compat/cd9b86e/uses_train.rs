//! `mage-learn` with the `train` feature: short runs, checkpoints and distillation.

use std::collections::BTreeMap;

use burn::tensor::Device;
use futures::executor::block_on;
use mage_core::{Method, Rules, Seats, bonus::Bonus, credit::Credit};
use mage_learn::train::{
    Fleet, Footprint, Lessons, Origin, Progress, Recipe, Stage, Trainer, Workload,
};
use mage_model::{Folder, Lora, Precision};

use crate::{
    coin::Coin,
    common::{assert_near, bytes, folder, named, only, text},
    password::Password,
    uses_learn::FirstMove,
};

/// Three steps of warm start and two updates. The sections' types were not exported, so their fields
/// are set one by one.
fn tiny(game: &str) -> Recipe {
    let mut recipe = Recipe {
        format: 1,
        game: game.into(),
        other_games: Vec::new(),
        method: Method::Mage,
        seed: 0,
        base: None,
        opponents: BTreeMap::new(),
        rules: Rules { episodes: 2, hands: 1, ..Rules::default() },
        model: Default::default(),
        warm_start: Default::default(),
        mage: Default::default(),
        credit: Credit::default(),
        bonus: Bonus::default(),
        aids: Default::default(),
    };
    let Recipe { model, warm_start, mage, .. } = &mut recipe;
    (model.layers, model.width, model.heads, model.kv_heads, model.hidden) = (1, 16, 2, 1, 16);
    (warm_start.steps, warm_start.meta_episodes) = (3, 4);
    (mage.updates, mage.groups, mage.group_size) = (2, 2, 4);
    recipe
}

fn finish(trainer: &mut Trainer) -> Vec<Progress> {
    std::iter::from_fn(|| block_on(trainer.step()).unwrap()).collect()
}

fn checkpoint(trainer: &Trainer) -> Vec<u8> {
    block_on(trainer.checkpoint()).unwrap()
}

fn saved(trainer: &Trainer, stage: Stage) -> Folder {
    block_on(trainer.folder(stage, &Device::flex())).unwrap()
}

#[test]
fn a_game_of_the_old_traits_trains_and_resumes() {
    let (recipe, opponents, device) = (tiny("coin"), only("biased"), Device::flex());
    recipe.validate_for(&Coin).unwrap();
    let mut trainer = Trainer::for_game(&Coin, recipe.clone(), &opponents, None, &device).unwrap();
    assert_eq!((trainer.steps(), trainer.stage()), (5, Some(Stage::WarmStart)));
    let first = block_on(trainer.step()).unwrap().unwrap();
    // Random weights predict every token about equally.
    assert_near(&[first.loss], &[(trainer.config().vocab_size as f64).ln()], 1.0);

    let early = checkpoint(&trainer);
    for Progress { step, stage, learning_rate, loss, gradient_norm, tokens, mage } in
        finish(&mut trainer)
    {
        assert!(learning_rate > 0.0 && tokens > 0 && (loss + gradient_norm).is_finite());
        match stage {
            Stage::WarmStart => assert!(step <= 3 && mage.is_none()),
            Stage::Mage => {
                let update = mage.unwrap();
                assert!(step > 3 && update.batch.trials == 8 && update.reward_spread >= 0.0);
                assert!(update.kl_moves + update.kl_reflections < 0.1);
            }
        }
    }
    assert_eq!((trainer.steps_done(), trainer.stage()), (5, None));
    assert!(block_on(trainer.adapter()).unwrap().is_none());
    let [base, trained] = [Stage::WarmStart, Stage::Mage].map(|stage| saved(&trainer, stage));
    assert_eq!([base.settings.method, trained.settings.method], [None, Some(Method::Mage)]);
    assert!(base.weights != trained.weights && trained.settings.game.as_deref() == Some("coin"));

    let mut resumed = Trainer::resume_for_game(&Coin, recipe, &opponents, &early, &device).unwrap();
    assert_eq!(finish(&mut resumed).len(), 4);
    assert!(checkpoint(&resumed) == checkpoint(&trainer));
}

#[test]
fn other_games_are_found_by_name() {
    let mut recipe = tiny("coin");
    (recipe.other_games, recipe.aids.ewc) = (vec!["kuhn".into()], 1.0);
    // This leaves room for every phrase of both games to become one token.
    recipe.model.vocabulary = 8192;
    let (opponents, device) = (only("biased"), Device::flex());
    let mut trainer = Trainer::for_game(&Coin, recipe.clone(), &opponents, None, &device).unwrap();
    assert_eq!(finish(&mut trainer).len(), 5);
    let Folder { tokenizer, settings, .. } = saved(&trainer, Stage::Mage);
    let lengths = [" I choose left.", " I check."].map(|it| tokenizer.encode([it]).unwrap().len());
    assert_eq!((lengths, settings.game), ([1, 1], None));

    recipe.other_games = vec!["chess?".into()];
    assert!(recipe.validate_for(&Coin).is_err());
}

#[test]
fn the_phrases_that_an_old_game_lists_are_its_tokens() {
    let (game, opponents) = (&Password { fault: None }, only("doors"));
    let mut trainer =
        Trainer::for_game(game, tiny("password"), &opponents, None, &Device::flex()).unwrap();
    assert!(block_on(trainer.step()).unwrap().unwrap().tokens > 0);
    // The end of a text, the bytes, the game's four phrases, and the cue of a note.
    assert_eq!(saved(&trainer, Stage::WarmStart).tokenizer.size(), 1 + 256 + 4 + 1);
}

#[test]
fn the_run_of_the_release_starts_as_it_did_and_resumes() {
    let recipe: Recipe = toml::from_str(&text("samples/run/config.toml")).unwrap();
    recipe.validate().unwrap();
    let opponents: Vec<_> =
        recipe.opponents.iter().map(|(it, &weight)| (named(it), weight)).collect();
    let mut fresh = Trainer::new(recipe.clone(), &opponents, None, &Device::flex()).unwrap();
    for line in text("samples/run/metrics.jsonl").lines().take(3) {
        let logged: serde_json::Value = serde_json::from_str(line).unwrap();
        let step = block_on(fresh.step()).unwrap().unwrap();
        assert_eq!(logged["tokens"], step.tokens);
        assert_near(&[step.loss], &[logged["loss"].as_f64().unwrap()], 1e-4);
    }
    assert_eq!(fresh.forgetting(), None);

    let stopped = bytes("samples/run/checkpoint.safetensors");
    let mut resumed = Trainer::resume(recipe, &opponents, &stopped, &Device::flex()).unwrap();
    assert_eq!((resumed.steps_done(), finish(&mut resumed).len()), (4, 2));
}

#[test]
fn a_remote_policy_is_distilled_on_two_devices() {
    let (recipe, opponents) = (tiny("coin"), only("biased"));
    let mut lessons = Lessons::new(&Coin, &recipe, &opponents).unwrap();
    for meta in block_on(lessons.evaluator().play_with(&FirstMove, 0..4)).unwrap() {
        lessons.add(meta.records().to_vec()).unwrap();
    }
    assert!(lessons.add(Vec::new()).is_err() && lessons.count() == 4);
    let mut origin = Origin::default();
    (origin.base, origin.lessons, origin.checkpoint) = (None, Some(lessons), None);
    let fleet = Fleet::new(Device::flex(), [Device::flex()]).in_precision(Precision::F32);
    assert_eq!(fleet.clone().with_collectives().devices().len(), 2);
    let mut trainer = Trainer::open(&Coin, recipe, &opponents, origin, fleet).unwrap();
    assert_eq!(finish(&mut trainer).len(), 5);
}

#[test]
fn a_chat_model_gets_an_adapter() {
    let (mut recipe, base) = (tiny("coin"), folder("samples/chat"));
    (recipe.base, recipe.model.lora_rank) = (Some("chat".into()), Some(2));
    (recipe.model.reflection_tokens, recipe.mage.updates) = (Some(2), 1);
    let lora = recipe.model.lora().unwrap();
    assert_eq!(lora, Lora { rank: 2, alpha: 32.0 });
    let footprint = Footprint::new(&base.config, &recipe, Precision::F32, None);
    let Footprint { weights, optimizer, rollouts, passes, .. } = footprint;
    assert_eq!(weights, 4 * (base.config.parameters() + lora.parameters(&base.config)) as u64);
    assert_eq!(footprint.total(), weights + optimizer + rollouts + passes);

    let mut trainer =
        Trainer::for_game(&Coin, recipe, &only("biased"), Some(base), &Device::flex()).unwrap();
    assert_eq!(finish(&mut trainer).len(), 1);
    assert_eq!(block_on(trainer.adapter()).unwrap().unwrap().base().unwrap(), "chat");
}

#[test]
fn the_benchmark_workload_lowers_its_loss() {
    assert_eq!((Workload::TRAINING, Workload::ROLLOUT), ([16, 128], [128, 64]));
    let mut workload = Workload::new(&folder("samples/run/float/base"), &Device::flex());
    let [first, second] = [(); 2].map(|()| block_on(workload.train()).unwrap());
    assert!(second < first);
    block_on(workload.roll_out()).unwrap();
}

#[test]
fn a_recipe_keeps_its_fields_and_defaults() {
    let Recipe { model, warm_start, mage, aids, .. } = toml::from_str("game = 'kuhn'").unwrap();
    assert_eq!((model.qk_norm, model.context, model.vocabulary), (true, 192, 1024));
    assert_eq!((model.temperature, model.rope_theta, model.lora_alpha), (0.5, None, None));
    assert_eq!((model.thought_tokens, model.top_k, model.top_p), (None, None, None));
    assert_eq!((warm_start.learning_rate, warm_start.weight_decay), (5e-3, 0.05));
    assert_eq!((warm_start.draws, warm_start.muon, mage.muon), (None, None, None));
    assert_eq!((mage.minibatches, mage.pass_tokens, mage.warm_up), (2, None, None));
    assert_eq!((mage.seats, mage.one_opponent, mage.mixed_groups), (Seats::Both, false, false));
    assert_eq!((mage.easy_start, mage.wins_only, mage.learning_rate), (None, None, 1e-3));
    assert_eq!((mage.kl_moves, mage.kl_reflections, mage.final_kl_reflections), (0.01, 0.04, 0.04));
    assert_eq!(
        [mage.clip, mage.stray_penalty, mage.entropy, mage.final_entropy],
        [0.2, 1., 0., 0.]
    );
    assert_eq!((aids.curriculum, aids.replay, aids.league, aids.league_every), (0.0, 0, 0.0, 10));
}
