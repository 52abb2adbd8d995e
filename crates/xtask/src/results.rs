//! `cargo xtask results`: rewrites the tables of `docs/results.md` from runs of `mage eval` and from
//! the studies' committed reports.
//!
//! A generated table lies between a marker and `<!-- end -->`.
//!
//! | marker | table |
//! | --- | --- |
//! | `<!-- eval FLAGS -->` | a run of `mage eval` for each row, with these flags and the row's; each column names a measure |
//! | `<!-- worlds FLAGS -->` | the same for each cell, whose column names the game and whose row names the measure |
//! | `<!-- controls FLAGS -->` | the same, but a column names the agent or one of its [`CONDITIONS`] |
//! | `<!-- study NAME/TABLE -->` | a study's table with its verdicts |
//! | `<!-- figures NAME/TABLE -->` | a study's table alone |

use std::{collections::BTreeMap, path::Path, process::Command};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::{
    native,
    tools::{self, Tools},
};

const DOCUMENT: &str = "docs/results.md";
/// The web page reads each game's untrained control from this file. The control comes from the game's
/// first row that has `--control` and no `--model`, or from [`BENCHMARKS`].
const CONTROLS: &str = "public/results/controls.json";
/// The games whose results are in other documents, each with the settings that the page plays it with.
const BENCHMARKS: [(&str, &str); 3] =
    [("leduc", "--opponent pool"), ("rps", "--hands 20"), ("alfworld", "--opponent sample")];
/// The line that ends a generated table.
const END: &str = "<!-- end -->";

/// The headings of a `controls` table's columns, and their flags.
const CONDITIONS: [(&str, &str); 4] = [
    ("agent", ""),
    ("notes blanked", "--intervene blank"),
    ("notes swapped", "--intervene swap"),
    ("untrained control", "--control"),
];

/// Gives the report of `mage eval` with these flags, or `None` if the old figures are to stay.
type Evaluate<'a> = dyn FnMut(&str) -> Result<Option<Value>> + 'a;

/// Runs `mage eval` with the flags of each row in the document, and replaces the row's figures. If
/// `games` is not empty, only the runs whose flags contain one of its words are repeated.
pub fn run(games: &[&str]) -> Result<()> {
    let (tools, path) = (Tools::installed()?, tools::root().join(DOCUMENT));
    let mage = native::mage_without_gpu(&tools)?;
    let page = std::fs::read_to_string(&path).context(DOCUMENT)?;
    let mut reports = BTreeMap::<String, Value>::new();
    let page = rewrite(&page, &mut |flags| {
        if !games.is_empty() && !flags.split(' ').any(|word| games.contains(&word)) {
            return Ok(None);
        }
        if !reports.contains_key(flags) {
            reports.insert(flags.to_owned(), measure(&mage, flags)?);
        }
        Ok(Some(reports[flags].clone()))
    })?;
    let mut controls = page_controls(&page, &reports)?;
    for (game, flags) in BENCHMARKS {
        if games.is_empty() || games.contains(&game) {
            let report = measure(&mage, &format!("--game {game} {flags} --control --trials 2"))?;
            controls.insert(game.to_owned(), control_of(&report));
        }
    }
    update_controls(controls)?;
    std::fs::write(&path, page).context(DOCUMENT)
}

/// The entries of [`CONTROLS`] that `reports` renew. A game whose first control was not measured again
/// has none, since its later controls were chosen for other opponents or tasks.
fn page_controls(page: &str, reports: &BTreeMap<String, Value>) -> Result<BTreeMap<String, Value>> {
    let mut first = BTreeMap::new();
    rewrite(page, &mut |flags| {
        if flags.contains("--control") && !flags.contains("--model") {
            let game = flags.split(' ').skip_while(|word| *word != "--game").nth(1);
            let game = game.context("a control's flags name no game")?;
            first.entry(game.to_owned()).or_insert(reports.get(flags));
        }
        Ok(None)
    })?;
    Ok(first.into_iter().filter_map(|(game, report)| Some((game, control_of(report?)))).collect())
}

