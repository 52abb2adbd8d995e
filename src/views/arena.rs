//! Meta-episodes against a scripted opponent or in a world, one after another, with their running scores.

use leptos::prelude::*;
use mage_core::{
    Bounds, MetaEpisode, Population, Rules, Seed,
    metrics::{Evaluation, Moments},
};
use mage_report::{Plot, Series};

use super::{chart::Chart, episode_track::EpisodeTrack, notebook::Notebook};
use crate::{
    boards::{GameView, draw_board},
    engine::{Engine, ModelId, Role},
    job::{Job, pause},
    playback::{Next, Playback},
    url_options::UrlOptions,
};

/// The playback controls. They outlive an arena, which is rebuilt when the opponent changes.
#[derive(Clone, Copy)]
pub struct ArenaControls {
    pub playing: RwSignal<bool>,
    /// The pause after a move, in milliseconds.
    pub pause_ms: RwSignal<u32>,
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

/// What an arena has measured, and where it has come to.
pub struct Progress {
    scores: Vec<Scores>,
    trial: usize,
    luck: Seed,
}

/// One playback for each model. All of them meet the same opponents with the same seeds.
#[derive(Clone, Copy)]
pub struct Arena {
    game_view: &'static GameView,
    evaluation: StoredValue<Evaluation>,
    population: StoredValue<Box<dyn Population>>,
    playbacks: StoredValue<Vec<(Playback, RwSignal<Scores>)>>,
    /// The number of the present meta-episode, counted from 0.
    trial: RwSignal<usize>,
    luck: Seed,
}

impl Arena {
    /// Given `earlier`, the arena keeps its scores, and goes on with the next meta-episode.
    pub fn new(
        game_view: &'static GameView,
        evaluation: Evaluation,
        roles: &[Role],
        earlier: Option<Progress>,
    ) -> Self {
        let (trial, luck) = match &earlier {
            Some(earlier) => (earlier.trial + 1, earlier.luck),
            None => (0, expect_context::<UrlOptions>().luck()),
        };
        let (engine, mut kept) =
            (expect_context::<Engine>(), earlier.into_iter().flat_map(|it| it.scores));
        let Evaluation { ref opponent, rules, seats, split, .. } = evaluation;
        let population =
            game_view.game.population(&[(opponent.clone(), 1.0)]).expect("it was checked");
        let task = population.draw(luck.nth(trial).named("task"), split);
        let none = || vec![Moments::default(); rules.episodes];
        let playback = |&role| {
            let model = ModelId { game: game_view.game.name(), role };
            let rules = Rules { memory: engine.memory(model), ..rules };
            let playback =
                Playback::new(model, task.clone(), rules, seats.nth(trial), luck.nth(trial));
            (
                playback,
                RwSignal::new(kept.next().unwrap_or(Scores { reward: none(), entropy: none() })),
            )
        };
        Self {
            game_view,
            evaluation: StoredValue::new(evaluation),
            playbacks: StoredValue::new(roles.iter().map(playback).collect()),
            population: StoredValue::new(population),
            trial: RwSignal::new(trial),
            luck,
        }
    }

    /// `None` until an episode has been scored.
    pub fn progress(self) -> Option<Progress> {
        let scores = Vec::from_iter(self.playbacks.read_value().iter().map(|it| it.1.get()));
        (!scores[0].reward[0].is_empty()).then(|| Progress {
            scores,
            trial: self.trial.get(),
            luck: self.luck,
        })
    }

    /// Makes one move in each playback. A playback that has finished a round waits for the others.
    async fn step(self, pause_ms: u32) -> Result<(), String> {
        let mut playbacks = self.playbacks.get_value();
        let next = |playback: Playback| untrack(|| playback.next());
        let moving = |(playback, _): &(Playback, _)| {
            matches!(next(*playback), Next::AgentMove | Next::OpponentMove)
        };
        if playbacks.iter().any(moving) {
            playbacks.retain(moving);
        } else if playbacks.iter().all(|(playback, _)| next(*playback) == Next::Nothing) {
            self.trial.update(|trial| *trial += 1);
            let trial = self.trial.get_untracked();
            let Evaluation { seats, split, .. } = *self.evaluation.read_value();
            let (luck, seat) = (self.luck.nth(trial), seats.nth(trial));
            let task = self.population.read_value().draw(luck.named("task"), split);
            playbacks.iter().for_each(|(playback, _)| {
                playback.restart(MetaEpisode::new(task.clone(), playback.rules, seat, luck), luck)
            });
            return Ok(());
        }
        let step = async |(playback, scores): (Playback, RwSignal<Scores>)| {
            let episode = playback.shown.get_untracked().episode;
            let reward = || untrack(|| playback.reward(episode));
            let was_over = reward().is_some();
            playback.step(pause_ms / 6).await?;
            if let Some(reward) = reward().filter(|_| !was_over) {
                let mut scores = scores.write();
                match (playback.is_retry(), untrack(|| playback.is_won(episode))) {
                    (true, true) => scores.reward[episode..].iter_mut().for_each(|at| at.add(1.0)),
                    (true, false) => scores.reward[episode].add(0.0),
                    (false, _) => scores.reward[episode].add(reward),
                }
                scores.entropy[episode]
                    .add(playback.meta.read_untracked().records()[episode].entropy());
            }
            Ok(())
        };
        futures::future::try_join_all(playbacks.into_iter().map(step)).await.map(drop)
    }

