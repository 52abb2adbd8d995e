//! Every recorded study of one game, and the paper's figures apart.

use leptos::prelude::*;
use mage_report::{Findings, Row, Table};

use super::{
    claims::verdict,
    guide::{Guide, recoloured},
};
use crate::{
    boards::GameView,
    route::{Route, Tab},
    views::chart::Chart,
};

pub fn studies(game_view: &'static GameView, guide: &Guide, studies: &[Findings]) -> AnyView {
    let heading =
        view! { <h2 class="heading">{format!("Every study of {}", game_view.game.title())}</h2> };
    if studies.is_empty() {
        let evaluate = Route { game_view, tab: Tab::Evaluate }.href();
        return view! {
            {heading}
            <p class="intro">
                "No study has compared the methods in this game. "
                <a href=evaluate>"Evaluate"</a> " measures its agent, live."
            </p>
        }
        .into_any();
    }
    let tables = studies.iter().flat_map(|study| study.tables.iter().map(move |it| (study, it)));
    let sections: Vec<_> = tables.map(|(study, table)| section(guide, study, table)).collect();
    let paper = game_view.paper.iter().map(
        |(measure, figure)| view! { <tr><th scope="row">{*measure}</th><td>{*figure}</td></tr> },
    );
    view! {
        {heading}
        <p class="intro">
            "Each row is a method trained from the same base model for the same small number of episodes, far "
            "fewer than the agent that you play. Scores are in " {game_view.game.unit()} ". "
            {match game_view.game.is_solo() {
                true => "That base model is an earlier one, which a script written for this world taught. \
                         There is one training \
                         seed, so there are no intervals. An episode’s score is over the tasks that \
                         were still unsolved, which are the harder ones.",
                false => "Figures are for the final episode: the mean over training seeds, ± its 95% \
                          interval. \
                          The studies of training aids and of two games start from earlier base models, which \
                          scripts written for these games taught.",
            }}
        </p>
        {sections}
        <aside class="paper" hidden=game_view.paper.is_empty()>
            <h3>"What the paper reports"</h3>
            <p class="hint">
                "These are Qwen3-4B’s, a model some 25,000 times larger, trained on eight GPUs and scored "
                "under the retry protocol on 128 tasks. They cannot be compared with the figures above."
            </p>
            <table class="scores"><tbody>{paper.collect_view()}</tbody></table>
        </aside>
    }
    .into_any()
}

fn section(guide: &Guide, study: &Findings, table: &Table) -> AnyView {
    let headings = table.columns.iter().map(|column| {
        view! { <th title=format!("mage eval {}", column.flags)>{column.test.clone()}<br /><b>{column.measure.name()}</b></th> }
    });
    let row = |row: &Row| {
        let cells = table.cells(row).into_iter().map(|text| view! { <td>{text}</td> });
        view! { <tr><th scope="row">{row.variant.clone()}</th>{cells.collect_view()}</tr> }
    };
    let test = table.columns.first().map(|column| column.test.clone()).unwrap_or_default();
    let rows = table.rows.iter().map(|row| &*row.variant);
    let columns = table.columns.iter().flat_map(|column| [&*column.test, column.measure.name()]);
    let bounds = table.bounds.iter().flat_map(|_| ["floor", "ceiling"]);
    let terms: Vec<_> = rows.chain(columns).chain(bounds).collect();
    view! {
        <article class="finding">
            <h3>{table.title.clone()}</h3>
            {table.verdict.lines().map(verdict).collect_view()}
            <div class="scroll" tabindex="0" role="region" aria-label=table.title.clone()>
                <table class="scores">
                    <thead><tr><td />{headings.collect_view()}</tr></thead>
                    <tbody>{table.rows.iter().map(row).collect_view()}</tbody>
                </table>
            </div>
            {guide.explain(&terms)}
            <div class="charts">
                <Chart title="Score by episode" unit=test plot=Signal::stored(recoloured(table.by_episode())) />
                <Chart title="Reward in training" unit="on its own opponents or tasks" plot=Signal::stored(recoloured(table.learning())) />
            </div>
            <p class="hint">"From " <code>{study.command.clone()}</code></p>
        </article>
    }
    .into_any()
}