/// Returns the document with each generated table made anew.
fn rewrite(page: &str, evaluate: &mut Evaluate<'_>) -> Result<String> {
    let (mut new, mut rest) = (String::new(), page);
    while let Some((prose, marked)) = rest.split_once("<!-- ") {
        let unclosed = || format!("{DOCUMENT}: a table has no {END}");
        let (marker, marked) = marked.split_once(" -->").with_context(unclosed)?;
        let (old, after) = marked.split_once(END).with_context(unclosed)?;
        ensure!(!old.contains("<!-- "), unclosed());
        let table = match marker.split_once(' ') {
            Some(("eval", flags)) => by_row(flags, old, evaluate),
            Some(("worlds", flags)) => by_cell(flags, old, evaluate, in_world),
            Some(("controls", flags)) => by_cell(flags, old, evaluate, under_condition),
            Some(("study", table)) => study_table(table),
            Some(("figures", table)) => {
                study_table(table).map(|it| format_table(&parse_table(&it)))
            }
            _ => bail!("{DOCUMENT}: unknown marker {marker:?}"),
        };
        let table = table.with_context(|| format!("{DOCUMENT}: {marker}"))?;
        new += &format!("{prose}<!-- {marker} -->\n\n{}\n\n{END}", table.trim_end());
        rest = after;
    }
    Ok(new + rest)
}

/// The cells of each line of a Markdown table, from its heading on.
fn parse_table(text: &str) -> Vec<Vec<String>> {
    let rows = text.lines().filter_map(|line| line.strip_prefix('|')?.strip_suffix('|'));
    rows.map(|row| row.split('|').map(|cell| cell.trim().to_owned()).collect()).collect()
}

fn format_table(rows: &[Vec<String>]) -> String {
    rows.iter().map(|row| format!("| {} |\n", row.join(" | "))).collect()
}

/// Fills a table whose columns are a label, flags, and then one for each measure.
fn by_row(common: &str, old: &str, evaluate: &mut Evaluate<'_>) -> Result<String> {
    let mut rows = parse_table(old);
    let head = rows.first().context("the table has no heading")?.clone();
    for row in rows.iter_mut().skip(2) {
        row.resize(head.len(), String::new());
        if let Some(report) = evaluate(&format!("{common} {}", row[1].trim_matches('`')))? {
            for (cell, measure) in row.iter_mut().zip(&head).skip(2) {
                *cell = measure_of(&report, measure)?;
            }
        }
    }
    Ok(format_table(&rows))
}

/// Fills a table whose columns are a label, flags, a measure, and then figures. `in_column` gives a
/// cell's flags from its column's heading and its row's flags.
fn by_cell(
    common: &str,
    old: &str,
    evaluate: &mut Evaluate<'_>,
    in_column: fn(&str, &str) -> Result<String>,
) -> Result<String> {
    let mut rows = parse_table(old);
    let head = rows.first().context("the table has no heading")?.clone();
    for row in rows.iter_mut().skip(2) {
        row.resize(head.len(), String::new());
        let flags = format!("{common} {}", row[1].trim_matches('`'));
        for (column, heading) in head.iter().enumerate().skip(3) {
            if let Some(report) = evaluate(&in_column(heading, &flags)?)? {
                row[column] = measure_of(&report, &row[2])?;
            }
        }
    }
    Ok(format_table(&rows))
}

/// `WORLD` in the flags stands for the world's name.
fn in_world(heading: &str, flags: &str) -> Result<String> {
    let world = heading.to_lowercase();
    Ok(format!("--game {world} {}", flags.replace("WORLD", &world)))
}

fn under_condition(heading: &str, flags: &str) -> Result<String> {
    let condition = CONDITIONS.iter().find(|(name, _)| *name == heading);
    let (_, more) = condition.with_context(|| format!("unknown column {heading:?}"))?;
    Ok(format!("{flags} {more}"))
}

fn study_table(table: &str) -> Result<String> {
    let file = format!("public/results/{table}.md");
    std::fs::read_to_string(tools::root().join(&file)).context(file)
}

