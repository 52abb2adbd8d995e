//! An evaluation that is ready to be played: its player is loaded, and its options are checked.

use anyhow::Result;
use futures::executor::block_on;
use mage_core::{
    Game, MemoryMode, MetaEpisode, Opponent,
    metrics::{Evaluation, Intervention},
};
use mage_learn::{Control, Evaluator, truncation_rule};

use super::{
    options::{EvalOptions, Script, evaluation_settings},
    player::LoadedPlayer,
};
use crate::{
    agent::Agent,
    error::bad_input,
    event::{Event, Monitor},
    games,
};

/// The validation trials on which the search for the control scores each candidate.
const CONTROL_TRIALS: usize = 500;

pub struct Setup {
    /// The game, with the text that this player reads.
    pub game: &'static dyn Game,
    pub player: LoadedPlayer,
    pub evaluation: Evaluation,
    /// The plan that is put in each note.
    pub plan: Option<String>,
}

impl Setup {
    /// Loads the player, and refuses options that do not suit it.
    pub fn new(game: &'static dyn Game, options: &EvalOptions, monitor: &Monitor) -> Result<Self> {
        let mut evaluation = evaluation_settings(game, options)?;
        let (player, memory) = LoadedPlayer::load(game, options, monitor)?;
        evaluation.rules.memory = memory;
        let plan = options.plan.as_deref().map(|text| player.forced_plan(text, evaluation.rules));
        let game = games::for_player(game, player.is_tutored());
        let setup = Self { game, player, evaluation, plan: plan.transpose()? };
        if options.intervene == Some(Intervention::Swap) && !setup.has_memory() {
            return Err(bad_input(
                "--intervene swap needs a memory to swap: --episodes of 2 or more, and a --memory \
                 other than none",
            ));
        }
        if matches!(setup.player, LoadedPlayer::Script(Script::Demonstrator)) {
            let first = setup.evaluator(&setup.evaluation.opponent)?.replay(0).start(game)?;
            if first.environment().demonstrator().is_none() {
                let name = game.name();
                return Err(bad_input(format!(
                    "{name} has no demonstrator; try --scripted generic"
                )));
            }
        }
        Ok(setup)
    }

    /// Whether any episode can read something of an earlier one.
    pub fn has_memory(&self) -> bool {
        self.evaluation.rules.memory != MemoryMode::None && self.evaluation.rules.episodes > 1
    }

    /// Gives the model the temperature and the plan that do best on validation seeds.
    pub fn choose_control(&mut self, monitor: &Monitor) -> Result<()> {
        let LoadedPlayer::Agent(Agent::Local(model, _), _) = &mut self.player else {
            return Ok(());
        };
        monitor
            .emit(Event::Info("Choosing the control's temperature and plan, on validation seeds"));
        monitor.check()?;
        let control =
            block_on(Control::strongest(model, self.game, &self.evaluation, CONTROL_TRIALS))?;
        model.settings.temperature = control.temperature;
        self.plan = control.plan;
        Ok(())
    }

    pub fn evaluator(&self, opponent: &Opponent) -> Result<Evaluator> {
        let evaluation = Evaluation { opponent: opponent.clone(), ..self.evaluation.clone() };
        Ok(Evaluator::new(self.game, evaluation)?.with_plan(self.plan.as_deref()))
    }

    /// Plays `total` trials. `on_batch` is given each batch, with the number of its first trial.
    pub fn play(
        &self,
        evaluator: &Evaluator,
        total: usize,
        monitor: &Monitor,
        mut on_batch: impl FnMut(usize, &[MetaEpisode]) -> Result<()>,
    ) -> Result<()> {
        let batch_size = self.player.batch_size();
        for first in (0..total).step_by(batch_size) {
            monitor.emit(Event::Played { done: first, total });
            monitor.check()?;
            on_batch(first, &self.player.play(evaluator, first..total.min(first + batch_size))?)?;
        }
        monitor.emit(Event::Played { done: total, total });
        if let (prompts @ 1.., Some(model)) = (evaluator.truncated_prompts(), self.player.model()) {
            let rule = truncation_rule(model);
            monitor.emit(Event::Warning(&format!("in {prompts} prompts, {rule}")));
        }
        Ok(())
    }
}
