//! Each of the paper's claims with its verdict and its chart, and the outside benchmarks.

use leptos::prelude::*;
use mage_report::{Findings, Table};

use super::guide::{Benchmark, Claim, Guide, recoloured};
use crate::{format::percent, views::chart::Chart};

/// The sentences in which a study gives a verdict, each with its class and its label here.
const VERDICTS: [[&str; 3]; 3] = [
    [" It holds.", "verdict won", "Holds"],
    [" It is not shown.", "verdict unshown", "Not shown"],
    [" It is contradicted.", "verdict lost", "Contradicted"],
];

/// One line of a study's verdict. The study computed it from its runs.
pub fn verdict(line: &str) -> AnyView {
    let parts = |&[words, class, label]: &[&'static str; 3]| {
        line.split_once(words).map(|(claim, evidence)| (class, label, claim, evidence))
    };
    let Some((class, label, claim, evidence)) = VERDICTS.iter().find_map(parts) else {
        return view! { <p>{line.to_owned()}</p> }.into_any();
    };
    view! {
        <p class="tested"><b class=class>{label}</b> <span>{claim.to_owned()} <small>{evidence.to_owned()}</small></span></p>
    }
    .into_any()
}

/// A bar for each name and figure. The first is the agent's, and a negative figure has no bar.
fn bars(guide: &Guide, caption: String, rows: &[[String; 2]]) -> AnyView {
    let value = |figure: &str| figure.split([' ', '%']).next().and_then(|it| it.parse().ok());
    let most = rows.iter().filter_map(|[_, figure]| value(figure)).fold(0.0, f64::max);
    let row = |[name, figure]: &[String; 2]| {
        view! {
            <li>
                <span><b>{name.clone()}</b> " " <small>{guide.meaning(name)}</small></span>
                <span>{figure.clone()}</span>
                <i style:width=percent(value(figure).unwrap_or(0.0) / most) />
            </li>
        }
    };
    view! {
        <figure class="chart"><figcaption>{caption}</figcaption><ol class="bars">{rows.iter().map(row).collect_view()}</ol></figure>
    }
    .into_any()
}

/// The claim's chart, and the terms that it leaves unexplained.
fn chart<'a>(guide: &Guide, claim: &'a Claim, table: &'a Table) -> (AnyView, Vec<&'a str>) {
    let Some((at, column)) = claim.column.and_then(|at| Some((at, table.columns.get(at)?))) else {
        let mut plot = table.by_episode();
        plot.series.retain(|series| claim.rows.contains(&series.name));
        let plot = Signal::stored(recoloured(plot));
        let terms = claim.rows.iter().map(String::as_str).chain(["floor", "ceiling"]).collect();
        return (
            view! { <Chart title="Score by episode" unit="chips per hand" plot /> }.into_any(),
            terms,
        );
    };
    let shown = table.rows.iter().filter(|row| claim.rows.contains(&row.variant));
    let rows: Vec<_> =
        shown.map(|row| [row.variant.clone(), table.cells(row).swap_remove(at)]).collect();
    let caption = format!("Regret against {}, in chips per hand. Shorter is better.", column.test);
    (bars(guide, caption, &rows), Vec::new())
}

fn card(title: &str, about: &str, words: Vec<AnyView>, chart: AnyView) -> AnyView {
    view! {
        <article class="claim">
            <h3>{title.to_owned()}</h3>
            <div class="halves"><div><p>{about.to_owned()}</p>{words}</div>{chart}</div>
        </article>
    }
    .into_any()
}

pub fn claim(guide: &Guide, claim: &Claim, study: &Findings) -> Option<AnyView> {
    let table = study.tables.iter().find(|table| table.name == claim.table)?;
    let is_chosen = |line: &&str| claim.verdicts.iter().any(|start| line.starts_with(start));
    let lines: Vec<_> = table.verdict.lines().filter(is_chosen).collect();
    let (chart, mut terms) = chart(guide, claim, table);
    for column in &table.columns {
        if lines.iter().any(|line| line.contains(&column.heading())) {
            terms.extend([&*column.test, column.measure.name()]);
        }
    }
    let words = lines.into_iter().map(verdict).chain([guide.explain(&terms)]);
    Some(card(&claim.title, &claim.about, words.collect(), chart))
}

pub fn benchmark(guide: &Guide, Benchmark { title, about, rows }: &Benchmark) -> AnyView {
    card(
        title,
        about,
        Vec::new(),
        bars(guide, "Longer is better. ± one standard error.".into(), rows),
    )
}
