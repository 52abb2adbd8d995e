//! `cargo xtask results`: rewrites the tables of `docs/results.md` from runs of `mage eval` and from
//! the studies' committed reports.

use std::{collections::BTreeMap, path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    curve, native,
    tools::{self, Tools},
};

const DOCUMENT: &str = "docs/results.md";
/// The web page reads each game's untrained control from this file. The control comes from the game's
/// first row that has `--control` and no `--model`.
const CONTROLS: &str = "public/results/controls.json";
/// The line that ends a generated table. Such a table starts with `<!-- eval FLAGS -->`,
/// `<!-- pass FLAGS -->`, `<!-- pair FLAGS -->` or `<!-- study NAME/TABLE -->`.
const END: &str = "<!-- end -->";
const HEAD: &str = "\
| what | flags | episode 1 | episode 2 | episode 3 | regret | won | lost | Pass@3 | floor | ceiling | true notes | moves planned | plans kept |
| --- | --- | --: | --: | --: | --: | --: | --: | --: | --: | --: | --: | --: | --: |";
const PASS_HEAD: &str = "\
| what | flags | Pass@1 | Pass@3 | best possible | true notes |
| --- | --- | --: | --: | --: | --: |";
const PAIR_HEAD: &str = "\
| what | flags | episode 1 | its regret | episode 2 | its regret | exploitability |
| --- | --- | --: | --: | --: | --: | --: |";

/// Makes a row's cells from the report of `mage eval`.
type Cells = fn(&Value) -> Vec<String>;
/// Each kind of measured table: its opening marker, its heading and its cells.
const KINDS: [(&str, &str, Cells); 3] = [
    ("<!-- eval ", HEAD, scores),
    ("<!-- pass ", PASS_HEAD, passes),
    ("<!-- pair ", PAIR_HEAD, pairs),
];

/// Runs `mage eval` with the flags of each row in the document, and replaces the row's figures. If
/// `games` is not empty, only the tables whose flags contain one of its words are measured.
pub fn run(games: &[&str]) -> Result<()> {
    let (tools, path) = (Tools::installed()?, tools::root().join(DOCUMENT));
    let mage = native::mage_without_gpu(&tools)?;
    let (mut lines, mut common) = (Vec::new(), None);
    curve::draw("models/smollm2-kuhn")?;
    let page = std::fs::read_to_string(&path).context(DOCUMENT)?;
    let mut controls = BTreeMap::new();
    for line in page.lines() {
        let opening = KINDS.into_iter().find_map(|(start, head, cells)| {
            Some((line.strip_prefix(start)?.strip_suffix("-->")?, head, cells))
        });
        let is_wanted =
            |flags: &str| games.is_empty() || flags.split(' ').any(|word| games.contains(&word));
        if let Some((flags, head, cells)) = opening.filter(|(flags, ..)| is_wanted(flags)) {
            common = Some((flags, cells));
            lines.extend([line, "", head].map(str::to_owned));
        } else if let Some(table) =
            line.strip_prefix("<!-- study ").and_then(|rest| rest.strip_suffix(" -->"))
        {
            let file = format!("public/results/{table}.md");
            let text = std::fs::read_to_string(tools::root().join(&file)).context(file)?;
            // A study's rows have no flags, so the loop drops all the old rows up to the end marker.
            common = Some(("", scores));
            lines.extend([line, "", text.trim_end()].map(str::to_owned));
        } else if line == END && common.take().is_some() {
            lines.extend(["", line].map(str::to_owned));
        } else if let Some((common, figures)) = common {
            let mut cells = line.split('|').skip(1).map(str::trim);
            if let (Some(what), Some(flags)) =
                (cells.next(), cells.next().filter(|cell| cell.starts_with('`')))
            {
                let report = measure(&mage, &format!("{common} {}", flags.trim_matches('`')))?;
                if flags.contains("--control") && !flags.contains("--model") {
                    let control =
                        json!({ "temperature": report["temperature"], "plan": report["plan"] });
                    let game = report["game"].as_str().unwrap_or_default();
                    controls.entry(game.to_owned()).or_insert(control);
                }
                lines.push(format!("| {what} | {flags} | {} |", figures(&report).join(" | ")));
            }
        } else {
            lines.push(line.to_owned());
        }
    }
    ensure!(common.is_none(), "{DOCUMENT}: a table has no {END}");
    update_controls(controls)?;
    std::fs::write(&path, lines.join("\n") + "\n").context(DOCUMENT)
}

fn update_controls(measured: BTreeMap<String, Value>) -> Result<()> {
    let path = tools::root().join(CONTROLS);
    let mut controls: BTreeMap<String, Value> =
        serde_json::from_slice(&std::fs::read(&path).context(CONTROLS)?).context(CONTROLS)?;
    controls.extend(measured);
    std::fs::write(&path, serde_json::to_string_pretty(&controls)? + "\n").context(CONTROLS)
}

fn measure(mage: &Path, flags: &str) -> Result<Value> {
    eprintln!("mage eval {flags}");
    let mut command = Command::new(mage);
    tools::json(
        command.args(["eval", "--json"]).args(flags.split_whitespace()).current_dir(tools::root()),
    )
}

fn percent(value: &Value) -> String {
    value.as_f64().map_or(String::new(), |x| format!("{:.1}%", 100.0 * x))
}

/// The cells under [`PASS_HEAD`], for games that are judged by Pass@k.
fn passes(report: &Value) -> Vec<String> {
    let with_error = |value: &Value| {
        let [share, trials] = [value, &report["trials"]].map(|x| x.as_f64().unwrap_or(f64::NAN));
        format!(
            "{} ± {:.1}",
            percent(value),
            100.0 * (share * (1.0 - share) / (trials - 1.0)).sqrt()
        )
    };
    let notes = &report["reflections"];
    vec![
        with_error(&report["episodes"][0]["win_rate"]),
        with_error(&report["pass_at_k"]),
        percent(&report["ceiling"]),
        if notes["count"] == 0 { String::new() } else { percent(&notes["true"]) },
    ]
}

fn number(value: &Value) -> String {
    value.as_f64().map_or(String::new(), |x| format!("{x:.3}").replace('-', "−"))
}

fn estimate(value: &Value) -> String {
    match value.is_null() {
        true => String::new(),
        false => format!("{} ± {}", number(&value["mean"]), number(&value["stderr"])),
    }
}

/// The cells under [`PAIR_HEAD`], for meta-episodes of two episodes.
fn pairs(report: &Value) -> Vec<String> {
    let [first, second] = [0, 1].map(|episode| &report["episodes"][episode]);
    [first, &first["regret"], second, &second["regret"], &report["exploitability"]]
        .map(estimate)
        .into()
}

/// The cells under [`HEAD`], for games that are judged by the final episode's score.
fn scores(report: &Value) -> Vec<String> {
    let (episodes, notes) = (&report["episodes"], &report["reflections"]);
    let scores = [&episodes[0], &episodes[1], &episodes[2], &episodes[2]["regret"]].map(estimate);
    let rates =
        [&episodes[2]["win_rate"], &episodes[2]["loss_rate"], &report["pass_at_k"]].map(percent);
    let bounds = ["floor", "ceiling"].map(|key| number(&report[key]));
    let truth =
        [("true", "count"), ("plan_coverage", "plan_coverage"), ("plan_kept", "plan_coverage")]
            .map(
                |(key, among)| {
                    if notes[among] == 0.0 { String::new() } else { percent(&notes[key]) }
                },
            );
    [&scores[..], &rates, &bounds, &truth].concat()
}
