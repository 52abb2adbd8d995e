//! Plays many meta-episodes under a few conditions with the same seeds, and tallies them as they
//! arrive.

use leptos::prelude::*;
use mage_core::{
    Bounds, EpisodeRecord,
    metrics::{Estimate, Evaluation, Report, Tally},
};
use mage_report::{Plot, Series};

use crate::engine::{Engine, ModelId};

/// Trials in one request. The worker cannot be interrupted inside one.
const BATCH: usize = 10;

/// What has been measured, and how many trials were planned.
pub struct Measurements(Vec<(&'static str, Tally, Option<Bounds>)>, usize);

#[derive(Clone, Copy)]
pub struct Trials {
    engine: Engine,
    /// For each condition: its name, what it has scored, and its bounds.
    tallies: RwSignal<Vec<(&'static str, Tally, Option<Bounds>)>>,
    pub reports: Memo<Vec<Report>>,
    pub planned: RwSignal<usize>,
    /// Whether the last condition is played by the game's untrained control, in place of the model.
    ends_with_control: bool,
}

impl Trials {
    pub fn new(names: &[&'static str]) -> Self {
        let tallies = RwSignal::new(
            names.iter().map(|&name| (name, Tally::default(), None)).collect::<Vec<_>>(),
        );
        let reports = Memo::new(move |_| {
            tallies.read().iter().map(|(_, tally, bounds)| tally.report(*bounds)).collect()
        });
        Self {
            engine: expect_context(),
            tallies,
            reports,
            planned: RwSignal::new(0),
            ends_with_control: false,
        }
    }

    pub fn ending_with_control(self, ends_with_control: bool) -> Self {
        Self { ends_with_control, ..self }
    }

    pub fn clear(self) {
        self.tallies.write().iter_mut().for_each(|it| (it.1, it.2) = Default::default());
        self.planned.set(0);
    }

    /// `None` until a trial has been played.
    pub fn measurements(self) -> Option<Measurements> {
        (self.done() > 0).then(|| Measurements(self.tallies.get(), self.planned.get()))
    }

    pub fn restore(self, Measurements(tallies, planned): Measurements) {
        self.tallies.set(tallies);
        self.planned.set(planned);
    }

    /// Plays `trials` meta-episodes under each condition. There is one condition for each name, and
    /// they differ only in their opponents and interventions.
    pub async fn measure(
        self,
        model: ModelId,
        conditions: Vec<Evaluation>,
        trials: usize,
    ) -> Result<(), String> {
        self.clear();
        self.planned.set(trials);
        let mut bounds = None;
        for (index, evaluation) in conditions.iter().enumerate() {
            // Bounds can take thousands of draws to compute, and an intervention does not change
            // them.
            if index == 0 || evaluation.opponent != conditions[index - 1].opponent {
                bounds = self.engine.bounds(model, evaluation.clone()).await?;
            }
            self.tallies.write()[index].2 = bounds;
        }
        let is_solo = mage_games::game(model.game).is_ok_and(|game| game.is_solo());
        let batch = if self.engine.is_chat(model) { 1 } else { BATCH };
        for first in (0..trials).step_by(batch) {
            for (index, evaluation) in conditions.iter().enumerate() {
                let (engine, batch) = (self.engine, first..trials.min(first + batch));
                let played = match self.ends_with_control && index + 1 == conditions.len() {
                    true => engine.evaluate_control(model.game, evaluation.clone(), batch).await?,
                    false => engine.evaluate(model, evaluation.clone(), batch).await?,
                };
                let tally = &mut self.tallies.write()[index].1;
                for meta in played {
                    tally.add(&if is_solo {
                        solved_by(meta, evaluation.rules.episodes)
                    } else {
                        meta
                    });
                }
            }
        }
        Ok(())
    }

    /// The number of trials that every condition has played.
    pub fn done(self) -> usize {
        self.reports.read().last().map_or(0, |report| report.trials)
    }

    pub fn is_finished(self) -> bool {
        self.done() > 0 && self.done() == self.planned.get()
    }

    pub fn meter(self) -> impl IntoView {
        view! {
            <label class="meter">
                <span>{move || format!("{} of {} trials", self.done(), self.planned.get())}</span>
                <progress value=move || self.done() max=move || self.planned.get().max(1) />
            </label>
        }
    }

    /// `score` gives a report's figure for an episode.
    pub fn plot(
        self,
        episodes: usize,
        score: fn(&Report, usize) -> Option<Estimate>,
    ) -> Signal<Plot> {
        Signal::derive(move || {
            let tallies = self.tallies.read();
            let series = |((name, ..), report): (&(&str, _, _), &Report)| Series {
                name: (*name).into(),
                points: (0..episodes)
                    .map_while(|at| score(report, at))
                    .map(|it| (it.mean, it.stderr))
                    .collect(),
            };
            Plot::by_episode(
                tallies.iter().zip(&*self.reports.read()).map(series).collect(),
                episodes,
                tallies[0].2,
            )
        })
    }
}

/// Gives every episode, played or not, the reward 1 if the task was solved by then. Only a world's
/// full score counts as solved.
fn solved_by(mut records: Vec<EpisodeRecord>, episodes: usize) -> Vec<EpisodeRecord> {
    let first = records.iter().position(|record| record.reward() >= 1.0).unwrap_or(episodes);
    records.resize_with(episodes, EpisodeRecord::default);
    for (episode, record) in records.iter_mut().enumerate() {
        record.round_rewards = vec![f64::from(episode >= first)];
    }
    records
}
