//! Watch: the agent meets a scripted opponent, alone or beside the base model.

use leptos::prelude::*;
use mage_core::{
    Bounds, Opponent, Population, Seats, Seed, Split,
    metrics::{Evaluation, Moments},
};

use super::{
    chart::{Chart, Series},
    controls::{Matchup, Menu},
    notebook::Notebook,
    track::Track,
};
use crate::{
    address::Options,
    boards::Look,
    engine::{Engine, ModelId, Role},
    job::{Job, pause},
    run::{Next, Run},
};

/// The pause after a move, in milliseconds.
const SPEEDS: [(u32, &str); 3] = [(700, "slow"), (160, "fast"), (0, "flat out")];

#[derive(Clone, Copy)]
struct Remote {
    playing: RwSignal<bool>,
    beat: RwSignal<u32>,
    /// Fires when one step is asked for.
    step: Trigger,
    visible: Memo<bool>,
}

#[component]
pub fn Watch(look: &'static Look, visible: Memo<bool>) -> impl IntoView {
    let (matchup, compare) = (Matchup::new(look), RwSignal::new(false));
    let (playing, beat, step) = (RwSignal::new(false), RwSignal::new(SPEEDS[0].0), Trigger::new());
    let remote = Remote { playing, beat, step, visible };
    let arena = move || {
        let (opponent, seats) = (matchup.opponent().ok()?, matchup.seats.get());
        let roles = &Role::ALL[..1 + usize::from(compare.get())];
        Some(untrack(|| Arena::new(look, opponent, seats, roles).view(remote)))
    };
    view! {
        <p class="intro">
            "The agent meets a scripted opponent, again and again, starting each meta-episode with "
            "an empty notebook. The base model is the same network before MAGE trained it."
        </p>
        <div class="controls">
            {matchup.menus()}
            <Menu label="Speed" value=beat options=SPEEDS.to_vec() />
            <label class="check"><input type="checkbox" bind:checked=compare />"Beside the base model"</label>
            <div class="actions">
                <button class="primary" on:click=move |_| playing.update(|on| *on = !*on)>
                    {move || if playing.get() { "Pause" } else { "Play" }}
                </button>
                <button on:click=move |_| {
                    playing.set(false);
                    step.notify();
                }>"Step"</button>
            </div>
        </div>
        {matchup.details()}
        {arena}
    }
    .into_any()
}

/// What one model has scored so far, by episode.
#[derive(Clone)]
struct Scores {
    reward: Vec<Moments>,
    entropy: Vec<Moments>,
}

/// One run for each model, against the same opponents with the same luck.
#[derive(Clone, Copy)]
struct Arena {
    look: &'static Look,
    evaluation: StoredValue<Evaluation>,
    population: StoredValue<Box<dyn Population>>,
    runs: StoredValue<Vec<(Run, RwSignal<Scores>)>>,
    /// Counts the meta-episodes, from 0.
    trial: RwSignal<usize>,
    luck: Seed,
}

impl Arena {
    fn new(look: &'static Look, opponent: Opponent, seats: Seats, roles: &[Role]) -> Self {
        let options = expect_context::<Options>();
        let (rules, luck) = (options.rules, options.luck());
        let population = look.game.population(&[(opponent.clone(), 1.0)]).expect("it was checked");
        let task = population.draw(luck.nth(0).named("task"), Split::Test);
        let none = || vec![Moments::default(); rules.episodes];
        let run = |&role| {
            let model = ModelId { game: look.game.name(), role };
            let run = Run::new(model, task.clone(), rules, seats.nth(0), luck.nth(0));
            (run, RwSignal::new(Scores { reward: none(), entropy: none() }))
        };
        let evaluation =
            Evaluation { opponent, rules, seats, split: Split::Test, intervention: None, seed: 0 };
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
            let (luck, seat) =
                (self.luck.nth(trial), self.evaluation.read_value().seats.nth(trial));
            let task = self.population.read_value().draw(luck.named("task"), Split::Test);
            runs.iter().for_each(|(run, _)| run.restart(task.clone(), seat, luck));
            return Ok(());
        }
        let step = async |(run, scores): (Run, RwSignal<Scores>)| {
            let episode = run.shown.get_untracked().episode;
            let reward = || untrack(|| run.reward(episode));
            let was_over = reward().is_some();
            run.step(beat / 6).await?;
            if let Some(reward) = reward().filter(|_| !was_over) {
                let mut scores = scores.write();
                scores.reward[episode].add(reward);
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

    fn view(self, remote: Remote) -> AnyView {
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
        let series = move |measure: fn(&Scores) -> &[Moments]| {
            Signal::derive(move || {
                let series = |(run, scores): (Run, RwSignal<Scores>)| {
                    let points = scores.with(|scores| {
                        let played =
                            measure(scores).iter().take_while(|&at| *at != Moments::default());
                        played.map(|at| (at.mean(), at.stderr())).collect()
                    });
                    Series { name: run.model.role.title(), points }
                };
                self.runs.get_value().into_iter().map(series).collect()
            })
        };
        let side = |(run, _): &(Run, _)| {
            let run = *run;
            view! {
                <div class="side">
                    <h2>{run.model.role.title()}</h2>
                    <Track run />
                    <div class="columns">
                        <div class="board">{(self.look.board)(run, None)}</div>
                        <Notebook run />
                    </div>
                </div>
            }
        };
        let episodes = first.rules.episodes;
        let opponent = Memo::new(move |_| first.meta.read().task().describe());
        view! {
            {job.failure()}
            <p class="facing">
                "Meta-episode " <b class="trial">{move || self.trial.get() + 1}</b> ", against "
                <b>{opponent}</b> ". The agent is not told."
            </p>
            <div class="sides">{runs.iter().map(side).collect_view()}</div>
            <div class="charts">
                <Chart title="Reward" unit=self.look.game.unit() episodes series=series(|scores| &scores.reward) bounds />
                <Chart title="Policy entropy" unit="bits per move" episodes series=series(|scores| &scores.entropy) />
            </div>
            <p class="hint">
                "Means over the meta-episodes watched, ± one standard error. Entropy falls as the agent "
                "stops trying things and starts exploiting. One meta-episode is mostly luck: go flat out "
                "for a while."
            </p>
        }
        .into_any()
    }
}
