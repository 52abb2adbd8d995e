//! The single-agent worlds, and what their boards share.

mod household;
mod shop;
mod sokoban;
mod tools;
mod treasure;

use std::any::Any;

use leptos::prelude::*;
use mage_core::{MemoryEntry, Rules, Seats};
use mage_games::Attempt;

use super::{Look, Person};
use crate::{
    engine::Engine,
    run::{Next, Run},
    views::percent,
};

pub const LOOKS: [Look; 5] =
    [sokoban::LOOK, household::LOOK, shop::LOOK, treasure::LOOK, tools::LOOK];

/// What the looks of most worlds agree on.
const fn look(
    game: &'static dyn mage_core::Game,
    rules: &'static str,
    board: fn(Run, Option<Person>) -> AnyView,
) -> Look {
    Look {
        game,
        rules,
        seats: Seats::First,
        sample_opponent: "",
        sliders: &[],
        board,
        studies: &[],
        paper: &[],
    }
}

/// A command without its prompt and its last comma.
pub fn bare(command: &str) -> &str {
    command.trim_start_matches("\n>").trim().trim_end_matches(',')
}

/// The episode on show, and whoever may click in it.
#[derive(Clone, Copy)]
struct Scene {
    run: Run,
    person: Option<Person>,
    /// The commands that the person can give now.
    open: Memo<Vec<String>>,
}

impl Scene {
    fn new(run: Run, person: Option<Person>) -> Self {
        let open = Memo::new(move |_| match person.is_some() && run.next() == Next::AgentMove {
            true => run.meta.read().environment().legal().iter().map(|c| bare(c).into()).collect(),
            false => Vec::new(),
        });
        Self { run, person, open }
    }

    fn world<W: Any, T>(self, read: impl FnOnce(&W) -> T) -> T {
        self.run.read(|attempt: &Attempt<W>, _| read(attempt.world()))
    }

    /// Each episode so far, the one on show last.
    fn worlds<W: Any + Clone>(self) -> Vec<W> {
        let (shown, meta) = (self.run.shown.get().episode, self.run.meta.read());
        let attempts =
            meta.environments()[..=shown].iter().map(|environment| &**environment as &dyn Any);
        attempts
            .filter_map(<dyn Any>::downcast_ref::<Attempt<W>>)
            .map(|a| a.world().clone())
            .collect()
    }

    fn give(self, command: &str) {
        let action = self.open.read_untracked().iter().position(|open| open == command);
        self.person.zip(action).into_iter().for_each(|(person, action)| person.run(action));
    }

    /// It stays in place while it cannot be used, so that the keyboard's focus does too.
    fn button(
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

    /// The last command, what came of it, and the agent's odds of giving it.
    fn last_step(self) -> String {
        let (shown, meta) = (self.run.shown.get().episode, self.run.meta.read());
        let text = meta.environments()[shown].text().concat();
        let Some((_, step)) = text.rsplit_once("\n> ") else { return String::new() };
        let last = meta.records()[shown].moves.last();
        let probabilities = last.and_then(|made| made.probabilities.get(made.action));
        let probabilities = probabilities.map(|&chance| format!(" ({} likely)", percent(chance)));
        format!("{}{}", step.lines().next().unwrap_or_default(), probabilities.unwrap_or_default())
    }

    /// The model's whole input: as many notes as a shipped model reads, and the episode.
    fn text(self) -> (String, String) {
        let (shown, meta) = (self.run.shown.get().episode, self.run.meta.read());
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

    /// `budget` gives the steps that are left, of how many, and what they are called.
    fn frame(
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
            None if expect_context::<Engine>().is_chat(self.run.model) => {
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

/// A numbered dot for each episode in which something was tried; gold where that found something.
fn marks(tried: impl Iterator<Item = Option<bool>>) -> AnyView {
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

fn icon(path: &'static str) -> AnyView {
    view! { <svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=path /></svg> }
        .into_any()
}
