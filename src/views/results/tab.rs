//! The Results tab: the paper's claims, the outside benchmarks, and the recorded studies of one game.

use leptos::prelude::*;
use mage_report::Findings;
use serde::de::DeserializeOwned;

use super::{
    claims::{benchmark, claim},
    guide::Guide,
    studies::studies,
};
use crate::{boards::GameView, engine::fetch_small, views::fetched::fetched};

async fn load<T: DeserializeOwned>(path: &str) -> Result<T, String> {
    let url = format!("results/{path}.json");
    let bytes = fetch_small(&url).await;
    let bytes = bytes.map_err(|cause| format!("The results could not be loaded: {cause}."))?;
    serde_json::from_slice(&bytes).map_err(|error| format!("{url} is damaged: {error}."))
}

#[component]
pub fn Results(game_view: &'static GameView) -> impl IntoView {
    let fetch = move || async move {
        let (guide, mut found) = (load::<Guide>("claims").await?, Vec::<Findings>::new());
        for study in [&*guide.study].iter().chain(game_view.studies) {
            found.push(load(&format!("{study}/results")).await?);
        }
        Ok((guide, found))
    };
    fetched(fetch, move |(guide, found): &(Guide, Vec<Findings>)| {
        view! {
            <h2 class="heading">"The paper’s claims, tested here"</h2>
            <p class="intro">
                "These are recorded results, from " <code>{found[0].command.clone()}</code> ". Each method trained the same "
                "tiny model at Kuhn poker, briefly, with five seeds; ± is the 95% interval over those. A claim holds or is "
                "contradicted if the interval of the difference leaves out zero. Otherwise it is not shown, which does not "
                "make it false of the paper’s far larger model."
            </p>
            {guide.claims.iter().map(|it| claim(guide, it, &found[0])).collect_view()}
            <h2 class="heading">"Benchmarks that others made"</h2>
            {guide.benchmarks.iter().map(|it| benchmark(guide, it)).collect_view()}
            {studies(game_view, guide, &found[1..])}
        }
        .into_any()
    })
}
