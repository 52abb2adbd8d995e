//! The differential reward, on the visitor's own game.

use leptos::prelude::*;
use mage_core::{EpisodeRecord, credit::Credit};
use mage_report::signed;

use super::{passage, prose, say};
use crate::{run::Run, views::tone};

/// In chips per hand. Real games seldom pay more.
const REACH: f64 = 1.5;

pub fn chapter(run: Run) -> AnyView {
    let scores = [0, 1, 2].map(|episode| RwSignal::new(run.reward(episode).unwrap_or(0.0)));
    let pay = Memo::new(move |_| {
        let episodes = scores.map(|score| EpisodeRecord {
            round_rewards: vec![score.get()],
            ..EpisodeRecord::default()
        });
        Credit::default().rewards(&episodes)
    });
    let row = move |episode: usize| {
        let (score, label) =
            (scores[episode], format!("{} {}", prose::REWARD_COLUMNS[0], episode + 1));
        view! {
            <tr>
                <th scope="row">{episode + 1}</th>
                <td>
                    <div class="slider">
                        <input
                            type="range" min="-2" max="2" step="any" aria-label=label prop:value=score
                            aria-valuetext=move || signed(score.get(), 2)
                            on:input=move |event| score.set(event_target_value(&event).parse().unwrap_or(0.0))
                        />
                        <b>{move || signed(score.get(), 2)}</b>
                    </div>
                </td>
                <td>{bar(Signal::derive(move || pay.read()[episode]), REACH)}</td>
            </tr>
        }
    };
    view! {
        {passage(prose::REWARD, &[])}
        <div class="halves">
            <div class="card-panel">
                <table class="scores pay">
                    <thead><tr>{prose::REWARD_COLUMNS.map(|name| view! { <th>{name}</th> })}</tr></thead>
                    <tbody>{[0, 1, 2].map(row)}</tbody>
                    <tfoot><tr><th scope="row" colspan="2">{prose::REWARD_TOTAL}</th><td>{bar(Signal::derive(move || pay.read().iter().sum()), REACH)}</td></tr></tfoot>
                </table>
            </div>
            <div>
                <p class="moral">{say(prose::REWARD_MORAL, &[])}</p>
                <p class="hint">{prose::REWARD_CAVEAT} " " <a href="#kuhn/results">{prose::STUDY_LINK}</a></p>
            </div>
        </div>
    }
    .into_any()
}

/// A figure, and a bar that goes left or right from the middle, to the edge at `reach`.
pub fn bar(value: Signal<f64>, reach: f64) -> AnyView {
    let share = move || (50.0 * value.get() / reach).clamp(-50.0, 50.0);
    view! {
        <span class=move || format!("signed {}", tone(value.get()))>
            <b>{move || signed(value.get(), 2)}</b>
            <span><i style:left=move || format!("{:.1}%", 50.0 + share().min(0.0)) style:width=move || format!("{:.1}%", share().abs()) /></span>
        </span>
    }
    .into_any()
}
