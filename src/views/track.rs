//! The episodes of a meta-episode in a row, with the agent's scores.

use leptos::prelude::*;
use mage_report::signed;

use super::tone;
use crate::run::Run;

#[component]
pub fn Track(run: Run) -> impl IntoView {
    let episode = move |episode: usize| {
        let counts = episode + 1 == run.rules.episodes && !run.is_retry();
        let reward = Memo::new(move |_| run.reward(episode));
        let remark = move || match reward.get() {
            _ if counts => "this one counts",
            _ if !run.is_retry() => "practice",
            Some(_) if run.is_won(episode) => "solved",
            Some(_) => "not solved",
            None if (0..episode).any(|earlier| run.is_won(earlier)) => "not needed",
            None if run.shown.get().episode == episode => "now",
            None => "if needed",
        };
        let score = move |reward: f64| match (run.is_retry(), run.is_won(episode)) {
            (true, true) => ("solved", "✓".to_owned()),
            (true, false) => {
                ("unsolved", if reward > 0.0 { format!("{reward:.1}") } else { "✗".into() })
            }
            (false, _) => (tone(reward), signed(reward, if reward.fract() == 0.0 { 0 } else { 2 })),
        };
        view! {
            <li class:counts=counts aria-current=move || (run.shown.get().episode == episode).then_some("step")>
                <span>{format!("Episode {}", episode + 1)}</span>
                <small>{remark}</small>
                <b class=move || reward.get().map(|reward| score(reward).0)>
                    {move || reward.get().map(|reward| score(reward).1)}
                </b>
            </li>
        }
    };
    view! {
        <ol class="track" aria-label=if run.is_retry() { "The episodes" } else { "The agent’s score by episode" }>
            {(0..run.rules.episodes).map(episode).collect_view()}
        </ol>
    }
    .into_any()
}
