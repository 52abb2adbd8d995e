//! Plays the trials of an evaluation, and tallies them.

use std::ops::ControlFlow;

use anyhow::Result;
use futures::executor::block_on;
use mage_core::{
    Game, MemoryMode, Opponent,
    metrics::{Evaluation, Intervention, Tally},
};
use mage_learn::{Control, Evaluator, truncation_rule};

use super::{
    options::{EvalOptions, Script, evaluation_settings},
    player::LoadedPlayer,
    report::EvalReport,
};
use crate::{
    agent::Agent,
    error::bad_input,
    event::{Event, Monitor},
    files::AtomicFile,
    games, transcripts,
};

/// The validation trials on which the search for the control scores each candidate.
const CONTROL_TRIALS: usize = 500;
/// The most bytes of an opponent file that a transcript's replay holds. A longer file would be most
/// of every transcript.
const MAX_REPLAYED_FILE_BYTES: usize = 8 * 1024;

/// Scores a player over many meta-episodes of `game`, as `mage eval` does. The same options give the
/// same report.
pub fn evaluate(
    game: &'static dyn Game,
    options: &EvalOptions,
    on_event: impl FnMut(Event<'_>) -> ControlFlow<()>,
) -> Result<EvalReport> {
    let monitor = Monitor::new(on_event);
    let mut evaluation = evaluation_settings(game, options)?;
    let (mut player, memory) = LoadedPlayer::load(game, options, &monitor)?;
    let game = games::for_player(game, player.is_tutored());
    evaluation.rules.memory = memory;
    if options.intervene == Some(Intervention::Swap)
        && (memory == MemoryMode::None || options.episodes == 1)
    {
        return Err(bad_input(
            "--intervene swap needs a memory to swap: --episodes of 2 or more, and a --memory other \
             than none",
        ));
    }
    let plan = options.plan.as_deref().map(|text| player.forced_plan(text, evaluation.rules));
    let mut plan = plan.transpose()?;
    if let (true, LoadedPlayer::Agent(Agent::Local(model, _), _)) = (options.control, &mut player) {
        monitor
            .emit(Event::Info("Choosing the control's temperature and plan, on validation seeds"));
        monitor.check()?;
        let control = block_on(Control::strongest(model, game, &evaluation, CONTROL_TRIALS))?;
        model.settings.temperature = control.temperature;
        plan = control.plan;
    }
    let evaluator = Evaluator::new(game, evaluation.clone())?.with_plan(plan.as_deref());
    if matches!(player, LoadedPlayer::Script(Script::Demonstrator))
        && evaluator.replay(0).start(game)?.environment().demonstrator().is_none()
    {
        let name = game.name();
        return Err(bad_input(format!("{name} has no demonstrator; try --scripted generic")));
    }

    let tally = play_trials(&player, &evaluator, can_replay(&evaluation), options, &monitor)?;
    let truncated_prompts = evaluator.truncated_prompts();
    if let (1.., Some(model)) = (truncated_prompts, player.model()) {
        let rule = truncation_rule(model);
        monitor.emit(Event::Warning(&format!("in {truncated_prompts} prompts, {rule}")));
    }

    let (Opponent::Named(opponent) | Opponent::File { name: opponent, .. }) = evaluation.opponent;
    Ok(EvalReport {
        scores: tally.report(evaluator.bounds()),
        plans: tally.plans(),
        game: game.name(),
        opponent,
        method: match &player {
            LoadedPlayer::Agent(_, method) => method.to_string(),
            LoadedPlayer::Script(script) => format!("scripted {script}"),
        },
        memory,
        protocol: evaluation.rules.protocol,
        seat: options.seat,
        split: options.split,
        intervene: options.intervene,
        seed: options.seed,
        temperature: player.agent().map(|agent| agent.settings().temperature),
        plan,
        weights: match player.agent() {
            Some(Agent::Local(_, weights)) => Some(*weights),
            _ => None,
        },
        endpoint: player.agent().and_then(Agent::endpoint_counts),
        truncated_prompts,
    })
}

/// Whether a transcript can hold what is needed to play its trial again. A replay records notes that
/// an intervention changed, but not a changed history.
fn can_replay(evaluation: &Evaluation) -> bool {
    let has_long_file = matches!(
        &evaluation.opponent,
        Opponent::File { text, .. } if text.len() > MAX_REPLAYED_FILE_BYTES
    );
    (evaluation.intervention.is_none() || evaluation.rules.memory == MemoryMode::Reflection)
        && !has_long_file
}

/// Plays every trial, a batch at a time, and writes the transcripts if the options ask for them.
fn play_trials(
    player: &LoadedPlayer,
    evaluator: &Evaluator,
    with_replays: bool,
    options: &EvalOptions,
    monitor: &Monitor,
) -> Result<Tally> {
    let mut file = options.transcripts.as_deref().map(AtomicFile::new).transpose()?;
    let (total, batch_size, mut tally) = (options.trials, player.batch_size(), Tally::default());
    for first in (0..total).step_by(batch_size) {
        monitor.emit(Event::Played { done: first, total });
        monitor.check()?;
        let played = player.play(evaluator, first..total.min(first + batch_size))?;
        for (trial, meta) in (first..).zip(&played) {
            tally.add_played(meta);
            tally.add_best_pass(meta);
            if let Some(file) = &mut file {
                let replay = with_replays.then(|| evaluator.replay(trial));
                file.append(transcripts::line(trial, meta, replay).as_bytes())?;
            }
        }
        // Exploitability is costly, so it is measured on the first batch only.
        if let (0, Some(model)) = (first, player.model()) {
            for value in block_on(evaluator.exploitability(model, &played))? {
                tally.add_exploitability(value);
            }
        }
    }
    monitor.emit(Event::Played { done: total, total });
    file.map(AtomicFile::finish).transpose()?;
    Ok(tally)
}
