//! The chapter that shows the differential reward of the visitor's own match.

use leptos::prelude::*;
use mage_core::{EpisodeRecord, credit::Credit};
use mage_report::signed;

use super::{
    parts::{bar, passage, styled_text},
    prose,
};
use crate::playback::Playback;

/// The reward that fills a bar, in chips per hand. Real matches seldom pay more.
const REACH: f64 = 1.5;

pub fn chapter(playback: Playback) -> AnyView {
    let scores = [0, 1, 2].map(|episode| RwSignal::new(playback.reward(episode).unwrap_or(0.0)));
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
                <p class="moral">{styled_text(prose::REWARD_MORAL, &[])}</p>
                <p class="hint">{prose::REWARD_CAVEAT} " " <a href="#kuhn/results">{prose::STUDY_LINK}</a></p>
            </div>
        </div>
    }
    .into_any()
}
