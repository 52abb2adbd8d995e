//! The episodes of a meta-episode in a row, with the agent's scores.

use leptos::prelude::*;
use mage_report::signed;

use super::tone;
use crate::run::Run;

#[component]
pub fn Track(run: Run) -> impl IntoView {
    let episode = move |episode: usize| {
        let counts = episode + 1 == run.rules.episodes;
        let reward = Memo::new(move |_| run.reward(episode));
        view! {
            <li class:counts=counts aria-current=move || (run.shown.get().episode == episode).then_some("step")>
                <span>{format!("Episode {}", episode + 1)}</span>
                <small>{if counts { "this one counts" } else { "practice" }}</small>
                <b class=move || reward.get().map(tone)>
                    {move || reward.get().map(|reward| signed(reward, if reward.fract() == 0.0 { 0 } else { 2 }))}
                </b>
            </li>
        }
    };
    view! {
        <ol class="track" aria-label="The agent’s score by episode">
            {(0..run.rules.episodes).map(episode).collect_view()}
        </ol>
    }
    .into_any()
}
