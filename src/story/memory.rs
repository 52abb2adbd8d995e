//! The chapter in which the agent meets a script with the visitor's habits, with its notes and
//! without.

use leptos::prelude::*;
use mage_core::{
    Opponent, Seats, Split,
    metrics::{Evaluation, Intervention, Report},
};
use mage_report::signed;

use super::{
    parts::{passage, styled_text},
    prose,
};
use crate::{
    format::percent,
    job::Job,
    saved_match::SavedMatch,
    shown_habits::{CAREFUL, ShownHabits},
    trials::Trials,
    views::Chart,
};

const TRIALS: usize = 100;
/// The least difference that the story reports, in chips per hand. A smaller one counts as none,
/// even if it is statistically significant.
const SLIGHT: f64 = 0.02;

pub fn chapter(saved_match: SavedMatch) -> AnyView {
    let shown = ShownHabits::of(&saved_match.playback.meta.read());
    let (players, rules) = ([shown.completed(), CAREFUL], saved_match.playback.rules);
    let tables = [shown.0, [CAREFUL.bet, CAREFUL.call].map(|row| row.map(Some))];
    let (trials, job, chosen) = (Trials::new(&prose::CONDITIONS), Job::new(), RwSignal::new(0));
    Effect::new(move || {
        let opponent =
            Opponent::File { name: "a stand-in".into(), text: players[chosen.get()].to_file() };
        let condition = |intervention| Evaluation {
            opponent: opponent.clone(),
            rules,
            seats: Seats::Both,
            split: Split::Test,
            intervention,
            seed: 0,
        };
        trials.clear();
        job.start(trials.measure(
            saved_match.playback.model,
            [None, Some(Intervention::Blank)].map(condition).to_vec(),
            TRIALS,
        ));
    });
    let player = move |at: usize| {
        view! { <button aria-pressed=move || (chosen.get() == at).to_string() on:click=move |_| chosen.set(at)>{prose::STAND_INS[1 + at]}</button> }
    };

    let finding = move || {
        let reports = trials.reports.read();
        let [Some(kept), Some(erased)] =
            [0, 1].map(|at| reports[at].expected(2).filter(|_| trials.is_finished()))
        else {
            return styled_text(prose::MEASURING, &[]);
        };
        let margin = SLIGHT.max(2.0 * kept.stderr.hypot(erased.stderr));
        let words = match kept.mean - erased.mean {
            gain if gain > margin => prose::NOTES_HELP,
            gain if gain < -margin => prose::NOTES_HURT,
            _ => prose::NOTES_IDLE,
        };
        styled_text(words, &[("kept", signed(kept.mean, 2)), ("erased", signed(erased.mean, 2))])
    };
    let row = move |at: usize| {
        let cell = |chance: Option<f64>| view! { <td>{chance.map_or(prose::NOT_SEEN.into(), percent)}</td> };
        view! { <tr><th scope="row">{prose::HABITS[1 + at]}</th>{tables[chosen.get()][at].map(cell)}</tr> }
    };
    let is_whole = move || tables[chosen.get()].as_flattened().iter().all(Option::is_some);
    let mut erased = saved_match.replay();
    erased.opponent_moves.truncate(1);
    erased.edits = [(0, None), (1, None)].into();
    view! {
        {passage(prose::MEMORY, &[("trials", TRIALS.to_string())])}
        <div class="halves">
            <Chart title=prose::MEMORY_CHART[0] unit=prose::MEMORY_CHART[1] plot=trials.plot(3, Report::expected) />
            <div>
                <div class="controls">
                    <div class="switch" role="group" aria-label=prose::STAND_INS[0]>{[0, 1].map(player)}</div>
                </div>
                <table class="scores">
                    <thead><tr><th>{prose::HABITS[0]}</th><th>"J"</th><th>"Q"</th><th>"K"</th></tr></thead>
                    <tbody>{move || [0, 1].map(row)}</tbody>
                </table>
                <p class="hint" hidden=is_whole>{prose::NOT_SEEN_HINT}</p>
                {trials.meter()}
                {job.failure()}
                <p class="moral" role="status">{finding}</p>
                <p class="hint">{prose::LUCK_REMOVED} " " <a href=saved_match.playback.agent().link(&erased)>{prose::ERASED_LINK}</a></p>
            </div>
        </div>
    }
    .into_any()
}
