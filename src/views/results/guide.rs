//! `public/results/claims.json`: the paper's claims, the outside benchmarks, and what each term means.

use leptos::prelude::*;
use mage_report::{Plot, Series};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Guide {
    /// The study in which the claims are tested.
    pub study: String,
    pub claims: Vec<Claim>,
    pub benchmarks: Vec<Benchmark>,
    /// Each term, with its meaning.
    terms: Vec<[String; 2]>,
}

#[derive(Deserialize)]
pub struct Claim {
    pub title: String,
    pub about: String,
    /// The name of the study's table, and how each line of its verdict that bears on the claim begins.
    pub table: String,
    pub verdicts: Vec<String>,
    /// The rows that the chart shows, and its column. With no column it shows every episode's score.
    pub rows: Vec<String>,
    pub column: Option<usize>,
}

#[derive(Deserialize)]
pub struct Benchmark {
    pub title: String,
    pub about: String,
    /// Each player, with its figure as the manual gives it.
    pub rows: Vec<[String; 2]>,
}

/// The methods, each in the place of its colour. Other variants take the colours that are left.
const COLOURS: [&str; 7] = ["mage", "lamer", "gigpo", "grpo", "a-mem", "reflexion", "react"];

impl Guide {
    pub fn meaning(&self, term: &str) -> Option<String> {
        self.terms.iter().find(|[name, _]| name == term).map(|[_, meaning]| meaning.clone())
    }

    /// A list that explains each of these terms once.
    pub fn explain(&self, terms: &[&str]) -> AnyView {
        let is_new = |&(at, term): &(usize, &&str)| !terms[..at].contains(term);
        let entry = |(_, &term): (usize, &&str)| {
            Some(view! { <div><dt>{term.to_owned()}</dt> " " <dd>{self.meaning(term)?}</dd></div> })
        };
        let entries: Vec<_> = terms.iter().enumerate().filter(is_new).filter_map(entry).collect();
        view! { <dl class="terms">{entries}</dl> }.into_any()
    }
}

/// Orders a plot's series so that a method has the same colour in every chart.
pub fn recoloured(mut plot: Plot) -> Plot {
    let (methods, mut others): (Vec<_>, Vec<_>) =
        plot.series.into_iter().partition(|series| COLOURS.contains(&&*series.name));
    others.retain(|series| !series.points.is_empty());
    let mut others = others.into_iter();
    let of_colour = |&name: &&str| {
        let method = methods.iter().find(|series| series.name == name).cloned();
        let other = || (name != COLOURS[0]).then(|| others.next())?;
        method.or_else(other).unwrap_or(Series { name: String::new(), points: Vec::new() })
    };
    plot.series = COLOURS.iter().map(of_colour).collect();
    plot.series.extend(others);
    plot
}
