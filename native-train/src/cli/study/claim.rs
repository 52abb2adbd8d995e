//! Judges a study's claims by its figures, so that a rerun which finds otherwise says so.

use mage_core::choice;
use mage_report::{Interval, Measure, Row, Table};
use serde::Deserialize;

choice! {
    enum Direction as "direction" { Higher = "higher", Lower = "lower" }
}

/// The claim that, in one column of a table, one row is higher (or lower) than each of some others.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub text: String,
    pub column: (String, Measure),
    row: String,
    is: Direction,
    pub than: Vec<String>,
}

impl Claim {
    /// The names of the rows that the claim compares.
    pub fn rows(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.row).chain(&self.than)
    }

    /// Gives one line of text: the claim, whether it holds, and the paired differences that decide that.
    pub fn judge(&self, table: &Table) -> String {
        let (test, measure) = &self.column;
        let differences: Vec<_> = self.than.iter().map(|it| self.difference(table, it)).collect();
        let sign = if self.is == Direction::Higher { 1.0 } else { -1.0 };
        // Each difference, signed so that a positive one supports the claim, and its interval's half-width.
        let leads =
            differences.iter().map(|it| Some((sign * it.as_ref()?.mean, it.as_ref()?.reach?)));
        let verdict = match leads.collect::<Option<Vec<_>>>() {
            None => "It cannot be judged without two seeds in common",
            Some(leads) if leads.iter().all(|(lead, reach)| lead > reach) => "It holds",
            Some(leads) if leads.iter().any(|(lead, reach)| -lead > *reach) => "It is contradicted",
            Some(_) => "It is not shown",
        };
        let figure = |(other, difference): (&String, &Option<Interval>)| {
            let shown = difference.as_ref().map_or("unknown".into(), |it| measure.show(it));
            format!("{other}, {shown}")
        };
        let figures: Vec<String> = self.than.iter().zip(&differences).map(figure).collect();
        format!(
            "“{}” {verdict}. In {test}: {measure}, {} minus {}.",
            self.text.trim(),
            self.row,
            figures.join("; minus ")
        )
    }

    /// The claim's row minus `other`, seed by seed. Runs with the same seed have the same deals, so
    /// the difference has less noise than either row.
    fn difference(&self, table: &Table, other: &str) -> Option<Interval> {
        let (test, measure) = &self.column;
        let column =
            table.columns.iter().position(|it| it.test == *test && it.measure == *measure)?;
        let row = |name: &str| table.rows.iter().find(|row| row.variant == name);
        let value = |row: &Row, seed: &u32| {
            let place = row.seeds.iter().position(|own| own == seed)?;
            row.cells.get(column)?.as_ref()?.values.get(place).copied()
        };
        let (ours, theirs) = (row(&self.row)?, row(other)?);
        let pairs = ours.seeds.iter().filter_map(|seed| value(ours, seed).zip(value(theirs, seed)));
        Interval::over(pairs.map(|(ours, theirs)| Some(ours - theirs)))
    }
}

#[cfg(test)]
mod tests {
    use mage_report::Column;

    use super::*;

    fn judge(is: &str, than: &str) -> String {
        let row = |name: &str, seeds: &[u32], values: &[f64]| Row {
            variant: name.into(),
            seeds: seeds.to_vec(),
            cells: vec![Interval::over(values.iter().copied().map(Some))],
            by_episode: Vec::new(),
            learning: Vec::new(),
        };
        let table = Table {
            name: String::new(),
            title: String::new(),
            verdict: String::new(),
            columns: vec![Column {
                test: "t".into(),
                measure: Measure::Score,
                flags: String::new(),
            }],
            bounds: None,
            rows: vec![
                row("a", &[1, 2, 3], &[10.0, 20.0, 30.0]),
                row("b", &[3, 2, 1], &[24.0, 15.0, 6.0]),
                row("c", &[1, 2, 3], &[11.0, 18.0, 30.0]),
                row("d", &[3, 4], &[0.0, 0.0]),
            ],
        };
        let text =
            format!("text = 'A.'\ncolumn = ['t', 'score']\nrow = 'a'\nis = '{is}'\nthan = {than}");
        toml::from_str::<Claim>(&text).unwrap().judge(&table)
    }

    #[test]
    fn a_claim_is_judged_by_paired_differences() {
        // The rows' own intervals overlap. The differences are 4, 5 and 6, so the half-width is t(2) / √3.
        assert_eq!(
            judge("higher", "['b']"),
            "“A.” It holds. In t: score, a minus b, 5.000 ± 2.484."
        );
        assert!(judge("lower", "['b', 'c']").contains("It is contradicted"));
        assert!(judge("higher", "['b', 'c']").contains("It is not shown"));
        assert!(judge("higher", "['d']").contains("cannot be judged"));
    }
}
