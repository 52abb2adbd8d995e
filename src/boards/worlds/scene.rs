//! What the boards of the single-agent worlds share.

use std::any::Any;

use leptos::prelude::*;
use mage_core::{MemoryEntry, Rules, Seats};
use mage_games::Attempt;

use crate::{
    boards::game_view::{GameView, Person},
    engine::Engine,
    format::{move_label, percent},
    playback::{Next, Playback},
};

/// The view of a world that has no sample file, studies or figures from the paper.
pub const fn world_view(
    game: &'static dyn mage_core::Game,
    rules: &'static str,
    board: fn(Playback, Option<Person>) -> AnyView,
) -> GameView {
    GameView::new(game, rules, Seats::First, board)
}

/// The episode at the cursor, and the person who may play in it.
#[derive(Clone, Copy)]
pub struct Scene {
    playback: Playback,
    person: Option<Person>,
    /// The commands that the person can give now.
    pub open: Memo<Vec<String>>,
}

impl Scene {
    pub fn new(playback: Playback, person: Option<Person>) -> Self {
        let open =
            Memo::new(move |_| match person.is_some() && playback.next() == Next::AgentMove {
                true => playback
                    .meta
                    .read()
                    .environment()
                    .legal()
                    .iter()
                    .map(|c| move_label(c).into())
                    .collect(),
                false => Vec::new(),
            });
        Self { playback, person, open }
    }

    pub fn world<W: Any, T>(self, read: impl FnOnce(&W) -> T) -> T {
        self.playback.read(|attempt: &Attempt<W>, _| read(attempt.world()))
    }

    /// The world's state in each episode up to the one at the cursor.
    pub fn worlds<W: Any + Clone>(self) -> Vec<W> {
        let (shown, meta) = (self.playback.shown.get().episode, self.playback.meta.read());
        let attempts =
            meta.environments()[..=shown].iter().map(|environment| &**environment as &dyn Any);
        attempts
            .filter_map(<dyn Any>::downcast_ref::<Attempt<W>>)
            .map(|a| a.world().clone())
            .collect()
    }

    /// Plays `command` for the person, if it is legal now.
    pub fn give(self, command: &str) {
        let action = self.open.read_untracked().iter().position(|open| open == command);
        self.person.zip(action).into_iter().for_each(|(person, action)| person.run(action));
    }

    /// A button for a command. It stays in place while the command is not legal, so that it keeps
    /// the focus.
    pub fn button(
        self,
        class: impl Fn() -> String + Send + 'static,
        command: impl Fn() -> String + Send + Sync + 'static,
        face: impl IntoView + 'static,
    ) -> AnyView {
        let command = Memo::new(move |_| command());
        view! {
            <button
                class=class
                data-command=command
                disabled=self.person.is_none()
                aria-disabled=move || (!self.open.read().contains(&command.read())).to_string()
                on:click=move |_| self.give(&command.get_untracked())
            >
                {face}
            </button>
        }
        .into_any()
    }

    /// A button for each legal command that goes nowhere. A spectator gets none.
    pub fn other_commands(self) -> Option<AnyView> {
        let others = move || {
            let mut commands = self.open.get();
            commands.retain(|command| !command.starts_with("go to"));
            commands
        };
        let chip = move |command: String| {
            let face = command.clone();
            self.button(|| "command".into(), move || command.clone(), face)
        };
        self.person.map(|_| {
            view! { <div class="commands"><For each=others key=String::clone children=chip /></div> }
                .into_any()
        })
    }

    /// A line under a drawing that says why an action did not solve the task. It is the page's own
    /// remark, which the model does not read.
    pub fn remark(self, text: impl Fn() -> Option<String> + Send + 'static) -> AnyView {
        view! { <p class="remark" role=self.person.map(|_| "status")>{text}</p> }.into_any()
    }

    /// The last command, its result, and the probability with which the agent chose it.
    pub fn last_step(self) -> String {
        let (shown, meta) = (self.playback.shown.get().episode, self.playback.meta.read());
        let text = meta.environments()[shown].text().concat();
        let Some((_, step)) = text.rsplit_once("\n> ") else { return String::new() };
        let last = meta.records()[shown].moves.last();
        let probabilities = last.and_then(|made| made.probabilities.get(made.action));
        let probabilities = probabilities.map(|&chance| format!(" ({} likely)", percent(chance)));
        let step = step.lines().next().unwrap_or_default().trim_end_matches(',');
        format!("{step}{}", probabilities.unwrap_or_default())
    }

    /// The model's whole input, in two parts: the notes that a shipped model reads, and the
    /// episode's text.
    fn text(self) -> (String, String) {
        let (shown, meta) = (self.playback.shown.get().episode, self.playback.meta.read());
        let read = meta
            .memory()
            .iter()
            .take(shown)
            .skip(shown.saturating_sub(Rules::default().episodes - 1));
        let notes: String = read.flat_map(MemoryEntry::pieces).collect();
        let episode = meta.environments()[shown].text().concat();
        match notes.is_empty() {
            true => (notes, episode.trim_start().to_owned()),
            false => (notes.trim_start().to_owned(), episode),
        }
    }

    /// Puts a world's drawing in the common frame. `budget` returns the steps that are left, the
    /// steps in all, and the word for a step.
    pub fn frame(
        self,
        class: &'static str,
        heading: impl Fn() -> String + Send + 'static,
        budget: impl Fn() -> (usize, usize, &'static str) + Send + 'static,
        drawing: impl IntoView + 'static,
    ) -> AnyView {
        let text = Memo::new(move |_| self.text());
        let pips = move || {
            let (left, all, unit) = budget();
            let pip = |index| view! { <i class:spent={index >= left} /> };
            view! { <span class="pips" aria-hidden="true">{(0..all).map(pip).collect_view()}</span> {format!("{left} of {all} {unit} left")} }
        };
        let title = match self.person {
            Some(_) => "The same, as the model would read it",
            None if expect_context::<Engine>().is_chat(self.playback.model) => {
                "What the model is told, after the rules"
            }
            None => "The exact text that the model reads",
        };
        view! {
            <div class=format!("felt world {class}")>
                <p class="pot">{heading}</p>
                {drawing}
                <p class="last" role=self.person.map(|_| "status")>{move || self.last_step()}</p>
                <p class="budget">{pips}</p>
            </div>
            <div class="details reading">
                <h4>{title}</h4>
                <div class="transcript" tabindex="0" role="region" aria-label=title>
                    <pre><mark>{move || text.get().0}</mark>{move || text.get().1}</pre>
                </div>
            </div>
        }
        .into_any()
    }
}

/// A numbered dot for each episode that tried something. The dot is gold if the try succeeded.
pub fn marks(tried: impl Iterator<Item = Option<bool>>) -> AnyView {
    let mark = |(episode, found): (usize, Option<bool>)| {
        let outcome = if found? { "found something" } else { "found nothing" };
        let label = format!("episode {episode} {outcome}");
        Some(
            view! { <i class:found=found? role="img" aria-label=label.clone() title=label>{episode}</i> },
        )
    };
    view! { <span class="marks">{(1..).zip(tried).filter_map(mark).collect_view()}</span> }
        .into_any()
}

pub fn icon(path: &'static str) -> AnyView {
    view! { <svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=path /></svg> }
        .into_any()
}
