//! `cargo xtask results`: the tables of `docs/results.md`, from runs of `mage eval` and from the
//! studies' committed reports.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::tools::{self, Tools};

const PAGE: &str = "docs/results.md";
/// A table lies between a line `<!-- eval FLAGS -->` or `<!-- study NAME/TABLE -->` and this one.
const END: &str = "<!-- end -->";
const HEAD: &str = "\
| what | flags | episode 1 | episode 2 | episode 3 | regret | won | lost | Pass@3 | floor | ceiling | notes: well formed | true |
| --- | --- | --: | --: | --: | --: | --: | --: | --: | --: | --: | --: | --: |";

/// The page says what to measure: each row's flags are run again, and its figures replaced.
pub fn run() -> Result<()> {
    let (tools, path) = (Tools::installed()?, tools::root().join(PAGE));
    let (mut lines, mut common) = (Vec::new(), None);
    let page = std::fs::read_to_string(&path).context(PAGE)?;
    for line in page.lines() {
        if let Some(flags) =
            line.strip_prefix("<!-- eval ").and_then(|rest| rest.strip_suffix("-->"))
        {
            common = Some(flags);
            lines.extend([line, "", HEAD].map(str::to_owned));
        } else if let Some(table) =
            line.strip_prefix("<!-- study ").and_then(|rest| rest.strip_suffix(" -->"))
        {
            let file = format!("public/results/{table}.md");
            let text = std::fs::read_to_string(tools::root().join(&file)).context(file)?;
            // None of its rows has flags, so the old ones are all dropped.
            common = Some("");
            lines.extend([line, "", text.trim_end()].map(str::to_owned));
        } else if line == END {
            common = None;
            lines.extend(["", line].map(str::to_owned));
        } else if let Some(common) = common {
            let mut cells = line.split('|').skip(1).map(str::trim);
            if let (Some(what), Some(flags)) =
                (cells.next(), cells.next().filter(|cell| cell.starts_with('`')))
            {
                let figures = measure(&tools, &format!("{common} {}", flags.trim_matches('`')))?;
                lines.push(format!("| {what} | {flags} | {} |", figures.join(" | ")));
            }
        } else {
            lines.push(line.to_owned());
        }
    }
    ensure!(common.is_none(), "{PAGE}: a table has no {END}");
    std::fs::write(&path, lines.join("\n") + "\n").context(PAGE)
}

fn measure(tools: &Tools, flags: &str) -> Result<Vec<String>> {
    eprintln!("mage eval {flags}");
    let report =
        tools::json(&mut tools.command(&format!("cargo --quiet mage eval --json {flags}")))?;

    let number = |value: &Value| {
        value.as_f64().map_or(String::new(), |x| format!("{x:.3}").replace('-', "−"))
    };
    let percent =
        |value: &Value| value.as_f64().map_or(String::new(), |x| format!("{:.1}%", 100.0 * x));
    let estimate = |value: &Value| match value.is_null() {
        true => String::new(),
        false => format!("{} ± {}", number(&value["mean"]), number(&value["stderr"])),
    };
    let (episodes, notes) = (&report["episodes"], &report["reflections"]);
    let scores = [&episodes[0], &episodes[1], &episodes[2], &episodes[2]["regret"]].map(estimate);
    let rates =
        [&episodes[2]["win_rate"], &episodes[2]["loss_rate"], &report["pass_at_k"]].map(percent);
    let bounds = ["floor", "ceiling"].map(|key| number(&report[key]));
    let truth = ["well_formed", "true"]
        .map(|key| if notes["count"] == 0 { String::new() } else { percent(&notes[key]) });
    Ok([&scores[..], &rates, &bounds, &truth].concat())
}
