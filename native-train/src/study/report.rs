//! A study's findings, and the files that hold them.

use std::path::Path;

use anyhow::Result;
use mage_core::Bounds;
use mage_report::{Column, Findings, Interval, Row, Table};

use super::{
    job::{Job, Outcome},
    plan::{self, Study, slug},
};
use crate::files;

fn command(path: &Path) -> String {
    let path = path.display().to_string();
    let is_plain = path.chars().all(|c| c.is_ascii_alphanumeric() || "./_-".contains(c));
    let quoted = if is_plain { path } else { format!("'{}'", path.replace('\'', r"'\''")) };
    format!("mage study {quoted}")
}

pub fn findings(study: &Study, path: &Path, outcomes: &[(&Job, Outcome)]) -> Findings {
    Findings {
        format: Findings::FORMAT,
        title: study.title.clone(),
        command: command(path),
        tables: study.tables.iter().map(|plan| table(study, plan, outcomes)).collect(),
    }
}

fn table(study: &Study, plan: &plan::Table, outcomes: &[(&Job, Outcome)]) -> Table {
    let column = |(name, measure): &(String, _)| {
        let test = study.tests.iter().find(|test| test.name == *name).expect("it was validated");
        Column { test: name.clone(), measure: *measure, flags: test.flags.clone() }
    };
    let columns: Vec<Column> = plan.columns.iter().map(column).collect();
    let first = &columns[0].flags;
    let runs: Vec<_> = plan
        .variants
        .iter()
        .flat_map(|name| outcomes.iter().filter(move |(job, _)| job.family == *name))
        .collect();

    let row = |runs: &[&(&Job, Outcome)]| {
        let over = |value: &dyn Fn(&Outcome) -> Option<f64>| {
            Interval::over(runs.iter().map(|(_, outcome)| value(outcome)))
        };
        Row {
            variant: runs[0].0.variant.clone(),
            seeds: runs.iter().map(|(job, _)| job.seed).collect(),
            cells: columns
                .iter()
                .map(|column| over(&|run| column.measure.of(&run.reports[&column.flags])))
                .collect(),
            by_episode: (0..)
                .map_while(|at| over(&|run| Some(run.reports[first].episodes.get(at)?.mean)))
                .collect(),
            learning: (0..).map_while(|at| over(&|run| run.learning.get(at).copied())).collect(),
        }
    };
    let report = &runs[0].1.reports[first];
    let mut table = Table {
        name: slug(&plan.name),
        title: if plan.title.is_empty() { &plan.name } else { &plan.title }.clone(),
        verdict: String::new(),
        bounds: report.floor.zip(report.ceiling).map(|(floor, ceiling)| Bounds { floor, ceiling }),
        rows: runs.chunk_by(|a, b| a.0.variant == b.0.variant).map(row).collect(),
        columns,
    };
    table.verdict = verdict(plan, &table);
    table
}

/// A line for each claim, and then the author's remark, which no figure is checked against.
fn verdict(plan: &plan::Table, table: &Table) -> String {
    let remark = Some(plan.verdict.trim()).filter(|text| !text.is_empty());
    let remark = remark.map(|text| format!("The author's remark, not computed: {text}"));
    let lines = plan.claims.iter().map(|claim| claim.judge(table)).chain(remark);
    lines.map(|line| line.replace('\n', " ")).collect::<Vec<_>>().join("\n")
}

/// The findings in `folder`, with the study's present claims judged on them.
pub fn rejudged(study: &Study, path: &Path, folder: &Path) -> Result<Findings> {
    let file = folder.join("results.json");
    let bytes = std::fs::read(&file).map_err(|error| files::cannot("read", &file, error))?;
    let findings: Findings =
        serde_json::from_slice(&bytes).map_err(|error| files::cannot("read", &file, error))?;
    let judge = |plan: &plan::Table| {
        let table = findings.tables.iter().find(|table| table.name == slug(&plan.name));
        let missing =
            || format!("it has no table {:?}; run the study without --rejudge", plan.name);
        let table = table.ok_or_else(|| files::cannot("use", &file, missing()))?;
        Ok(Table { verdict: verdict(plan, table), ..table.clone() })
    };
    let tables = study.tables.iter().map(judge).collect::<Result<_>>()?;
    Ok(Findings { title: study.title.clone(), command: command(path), tables, ..findings })
}

/// A report replaces an earlier report, and nothing else.
pub fn check_folder(folder: &Path) -> Result<()> {
    match std::fs::read(folder.join("results.json"))
        .map(|it| serde_json::from_slice::<Findings>(&it))
    {
        Ok(Err(_)) => Err(crate::refuse(format!(
            "{} has a results.json that is not a study's; choose another --report",
            folder.display()
        ))),
        _ => Ok(()),
    }
}

pub fn write(findings: &Findings, folder: &Path) -> Result<()> {
    let write = |name: &str, text: &str| files::write(&folder.join(name), text.as_bytes());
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
    files::write(&folder.join("results.csv"), &csv(findings))?;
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

/// A line for each cell. `low` and `high` are the ends of its interval.
fn csv(findings: &Findings) -> Vec<u8> {
    // A spreadsheet would run a name that begins like a formula.
    let text = |name: &str| {
        format!(
            "{}{name}",
            if name.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" }
        )
    };
    let mut records = vec![
        ["table", "variant", "test", "measure", "seeds", "mean", "low", "high"].map(String::from),
    ];
    for (table, row) in
        findings.tables.iter().flat_map(|table| table.rows.iter().map(move |row| (table, row)))
    {
        for (column, cell) in table.columns.iter().zip(&row.cells) {
            let Some(Interval { mean, reach, values }) = cell else { continue };
            let [low, high] = [-1.0, 1.0].map(|side| {
                reach.map_or(String::new(), |reach| format!("{:.5}", mean + side * reach))
            });
            let [table, variant, test] =
                [&table.name, &row.variant, &column.test].map(|name| text(name));
            records.push([
                table,
                variant,
                test,
                column.measure.to_string(),
                values.len().to_string(),
                format!("{mean:.5}"),
                low,
                high,
            ]);
        }
    }
    // Quoting at most doubles a field, and adds two quotes and a separator.
    let mut bytes = vec![0; records.iter().flatten().map(|field| 2 * field.len() + 3).sum()];
    let (mut writer, mut end) = (csv_core::Writer::new(), 0);
    for (at, field) in records.iter().flat_map(|record| record.iter().enumerate()) {
        end += writer.field(field.as_bytes(), &mut bytes[end..]).2;
        end += if at + 1 < records[0].len() {
            writer.delimiter(&mut bytes[end..])
        } else {
            writer.terminator(&mut bytes[end..])
        }
        .1;
    }
    bytes.truncate(end);
    bytes
}
