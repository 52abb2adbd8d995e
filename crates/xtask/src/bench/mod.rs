//! `cargo xtask bench`: times this project and its peers on the same work.

mod pocket;
mod pocket_tables;
mod rows;
mod sides;
mod smollm2;

use anyhow::{Context, Result};

use self::{sides::Sides, smollm2::Part};
use crate::{
    native, ship,
    tools::{self, Tools},
};

const DOCUMENT: &str = "docs/performance.md";

/// The benchmarks that were asked for.
#[derive(Debug, PartialEq)]
pub struct Selection {
    has_pocket: bool,
    smollm2: Vec<Part>,
    threads: usize,
}

impl Selection {
    /// Reads the words after `bench`. No names select every benchmark.
    pub fn parse(words: &[&str]) -> Result<Self, String> {
        let mut selection = Self { has_pocket: false, smollm2: Vec::new(), threads: 1 };
        let mut words = words.iter().copied();
        while let Some(word) = words.next() {
            match (word, Part::ALL.iter().find(|(name, _)| *name == word)) {
                (_, Some(&(_, part))) => selection.smollm2.push(part),
                ("smollm2", _) => selection.smollm2.extend(Part::ALL.map(|(_, part)| part)),
                ("pocket", _) => selection.has_pocket = true,
                ("--threads", _) => {
                    let count = words.next().and_then(|it| it.parse().ok()).filter(|&it| it > 0);
                    selection.threads = count.ok_or("--threads takes a number above 0")?;
                }
                _ => return Err(format!("unknown benchmark {word:?}")),
            }
        }
        if !selection.has_pocket && selection.smollm2.is_empty() {
            (selection.has_pocket, selection.smollm2) = (true, Part::ALL.map(|it| it.1).into());
        }
        let is_threaded = |part: &Part| matches!(part, Part::Rollouts | Part::Lora | Part::Int8);
        if selection.threads > 1
            && (selection.has_pocket || !selection.smollm2.iter().all(is_threaded))
        {
            return Err("--threads applies only to rollouts, lora and int8".into());
        }
        Ok(selection)
    }
}

/// Runs the benchmarks, and prints their figures. On one thread, it also rewrites them in
/// `docs/performance.md`.
pub fn run(Selection { has_pocket, smollm2, threads }: Selection) -> Result<()> {
    let has_browser = has_pocket || smollm2.contains(&Part::Chromium);
    let mut tools = if has_browser { Tools::for_page()? } else { Tools::installed()? };
    if has_browser {
        tools.add_browser()?;
        let npm = "npm ci --ignore-scripts --no-audit --no-fund";
        tools::run(tools.command(npm).current_dir(tools::root().join("bench")))?;
        match std::env::var_os("MAGE_SITE") {
            Some(site) => ship::copy(site.as_ref(), &tools::root().join("dist"))?,
            None => ship::dist(&tools)?,
        }
    }
    let mage = match std::env::var_os("MAGE") {
        Some(path) => std::path::absolute(path)?,
        None if smollm2.contains(&Part::ReadBack) => native::mage(&tools)?,
        None => native::mage_without_gpu(&tools)?,
    };
    let sides = Sides::new(tools, mage, threads)?;
    if has_pocket {
        let tables = pocket::tables(&sides)?;
        println!("{tables}");
        rewrite("<!-- bench -->", |_| tables)?;
    }
    for part in smollm2 {
        let rows = part.rows(&sides)?;
        println!("{}", rows.join("\n"));
        if threads == 1 {
            rewrite("<!-- bench smollm2 -->", |table| rows::merged(table, &rows))?;
        }
    }
    Ok(())
}

/// Changes the text of the document between `marker` and the next end marker.
fn rewrite(marker: &str, change: impl FnOnce(&str) -> String) -> Result<()> {
    let path = tools::root().join(DOCUMENT);
    let page = std::fs::read_to_string(&path).context(DOCUMENT)?;
    let (before, rest) =
        page.split_once(marker).with_context(|| format!("{DOCUMENT} has no {marker} line"))?;
    let (old, after) = rest
        .split_once("<!-- end -->")
        .with_context(|| format!("{DOCUMENT} has no <!-- end --> after {marker}"))?;
    let new = change(old.trim());
    std::fs::write(path, format!("{before}{marker}\n\n{new}\n\n<!-- end -->{after}"))
        .context(DOCUMENT)
}

#[test]
fn benchmarks_are_selected_by_name() {
    let chosen = Selection { has_pocket: false, smollm2: vec![Part::Int8], threads: 2 };
    assert_eq!(Selection::parse(&["int8", "--threads", "2"]), Ok(chosen));
    assert_eq!(Selection::parse(&[]), Selection::parse(&["pocket", "smollm2"]));
    for bad in [&["int4"][..], &["int8", "--threads", "0"], &["chromium", "--threads", "2"]] {
        assert!(Selection::parse(bad).is_err());
    }
}
