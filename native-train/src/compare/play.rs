//! Checks every arm of a comparison, and then has each play the same trials.

use std::{collections::HashSet, ops::ControlFlow};

use anyhow::Result;
use mage_core::{Game, MetaEpisode, Opponent, Protocol, Seed, metrics::Intervention};
use mage_learn::{Evaluator, PromptFormat};

use super::{
    arm::Arm,
    comparison::Comparison,
    figures::{ArmSettings, Figures, Trial},
    options::CompareOptions,
    statistics::{Played, Results, outcome, regrets},
};
use crate::{
    error::{bad_input, is_bad_input},
    eval::{EvalOptions, Player, Setup, evaluation_settings},
    event::{Event, Monitor},
    skipped_tasks,
};

/// A population in which this many draws give the same task is taken to have no other.
const TASK_DRAWS: usize = 64;

/// Scores several players on the same trials of `game`, as `mage compare` does. Each arm scores what
/// [`evaluate`](crate::evaluate) gives it, and the same options give the same comparison.
///
/// [`Event::Played`] counts the trials of all the arms together.
///
/// ```no_run
/// use native_train::{CompareOptions, compare, find_game, quiet};
///
/// let mut options = CompareOptions::default();
/// options.arms = vec!["agent".into(), "blank".into(), "random".into()];
/// println!("{}", compare(find_game("kuhn")?, &options, quiet)?);
/// # Ok::<(), native_train::Error>(())
/// ```
pub fn compare(
    game: &'static dyn Game,
    options: &CompareOptions,
    mut on_event: impl FnMut(Event<'_>) -> ControlFlow<()>,
) -> Result<Comparison> {
    // A model is loaded once for each of its arms, but the user needs each line about it only once.
    let mut said = HashSet::new();
    let monitor = Monitor::new(move |event| match event {
        Event::Info(line) | Event::Warning(line) if !said.insert(line.to_owned()) => {
            ControlFlow::Continue(())
        }
        _ => on_event(event),
    });
    options.check()?;
    let (shared, opponents) = (options.shared(), options.read_opponents(game)?);
    let evaluation = evaluation_settings(game, &shared)?;
    if options.regret && evaluation.rules.protocol != Protocol::Fresh {
        return Err(bad_input("--regret needs --protocol fresh"));
    }
    let arms = checked_arms(game, &options.arms, &shared, &monitor)?;
    opponents.iter().for_each(|opponent| skipped_tasks::warn(game, opponent, &monitor));

    let mut played: Vec<Vec<Played>> = opponents.iter().map(|_| Vec::new()).collect();
    let is_regret = options.regret;
    let (per_arm, mut settings) = (opponents.len() * shared.trials, Vec::new());
    for (index, (name, options)) in arms.iter().enumerate() {
        let mut setup = Setup::new(game, options, &monitor)?;
        if options.control {
            setup.choose_control(&monitor)?;
        }
        let mut truncated_prompts = 0;
        for (place, (opponent, played)) in opponents.iter().zip(&mut played).enumerate() {
            let before = index * per_arm + place * shared.trials;
            let part = part_of(&monitor, before, arms.len() * per_arm);
            let evaluator = setup.evaluator(opponent)?;
            setup.play(&evaluator, shared.trials, &part, |first, batch| {
                for (trial, meta) in (first..).zip(batch) {
                    if index == 0 {
                        played.push(unscored(&evaluator, opponent, trial, meta));
                    }
                    let outcome = if is_regret { regrets(meta)? } else { outcome(meta) };
                    played[trial].trial.scores.extend(outcome.last());
                    played[trial].outcomes.push(outcome);
                }
                Ok(())
            })?;
            truncated_prompts += evaluator.truncated_prompts();
        }
        settings.push(arm_settings(name, options, setup, truncated_prompts));
    }

    let arms = arms.iter().map(|(name, _)| name.as_str()).collect();
    let results = Results {
        game,
        evaluation: &evaluation,
        arms,
        opponents: &opponents,
        played: &played,
        is_regret,
    };
    let (overall, by_opponent, rules) =
        (results.overall()?, results.by_opponent()?, evaluation.rules);
    // A game's program is asked for the bounds after the last trial, and may fail then.
    if let Some(fault) = game.fault() {
        return Err(bad_input(fault));
    }
    Ok(Comparison(Figures {
        format: Figures::FORMAT,
        game: game.name(),
        title: game.title(),
        solo: game.is_solo(),
        measure: match rules.protocol {
            _ if is_regret => format!("regret in episode {}", rules.episodes),
            Protocol::Fresh => format!("{} in episode {}", game.unit(), rules.episodes),
            Protocol::Retry => format!("Pass@{}", rules.episodes),
        },
        protocol: rules.protocol,
        episodes: rules.episodes,
        hands: rules.hands,
        seat: shared.seat,
        split: shared.split,
        seed: shared.seed,
        opponents: opponents.iter().map(name_of).collect(),
        arms: settings,
        overall,
        by_opponent,
        trials: played.into_iter().flatten().map(|played| played.trial).collect(),
    }))
}

/// The name and the evaluation of each arm. A default arm that cannot apply is left out.
fn checked_arms(
    game: &'static dyn Game,
    names: &[String],
    shared: &EvalOptions,
    monitor: &Monitor,
) -> Result<Vec<(String, EvalOptions)>> {
    let are_defaults = names.is_empty();
    let arms = if are_defaults { Arm::parse_all(&Arm::DEFAULTS) } else { Arm::parse_all(names) }?;
    let sets_agent = model_name(&shared.player).is_some()
        || matches!(shared.player, Player::Script(_))
        || shared.method.is_some()
        || shared.plan.is_some();
    if sets_agent && !arms.iter().any(Arm::uses_agent) {
        return Err(bad_input(
            "--model, --scripted, --method and --plan set the agent, so put agent in --arms",
        ));
    }
    let (mut checked, mut left_out) = (Vec::new(), Vec::new());
    for arm in arms {
        match check(game, &arm, are_defaults, shared, monitor) {
            Ok(options) => checked.push((arm.name, options)),
            Err(error) if !is_bad_input(&error) || game.fault().is_some() => return Err(error),
            Err(error) if are_defaults && !checked.is_empty() => {
                left_out.push(format!("The arm {} is left out: {error:#}", arm.name));
            }
            Err(error) => return Err(bad_input(format!("the arm {}: {error:#}", arm.name))),
        }
    }
    if checked.len() < 2 {
        return Err(bad_input(format!(
            "no default arm can be compared with this agent; name others, like --arms \
             agent,generic\n{}",
            left_out.join("\n")
        )));
    }
    left_out.iter().for_each(|line| monitor.emit(Event::Info(line)));
    Ok(checked)
}

/// Loads the arm's player, so that a mistake in the last arm is found before the first one plays. The
/// player is then dropped, since several large models may not fit in memory together.
fn check(
    game: &'static dyn Game,
    arm: &Arm,
    is_default: bool,
    shared: &EvalOptions,
    monitor: &Monitor,
) -> Result<EvalOptions> {
    monitor.check()?;
    let options = arm.options(shared)?;
    let setup = Setup::new(game, &EvalOptions { intervene: None, ..options.clone() }, monitor)?;
    if options.intervene.is_some() && !setup.has_memory() {
        return Err(bad_input(
            "it needs a memory: --episodes of 2 or more, and a --memory other than none",
        ));
    }
    if options.intervene == Some(Intervention::Swap) && has_one_task(&setup)? {
        return Err(bad_input(format!("{} has only one task", game.name())));
    }
    let model = setup.player.model();
    let is_chat = model.is_some_and(|model| PromptFormat::of(&model.tokenizer).is_chat());
    if is_default && options.control && is_chat {
        return Err(bad_input("choosing it is slow for a chat model, so --arms has to name it"));
    }
    Ok(options)
}

fn has_one_task(setup: &Setup) -> Result<bool> {
    let own = setup.game.population(&[(setup.evaluation.opponent.clone(), 1.0)])?;
    let populations = [own, setup.game.default_population()];
    let mut tasks = (0..TASK_DRAWS)
        .map(|draw| populations[draw % 2].draw(Seed(0).nth(draw), setup.evaluation.split))
        .map(|task| task.describe());
    let first = tasks.next();
    Ok(tasks.all(|task| Some(task) == first))
}

/// A monitor for some of `total` trials, which come after `before` others.
fn part_of<'a>(whole: &'a Monitor, before: usize, total: usize) -> Monitor<'a> {
    Monitor::new(move |event| {
        whole.emit(match event {
            Event::Played { done, .. } => Event::Played { done: before + done, total },
            _ => event,
        });
        if whole.should_stop() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
}

/// What all the arms share of a trial.
fn unscored(
    evaluator: &Evaluator,
    opponent: &Opponent,
    trial: usize,
    meta: &MetaEpisode,
) -> Played {
    let (task, rules) = (meta.task(), meta.rules());
    let trial = Trial {
        trial,
        luck: evaluator.replay(trial).luck.0.to_string(),
        seat: meta.seat(),
        opponent: name_of(opponent),
        family: task.family(),
        scores: Vec::new(),
    };
    let best_pass = (rules.protocol == Protocol::Retry).then(|| task.best_pass(rules.episodes));
    Played { trial, outcomes: Vec::new(), best_pass: best_pass.flatten() }
}

fn name_of(opponent: &Opponent) -> String {
    let (Opponent::Named(name) | Opponent::File { name, .. }) = opponent;
    name.clone()
}

fn model_name(player: &Player) -> Option<String> {
    match player {
        Player::Model(model) => model.path.as_ref().map(|path| path.display().to_string()),
        Player::Endpoint(endpoint) => Some(endpoint.model.clone()),
        Player::Script(_) => None,
    }
}

fn arm_settings(name: &str, options: &EvalOptions, setup: Setup, truncated: usize) -> ArmSettings {
    ArmSettings {
        name: name.to_owned(),
        model: model_name(&options.player),
        method: setup.player.method(),
        memory: setup.evaluation.rules.memory,
        intervene: options.intervene,
        temperature: setup.player.temperature(),
        plan: setup.plan,
        weights: setup.player.weights(),
        forgetful_prompts: truncated,
        endpoint: setup.player.endpoint_counts(),
    }
}