fn control_of(report: &Value) -> Value {
    json!({ "temperature": report["temperature"], "plan": report["plan"] })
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

/// The share of notes that are true, or nothing if the player wrote none.
fn true_notes(report: &Value) -> String {
    let notes = &report["reflections"];
    if notes["count"] == 0 { String::new() } else { percent(&notes["true"]) }
}

/// A share of the report's trials, with its standard error.
fn share(report: &Value, value: &Value) -> String {
    let [share, trials] = [value, &report["trials"]].map(|x| x.as_f64().unwrap_or(f64::NAN));
    format!("{} ± {:.1}", percent(value), 100.0 * (share * (1.0 - share) / (trials - 1.0)).sqrt())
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

/// One measure of a report. It describes the last episode unless it names another.
fn measure_of(report: &Value, measure: &str) -> Result<String> {
    let (episodes, notes) = (&report["episodes"], &report["reflections"]);
    let last = episodes.as_array().and_then(|all| all.last()).context("no episode was played")?;
    Ok(match measure {
        "episode 1" => estimate(&episodes[0]),
        "episode 2" => estimate(&episodes[1]),
        "episode 3" => estimate(&episodes[2]),
        "regret" => estimate(&last["regret"]),
        "lost" => percent(&last["loss_rate"]),
        "Pass@1" => share(report, &episodes[0]["win_rate"]),
        "Pass@3" => share(report, &report["pass_at_k"]),
        "best Pass@3" => percent(&report["ceiling"]),
        "floor" | "ceiling" => number(&report[measure]),
        "true notes" => true_notes(report),
        "moves planned" | "plans kept" if notes["plan_coverage"] == 0.0 => String::new(),
        "moves planned" => percent(&notes["plan_coverage"]),
        "plans kept" => percent(&notes["plan_kept"]),
        _ => bail!("unknown measure {measure:?}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_document_s_study_tables_are_those_of_the_committed_reports() {
        let page = std::fs::read_to_string(tools::root().join(DOCUMENT)).unwrap();
        assert_eq!(rewrite(&page, &mut |_| Ok(None)).unwrap(), page);
    }

    #[test]
    fn the_document_names_only_known_measures() {
        let page = std::fs::read_to_string(tools::root().join(DOCUMENT)).unwrap();
        let report = json!({ "episodes": [{ "mean": -0.25, "stderr": 0.5 }] });
        let new = rewrite(&page, &mut |_| Ok(Some(report.clone()))).unwrap();
        assert!(new.contains("| `--opponent pool` | −0.250 ± 0.500 |"));
    }

    #[test]
    fn each_control_is_measured_with_its_own_flag() {
        let page = |cells: &str| {
            format!(
                "<!-- controls --game kuhn -->\n\n\
                 | what | flags | measure | untrained control | notes swapped |\n\
                 | --- | --- | --- | --: | --: |\n\
                 | row | `--seed 1` | floor | {cells} |\n\n{END}\n"
            )
        };
        let new = rewrite(&page("old | old"), &mut |flags| {
            let known = ["--game kuhn --seed 1 --control", "--game kuhn --seed 1 --intervene swap"];
            let place = known.iter().position(|it| *it == flags);
            Ok(Some(json!({ "episodes": [{}], "floor": place })))
        });
        assert_eq!(new.unwrap(), page("0.000 | 1.000"));
    }

    #[test]
    fn only_a_game_s_first_control_reaches_the_web_page() {
        let page = format!(
            "<!-- worlds --control -->\n\n\
             | what | flags | measure | Shop | Tools |\n\
             | --- | --- | --- | --: | --: |\n\
             | first | `--split test` | Pass@3 |\n\
             | later | `--split ood` | Pass@3 |\n\n{END}\n"
        );
        let report = |plan| json!({ "temperature": 0.5, "plan": plan });
        let reports =
            [("shop", "ood"), ("tools", "test"), ("tools", "ood")].map(|(game, split)| {
                (format!("--game {game} --control --split {split}"), report(split))
            });
        let controls = page_controls(&page, &reports.into()).unwrap();
        assert_eq!(controls, [("tools".to_owned(), report("test"))].into());
    }

    #[test]
    fn measuring_one_world_leaves_the_other_s_figures() {
        let page = |tools: &str| {
            format!(
                "<!-- worlds --trials 101 -->\n\n\
                 | what | flags | measure | Shop | Tools |\n\
                 | --- | --- | --- | --: | --: |\n\
                 | agent | `--model WORLD` | Pass@3 | old | {tools} |\n\n{END}\n"
            )
        };
        let new = rewrite(&page("old"), &mut |flags| {
            let is_tools = flags == "--game tools --trials 101 --model tools";
            Ok(is_tools.then(|| json!({ "episodes": [{}], "pass_at_k": 0.5, "trials": 101 })))
        });
        assert_eq!(new.unwrap(), page("50.0% ± 5.0"));
    }
}
