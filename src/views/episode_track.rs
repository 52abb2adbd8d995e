//! The episodes of a meta-episode in a row, with the agent's scores.

use leptos::prelude::*;
use mage_report::signed;

use crate::{
    format::{percent, reward_class},
    playback::Playback,
};

#[component]
pub fn EpisodeTrack(playback: Playback) -> impl IntoView {
    let unit = mage_games::game(playback.model.game).ok().map(|game| game.unit());
    let episode = move |episode: usize| {
        let counts = episode + 1 == playback.rules.episodes && !playback.is_retry();
        let reward = Memo::new(move |_| playback.reward(episode));
        let remark = move || match reward.get() {
            _ if counts => "this one counts",
            _ if !playback.is_retry() => "practice",
            Some(_) if playback.is_won(episode) => "solved",
            Some(_) => "not solved",
            None if (0..episode).any(|earlier| playback.is_won(earlier)) => "not needed",
            None if playback.shown.get().episode == episode => "now",
            None => "if needed",
        };
        let score = move |reward: f64| match (playback.is_retry(), playback.is_won(episode)) {
            (true, true) => ("solved", "✓".to_owned()),
            (true, false) => ("unsolved", if reward > 0.0 { percent(reward) } else { "✗".into() }),
            (false, _) => (reward_class(reward), signed(reward, 2)),
        };
        view! {
            <li class:counts=counts aria-current=move || (playback.shown.get().episode == episode).then_some("step")>
                <span>{format!("Episode {}", episode + 1)}</span>
                <small>{remark}</small>
                <b data-unit=unit class=move || reward.get().map(|reward| score(reward).0)>
                    {move || reward.get().map(|reward| score(reward).1)}
                </b>
            </li>
        }
    };
    view! {
        <ol class="track" aria-label=if playback.is_retry() { "The episodes" } else { "The agent’s score by episode" }>
            {(0..playback.rules.episodes).map(episode).collect_view()}
        </ol>
    }
    .into_any()
}
