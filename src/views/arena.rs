//! Meta-episodes against a scripted opponent or in a world, one after another, with their running scores.

use leptos::prelude::*;
use mage_core::{
    Bounds, MetaEpisode, Population, Seed,
    metrics::{Evaluation, Moments},
};
use mage_report::{Plot, Series};

use super::{chart::Chart, notebook::Notebook, track::Track};
use crate::{
    address::Options,
    boards::Look,
    engine::{Engine, ModelId, Role},
    job::{Job, pause},
    run::{Next, Run},
};

/// The controls of an arena. They outlive it.
#[derive(Clone, Copy)]
pub struct Remote {
    pub playing: RwSignal<bool>,
    /// The pause after a move, in milliseconds.
    pub beat: RwSignal<u32>,
    /// Fires when one step is asked for.
    pub step: Trigger,
    pub visible: Memo<bool>,
}

/// What one model has scored so far, by episode.
#[derive(Clone)]
struct Scores {
    /// In a world, 1 if the task was solved by then.
    reward: Vec<Moments>,
    entropy: Vec<Moments>,
}

/// One run for each model, against the same opponents with the same luck.
#[derive(Clone, Copy)]
pub struct Arena {
    look: &'static Look,
    evaluation: StoredValue<Evaluation>,
    population: StoredValue<Box<dyn Population>>,
    runs: StoredValue<Vec<(Run, RwSignal<Scores>)>>,
    /// Counts the meta-episodes, from 0.
    trial: RwSignal<usize>,
    luck: Seed,
}

impl Arena {
    pub fn new(look: &'static Look, evaluation: Evaluation, roles: &[Role]) -> Self {
        let luck = expect_context::<Options>().luck();
        let Evaluation { ref opponent, rules, seats, split, .. } = evaluation;
        let population = look.game.population(&[(opponent.clone(), 1.0)]).expect("it was checked");
        let task = population.draw(luck.nth(0).named("task"), split);
        let none = || vec![Moments::default(); rules.episodes];
        let run = |&role| {
            let model = ModelId { game: look.game.name(), role };
            let run = Run::new(model, task.clone(), rules, seats.nth(0), luck.nth(0));
            (run, RwSignal::new(Scores { reward: none(), entropy: none() }))
        };
        Self {
            look,
            evaluation: StoredValue::new(evaluation),
            runs: StoredValue::new(roles.iter().map(run).collect()),
            population: StoredValue::new(population),
            trial: RwSignal::new(0),
            luck,
        }
    }

    /// One move in each run. A run that has finished a round waits for the other.
    async fn step(self, beat: u32) -> Result<(), String> {
        let mut runs = self.runs.get_value();
        let next = |run: Run| untrack(|| run.next());
        let moving =
            |(run, _): &(Run, _)| matches!(next(*run), Next::AgentMove | Next::OpponentMove);
        if runs.iter().any(moving) {
            runs.retain(moving);
        } else if runs.iter().all(|(run, _)| next(*run) == Next::Nothing) {
            self.trial.update(|trial| *trial += 1);
            let trial = self.trial.get_untracked();
            let Evaluation { seats, split, .. } = *self.evaluation.read_value();
            let (luck, seat) = (self.luck.nth(trial), seats.nth(trial));
            let task = self.population.read_value().draw(luck.named("task"), split);
            runs.iter().for_each(|(run, _)| {
                run.restart(MetaEpisode::new(task.clone(), run.rules, seat, luck), luck)
            });
            return Ok(());
        }
        let step = async |(run, scores): (Run, RwSignal<Scores>)| {
            let episode = run.shown.get_untracked().episode;
            let reward = || untrack(|| run.reward(episode));
            let was_over = reward().is_some();
            run.step(beat / 6).await?;
            if let Some(reward) = reward().filter(|_| !was_over) {
                let mut scores = scores.write();
                match (run.is_retry(), untrack(|| run.is_won(episode))) {
                    (true, true) => scores.reward[episode..].iter_mut().for_each(|at| at.add(1.0)),
                    (true, false) => scores.reward[episode].add(0.0),
                    (false, _) => scores.reward[episode].add(reward),
                }
                scores.entropy[episode].add(run.meta.read_untracked().records()[episode].entropy());
            }
            Ok(())
        };
        futures::future::try_join_all(runs.into_iter().map(step)).await.map(drop)
    }

