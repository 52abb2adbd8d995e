//! The contents of a study's `results.json`.

use mage_core::{
    Bounds, choice,
    metrics::{Moments, Report},
};
use serde::{Deserialize, Serialize};

use crate::{Plot, Series, signed};

choice! {
    /// One number of a [`Report`]. A measure of an episode is taken from the final episode, unless
    /// its name says otherwise.
    pub enum Measure as "measure" {
        Score = "score",
        FirstScore = "first score",
        Regret = "regret",
        Won = "won",
        NotLost = "not lost",
        PassAtK = "pass@k",
        AdaptationSpeed = "adaptation speed",
        Coverage = "coverage",
        Entropy = "entropy",
        Exploitability = "exploitability",
        TrueNotes = "true notes",
    }
}

impl Measure {
    /// The measure's value in `report`, if the report has it.
    pub fn of(self, report: &Report) -> Option<f64> {
        let last = report.episodes.last()?;
        Some(match self {
            Self::Score => last.mean,
            Self::FirstScore => report.episodes[0].mean,
            Self::Regret => last.regret?.mean,
            Self::Won => last.win_rate,
            Self::NotLost => 1.0 - last.loss_rate,
            Self::PassAtK => report.pass_at_k,
            Self::AdaptationSpeed => report.adaptation_speed?.mean,
            Self::Coverage => last.coverage,
            Self::Entropy => last.entropy,
            Self::Exploitability => report.exploitability?.mean,
            Self::TrueNotes => {
                (report.reflections.count > 0).then_some(report.reflections.truthful)?
            }
        })
    }

    /// Formats an interval of this measure, such as `0.125 ± 0.010`.
    pub fn show(self, interval: &Interval) -> String {
        let (scale, decimals, unit) = match self {
            Self::Won | Self::NotLost | Self::PassAtK | Self::TrueNotes => (100.0, 1, "%"),
            Self::Coverage => (1.0, 1, ""),
            _ => (1.0, 3, ""),
        };
        let number = |value: f64| signed(scale * value, decimals).replace('+', "");
        let reach = interval.reach.map(|reach| format!(" ± {}", number(reach)));
        format!("{}{}{unit}", number(interval.mean), reach.unwrap_or_default())
    }
}

/// A mean over training seeds, with its confidence interval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub mean: f64,
    /// Half the width of the 95% interval from Student's t. It is `None` with only one seed.
    pub reach: Option<f64>,
    /// The value of each seed.
    pub values: Vec<f64>,
}

impl Interval {
    /// The interval of one value for each seed. It is `None` if there is no seed, or if a seed has
    /// no value.
    pub fn over(values: impl IntoIterator<Item = Option<f64>>) -> Option<Self> {
        let values: Vec<f64> = values.into_iter().collect::<Option<_>>()?;
        let (moments, degrees) =
            (values.iter().copied().collect::<Moments>(), values.len().checked_sub(1)?);
        let reach = (degrees > 0).then(|| t_critical(degrees) * moments.stderr());
        Some(Self { mean: moments.mean(), reach, values })
    }

    fn point(&self) -> (f64, f64) {
        (self.mean, self.reach.unwrap_or(0.0))
    }
}

/// The 97.5th percentile of Student's t with these degrees of freedom. Beyond the table it uses a
/// series expansion, which is within 0.003.
fn t_critical(degrees: usize) -> f64 {
    let (table, n) =
        ([12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262], degrees as f64);
    table.get(degrees - 1).copied().unwrap_or(1.959_964 + 2.372_27 / n + 2.822_5 / (n * n))
}

/// All the results of one study.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    pub format: u32,
    pub title: String,
    /// The command that wrote the findings.
    pub command: String,
    pub tables: Vec<Table>,
}

impl Findings {
    /// The version of the file format.
    pub const FORMAT: u32 = 1;
}

/// A column of a [`Table`]: one measure of one evaluation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Column {
    /// The name of the evaluation.
    pub test: String,
    pub measure: Measure,
    /// The flags of `mage eval` that run the evaluation.
    pub flags: String,
}

impl Column {
    /// The column's heading, such as `pool: score`.
    pub fn heading(&self) -> String {
        format!("{}: {}", self.test, self.measure)
    }
}

/// A row of a [`Table`]: the results of one variant of the recipe.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub variant: String,
    pub seeds: Vec<u32>,
    /// The result in each column.
    pub cells: Vec<Option<Interval>>,
    /// The score in each episode of the first column's test.
    pub by_episode: Vec<Interval>,
    /// The learning curve: the last episode's reward against the variant's own training opponents,
    /// averaged over equal parts of the run. It is empty for a method that does not train.
    pub learning: Vec<Interval>,
}

/// One comparison of variants.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// The stem of the names of the table's files.
    pub name: String,
    pub title: String,
    /// The conclusion that the study's author draws from the table.
    pub verdict: String,
    pub columns: Vec<Column>,
    /// The floor and the ceiling of the first column's test.
    pub bounds: Option<Bounds>,
    pub rows: Vec<Row>,
}

impl Table {
    /// A chart of each variant's score in each episode.
    pub fn by_episode(&self) -> Plot {
        let series = self.series(|row| &row.by_episode);
        let episodes = series.iter().map(|series| series.points.len()).max().unwrap_or(0);
        Plot::by_episode(series, episodes, self.bounds)
    }

    /// A chart of each variant's learning curve.
    pub fn learning(&self) -> Plot {
        let series = self.series(|row| &row.learning);
        let bins = series.iter().map(|series| series.points.len()).max().unwrap_or(0);
        let labels = (1..=bins).map(|bin| format!("{}%", 100 * bin / bins));
        Plot { labels: labels.collect(), series, bounds: None }
    }

    /// The text of each cell of a row.
    pub fn cells(&self, row: &Row) -> Vec<String> {
        let show = |(column, cell): (&Column, &Option<Interval>)| {
            cell.as_ref().map_or(String::new(), |interval| column.measure.show(interval))
        };
        self.columns.iter().zip(&row.cells).map(show).collect()
    }

    fn series(&self, of: impl Fn(&Row) -> &Vec<Interval>) -> Vec<Series> {
        let series = |row: &Row| Series {
            name: row.variant.clone(),
            points: of(row).iter().map(Interval::point).collect(),
        };
        self.rows.iter().map(series).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_are_student_s() {
        // The deviation is 1, so the interval is t(2) / √3.
        let three = Interval::over([1.0, 2.0, 3.0].map(Some)).unwrap();
        assert_eq!(Measure::Score.show(&three), "2.000 ± 2.484");
        assert_eq!(Measure::Won.show(&Interval::over([Some(0.5)]).unwrap()), "50.0%");
        assert_eq!((Interval::over([Some(1.0), None]), Interval::over([])), (None, None));
        for (degrees, tabled) in [(10, 2.228), (20, 2.086), (60, 2.000)] {
            assert!((t_critical(degrees) - tabled).abs() < 0.003);
        }
    }
}
