//! The library, called as a Rust program calls it.

use std::ops::ControlFlow;

use mage_core::{Game, InputError, Opponent, OpponentInfo, Population};
use mage_games::kuhn::Kuhn;
use native_train::{
    EvalOptions, Event, ModelOptions, Player, RecipeOptions, Role, Script, Stopped, TrainOptions,
    evaluate, find_game, is_bad_input, load_model, load_recipe, quiet, train,
};

use crate::Desk;

const WEIGHTS: &str = "float/mage/model.safetensors";

fn short_evaluation(player: Player) -> EvalOptions {
    let mut options = EvalOptions::default();
    (options.player, options.hands, options.trials) = (player, 2, 8);
    options
}

#[test]
fn a_run_that_its_callback_stops_resumes_to_the_command_s_weights_and_figures() {
    let desk = Desk::new();
    desk.run("train format-2/recipe.toml --out command");

    let (source, out) = (desk.path("format-2/recipe.toml"), desk.path("library"));
    let recipe = load_recipe(source.to_str().unwrap(), &RecipeOptions::default()).unwrap();
    let (game, options) = (find_game(&recipe.game).unwrap(), TrainOptions::default());
    let mut steps = Vec::new();
    let outcomes = [2, usize::MAX].map(|last_step| {
        let outcome = train(game, &recipe, &out, &options, |event| {
            if let Event::Step(progress) = event {
                steps.push(progress.step);
                if progress.step == last_step {
                    return ControlFlow::Break(());
                }
            }
            ControlFlow::Continue(())
        });
        outcome.map(|outcome| (outcome.steps_done, outcome.is_finished)).unwrap()
    });
    assert_eq!((outcomes, steps), ([(2, false), (6, true)], vec![1, 2, 3, 4, 5, 6]));
    assert!(desk.read(&format!("library/{WEIGHTS}")) == desk.read(&format!("command/{WEIGHTS}")));

    let report = evaluate(game, &short_evaluation(Player::Model(ModelOptions::at(out))), quiet);
    assert_eq!(
        report.unwrap().to_json(),
        desk.eval("--game kuhn --model command --hands 2 --trials 8")
    );
}

/// Kuhn poker under a name that has no registry entry, no preset and no shipped model.
struct Unlisted;

impl Game for Unlisted {
    fn name(&self) -> &'static str {
        "unlisted"
    }

    fn title(&self) -> &'static str {
        "Unlisted"
    }

    fn unit(&self) -> &'static str {
        Kuhn.unit()
    }

    fn opponents(&self) -> &'static [OpponentInfo] {
        Kuhn.opponents()
    }

    fn unseen_opponent(&self) -> &'static str {
        Kuhn.unseen_opponent()
    }

    fn fixed_opponent(&self) -> &'static str {
        Kuhn.fixed_opponent()
    }

    fn population(&self, members: &[(Opponent, f64)]) -> Result<Box<dyn Population>, InputError> {
        Kuhn.population(members)
    }
}

#[test]
fn a_game_of_the_caller_s_own_is_trained_and_evaluated() {
    let desk = Desk::new();
    let (game, out): (&'static dyn Game, _) = (&Unlisted, desk.path("own"));
    let error = evaluate(game, &EvalOptions::default(), quiet).unwrap_err();
    assert!(is_bad_input(&error) && error.to_string().contains("and pass --model DIR"), "{error}");

    let tiny = "rules.hands=2 model.layers=1 warm_start.steps=2 warm_start.meta_episodes=2 \
                mage.updates=1 mage.groups=2 mage.group_size=2 mage.validation_trials=4";
    let mut options = RecipeOptions::default();
    options.overrides = tiny.split_whitespace().map(String::from).collect();
    options.game = Some(game);
    let recipe = load_recipe("unlisted", &options).unwrap();
    // The second call opens the folder of the first, whose saved recipe names the game.
    for _ in 0..2 {
        let outcome = train(game, &recipe, &out, &TrainOptions::default(), quiet).unwrap();
        assert_eq!((outcome.steps_done, outcome.is_finished), (3, true));
    }

    let model = ModelOptions::at(out);
    let base = load_model(Some(game), Role::Base, &model, quiet).unwrap();
    assert_eq!((base.settings.game.as_deref(), base.settings.method), (Some("unlisted"), None));
    let report = evaluate(game, &short_evaluation(Player::Model(model)), quiet).unwrap();
    assert_eq!((report.game, &*report.method, report.scores.trials), ("unlisted", "mage", 8));
}

#[test]
fn an_evaluation_that_is_stopped_leaves_no_transcripts() {
    let desk = Desk::new();
    let mut options = short_evaluation(Player::Script(Script::Random));
    (options.trials, options.transcripts) = (1_000_000, Some(desk.path("stopped.jsonl")));
    let result = evaluate(&Kuhn, &options, |event| match event {
        Event::Played { done: 1.., .. } => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    });
    assert!(result.unwrap_err().is::<Stopped>() && !desk.path("stopped.jsonl").exists());
}

#[test]
fn options_that_the_command_line_could_not_give_are_refused() {
    let mut options = short_evaluation(Player::Script(Script::Random));
    options.control = true;
    let conflict = evaluate(&Kuhn, &options, quiet).unwrap_err();
    (options.control, options.trials) = (false, 0);
    let no_trials = evaluate(&Kuhn, &options, quiet).unwrap_err();

    let (desk, mut options) = (Desk::new(), TrainOptions::default());
    options.devices.clear();
    let recipe = load_recipe("quick", &RecipeOptions::default()).unwrap();
    let no_device = train(&Kuhn, &recipe, &desk.path("new"), &options, quiet).unwrap_err();

    for (error, flag) in [(conflict, "--control"), (no_trials, "--trials"), (no_device, "--device")]
    {
        assert!(is_bad_input(&error) && error.to_string().starts_with(flag), "{error}");
    }
}