    /// Takes a step, then more for as long as the remote says so.
    async fn play(self, remote: Remote) -> Result<(), String> {
        loop {
            let beat = remote.beat.get_untracked();
            self.step(beat).await.inspect_err(|_| remote.playing.set(false))?;
            if remote.playing.get_untracked() {
                let beats = match untrack(|| self.runs.read_value()[0].0.next()) {
                    Next::Episode | Next::Nothing => 4,
                    Next::Round => 2,
                    _ => 1,
                };
                // In beats, so that a pause does not have to wait for the end.
                for _ in (0..beats).take_while(|_| remote.playing.get_untracked()) {
                    pause(beat).await;
                }
            }
            if !(remote.playing.get_untracked() && remote.visible.get_untracked()) {
                return Ok(());
            }
        }
    }

    pub fn view(self, remote: Remote) -> AnyView {
        let (engine, job, runs) = (expect_context::<Engine>(), Job::new(), self.runs.get_value());
        let start = move || {
            if !untrack(|| job.is_running()) {
                job.start(self.play(remote));
            }
        };
        Effect::new(move || {
            if remote.playing.get() && remote.visible.get() {
                start();
            }
        });
        Effect::watch(move || remote.step.track(), move |_, _, _| start(), false);

        let (bounds, first) = (RwSignal::new(None::<Bounds>), runs[0].0);
        Job::new().start(async move {
            bounds.set(engine.bounds(first.model, self.evaluation.get_value()).await?);
            Ok(())
        });
        let plot = move |measure: fn(&Scores) -> &[Moments], bounds: RwSignal<_>| {
            Signal::derive(move || {
                let series = |(run, scores): (Run, RwSignal<Scores>)| {
                    let points = scores.with(|scores| {
                        let played = measure(scores).iter().take_while(|at| !at.is_empty());
                        played.map(|at| (at.mean(), at.stderr())).collect()
                    });
                    Series { name: run.model.role.title().into(), points }
                };
                let series = self.runs.get_value().into_iter().map(series).collect();
                Plot::by_episode(series, first.rules.episodes, bounds.get())
            })
        };
        let side = |(run, _): &(Run, _)| {
            let run = *run;
            view! {
                <div class="side">
                    <h2>{run.model.role.title()}</h2>
                    <Track run />
                    <div class="columns">{(self.look.board)(run, None)} <Notebook run /></div>
                </div>
            }
        };
        let is_solo = self.look.game.is_solo();
        let (title, unit) = if is_solo {
            ("Solved so far", "share of tasks")
        } else {
            ("Reward", self.look.game.unit())
        };
        let (rewards, entropies) = (
            plot(|scores| &scores.reward, bounds),
            plot(|scores| &scores.entropy, RwSignal::default()),
        );
        let opponent = Memo::new(move |_| first.meta.read().task().describe());
        view! {
            {job.failure()}
            <p class="facing">
                "Meta-episode " <b class="trial">{move || self.trial.get() + 1}</b>
                {(!is_solo).then(|| view! { ", against " <b>{opponent}</b> ". The agent is not told." })}
            </p>
            // Flat out the boards are a blur, and the charts are what there is to see.
            <div class="arena" class:racing=move || remote.beat.get() == 0>
                <div class="sides">{runs.iter().map(side).collect_view()}</div>
                <div>
                    <div class="charts">
                        <Chart title unit plot=rewards />
                        <Chart title="Policy entropy" unit="bits per move" plot=entropies />
                    </div>
                    <p class="hint">
                        "Means over the meta-episodes watched, ± one standard error. Entropy is high "
                        "while the agent tries things, and low once it exploits. One meta-episode is "
                        "mostly luck: set the speed to flat out for a while."
                    </p>
                </div>
            </div>
        }
        .into_any()
    }
}