    /// Takes one step, and goes on for as long as the controls are playing and the tab is visible.
    async fn play(self, controls: ArenaControls) -> Result<(), String> {
        loop {
            let pause_ms = controls.pause_ms.get_untracked();
            self.step(pause_ms).await.inspect_err(|_| controls.playing.set(false))?;
            if controls.playing.get_untracked() {
                let pauses = match untrack(|| self.playbacks.read_value()[0].0.next()) {
                    Next::Episode | Next::Nothing => 4,
                    Next::Round => 2,
                    _ => 1,
                };
                // A long wait is several short ones, so that Pause takes effect before it ends.
                for _ in (0..pauses).take_while(|_| controls.playing.get_untracked()) {
                    pause(pause_ms).await;
                }
            }
            if !(controls.playing.get_untracked() && controls.visible.get_untracked()) {
                return Ok(());
            }
        }
    }

    pub fn view(self, controls: ArenaControls) -> AnyView {
        let (engine, job, playbacks) =
            (expect_context::<Engine>(), Job::new(), self.playbacks.get_value());
        let start = move || {
            if !untrack(|| job.is_running()) {
                job.start(self.play(controls));
            }
        };
        Effect::new(move || {
            if controls.playing.get() && controls.visible.get() {
                start();
            }
        });
        Effect::watch(move || controls.step.track(), move |_, _, _| start(), false);

        let (bounds, first) = (RwSignal::new(None::<Bounds>), playbacks[0].0);
        Job::new().start(async move {
            bounds.set(engine.bounds(first.model, self.evaluation.get_value()).await?);
            Ok(())
        });
        let plot = move |measure: fn(&Scores) -> &[Moments], bounds: RwSignal<_>| {
            Signal::derive(move || {
                let series = |(playback, scores): (Playback, RwSignal<Scores>)| {
                    let points = scores.with(|scores| {
                        let played = measure(scores).iter().take_while(|at| !at.is_empty());
                        played.map(|at| (at.mean(), at.stderr())).collect()
                    });
                    Series { name: playback.model.role.title().into(), points }
                };
                let series = self.playbacks.get_value().into_iter().map(series).collect();
                Plot::by_episode(series, first.rules.episodes, bounds.get())
            })
        };
        let side = |(playback, _): &(Playback, _)| {
            let playback = *playback;
            view! {
                <div class="side">
                    <h2>{playback.model.role.title()}</h2>
                    <EpisodeTrack playback />
                    <div class="columns">{draw_board(self.game_view, playback, None)} <Notebook playback /></div>
                </div>
            }
        };
        let is_solo = self.game_view.game.is_solo();
        let (title, unit) = if is_solo {
            ("Solved so far", "share of tasks")
        } else {
            ("Reward", self.game_view.game.unit())
        };
        let (rewards, entropies) = (
            plot(|scores| &scores.reward, bounds),
            plot(|scores| &scores.entropy, RwSignal::default()),
        );
        let opponent = Memo::new(move |_| first.opponent_name());
        view! {
            {job.failure()}
            <p class="facing">
                "Meta-episode " <b class="trial">{move || self.trial.get() + 1}</b>
                {(!is_solo).then(|| view! { ", against " <b>{opponent}</b> ". The agent is not told." })}
            </p>
            // At full speed the boards cannot be followed, so the charts move above them.
            <div class="arena" class:racing=move || controls.pause_ms.get() == 0>
                <div class="sides" class:paired={playbacks.len() > 1}>{playbacks.iter().map(side).collect_view()}</div>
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
