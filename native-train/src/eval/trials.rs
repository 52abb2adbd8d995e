//! Plays the trials of an evaluation, and tallies them.

use std::ops::ControlFlow;

use anyhow::Result;
use futures::executor::block_on;
use mage_core::{
    Game, MemoryMode, Opponent,
    metrics::{Evaluation, Tally},
};
use mage_learn::Evaluator;

use super::{options::EvalOptions, report::EvalReport, setup::Setup};
use crate::{
    event::{Event, Monitor},
    files::AtomicFile,
    transcripts,
};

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
    let mut setup = Setup::new(game, options, &monitor)?;
    if options.control {
        setup.choose_control(&monitor)?;
    }
    crate::skipped_tasks::warn(game, &setup.evaluation.opponent, &monitor);
    let evaluator = setup.evaluator(&setup.evaluation.opponent)?;
    let tally = tally_trials(&setup, &evaluator, options, &monitor)?;

    let Setup { game, player, evaluation, plan } = setup;
    let (Opponent::Named(opponent) | Opponent::File { name: opponent, .. }) = evaluation.opponent;
    Ok(EvalReport {
        scores: tally.report(evaluator.bounds()),
        plans: tally.plans(),
        game: game.name(),
        opponent,
        method: player.method(),
        memory: evaluation.rules.memory,
        protocol: evaluation.rules.protocol,
        seat: options.seat,
        split: options.split,
        intervene: options.intervene,
        seed: options.seed,
        temperature: player.temperature(),
        plan,
        weights: player.weights(),
        endpoint: player.endpoint_counts(),
        truncated_prompts: evaluator.truncated_prompts(),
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

/// Plays and tallies every trial, and writes the transcripts if the options ask for them.
fn tally_trials(
    setup: &Setup,
    evaluator: &Evaluator,
    options: &EvalOptions,
    monitor: &Monitor,
) -> Result<Tally> {
    let mut file = options.transcripts.as_deref().map(AtomicFile::new).transpose()?;
    let (with_replays, mut tally) = (can_replay(&setup.evaluation), Tally::default());
    setup.play(evaluator, options.trials, monitor, |first, played| {
        for (trial, meta) in (first..).zip(played) {
            tally.add_played(meta);
            tally.add_best_pass(meta);
            if let Some(file) = &mut file {
                let replay = with_replays.then(|| evaluator.replay(trial));
                file.append(transcripts::line(trial, meta, replay).as_bytes())?;
            }
        }
        // Exploitability is costly, so it is measured on the first batch only.
        if let (0, Some(model)) = (first, setup.player.model()) {
            for value in block_on(evaluator.exploitability(model, played))? {
                tally.add_exploitability(value);
            }
        }
        Ok(())
    })?;
    file.map(AtomicFile::finish).transpose()?;
    Ok(tally)
}
