//! Writes a study's findings as Markdown, SVG, CSV and JSON files.

use std::path::Path;

use crate::internal::{self, bad_input};
use anyhow::Result;
use mage_report::{Findings, Interval, Table};

/// Refuses a folder whose `results.json` is not a study's, since the report would overwrite it.
pub fn check_folder(folder: &Path) -> Result<()> {
    match std::fs::read(folder.join("results.json"))
        .map(|it| serde_json::from_slice::<Findings>(&it))
    {
        Ok(Err(_)) => Err(bad_input(format!(
            "{} has a results.json that is not a study's; choose another --report",
            folder.display()
        ))),
        _ => Ok(()),
    }
}

pub fn write(findings: &Findings, folder: &Path) -> Result<()> {
    let write = |name: &str, text: &str| internal::write(&folder.join(name), text.as_bytes());
    for table in &findings.tables {
        let Table { name, title, .. } = table;
        write(&format!("{name}.md"), &markdown(table))?;
        write(
            &format!("{name}_episodes.svg"),
            &table.by_episode().document(&format!("{title}: score by episode")),
        )?;
        write(
            &format!("{name}_learning.svg"),
            &table.learning().document(&format!("{title}: reward in training")),
        )?;
    }
    internal::write(&folder.join("results.csv"), &to_csv(findings)?)?;
    write("results.json", &(serde_json::to_string(findings)? + "\n"))
}

fn markdown(table: &Table) -> String {
    let escape = |text: &str| -> String {
        let letter = |c| match c {
            '\\' | '|' | '<' | '[' | '*' | '`' | '_' | '&' => format!("\\{c}"),
            _ if char::is_control(c) => " ".into(),
            _ => c.to_string(),
        };
        text.chars().map(letter).collect()
    };
    let line = |first: &str, rest: Vec<String>| format!("| {first} | {} |\n", rest.join(" | "));
    let mut text = line("", table.columns.iter().map(|column| escape(&column.heading())).collect());
    text += &line("---", vec!["--:".into(); table.columns.len()]);
    text.extend(table.rows.iter().map(|row| line(&escape(&row.variant), table.cells(row))));
    text.extend(table.verdict.lines().map(|line| format!("\n{}\n", escape(line))));
    text
}

/// A record for each cell of each table. `low` and `high` are the ends of the cell's 95% interval.
fn to_csv(findings: &Findings) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["table", "variant", "test", "measure", "seeds", "mean", "low", "high"])?;
    for table in &findings.tables {
        for row in &table.rows {
            for (column, cell) in table.columns.iter().zip(&row.cells) {
                let Some(Interval { mean, reach, values }) = cell else { continue };
                let end = |side: f64| {
                    reach.map_or(String::new(), |reach| format!("{:.5}", mean + side * reach))
                };
                writer.write_record([
                    spreadsheet_text(&table.name),
                    spreadsheet_text(&row.variant),
                    spreadsheet_text(&column.test),
                    column.measure.to_string(),
                    values.len().to_string(),
                    format!("{mean:.5}"),
                    end(-1.0),
                    end(1.0),
                ])?;
            }
        }
    }
    Ok(writer.into_inner()?)
}

/// Puts an apostrophe before a name that a spreadsheet would run as a formula.
fn spreadsheet_text(name: &str) -> String {
    let is_formula = name.starts_with(['=', '+', '-', '@', '\t', '\r']);
    if is_formula { format!("'{name}") } else { name.to_owned() }
}

#[test]
fn the_csv_of_a_committed_study_is_written_again_byte_for_byte() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../public/results/kuhn");
    let read = |name: &str| std::fs::read(folder.join(name)).unwrap();
    let findings = serde_json::from_slice(&read("results.json")).unwrap();
    assert!(to_csv(&findings).unwrap() == read("results.csv"));
}
