//! A study's `results.json`.

use mage_core::{
    Bounds, choice,
    metrics::{Moments, Report},
};
use serde::{Deserialize, Serialize};

use crate::{Plot, Series, signed};

choice! {
    /// One number of a [`Report`]. Those of an episode are the final one's, unless they say otherwise.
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

/// A mean over seeds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub mean: f64,
    /// Half the width of Student's 95% interval. One seed gives none.
    pub reach: Option<f64>,
    /// One for each seed.
    pub values: Vec<f64>,
}

impl Interval {
    /// None unless every seed has a value.
    pub fn over(values: impl IntoIterator<Item = Option<f64>>) -> Option<Self> {
        let values: Vec<f64> = values.into_iter().collect::<Option<_>>()?;
        let (moments, freedom) =
            (values.iter().copied().collect::<Moments>(), values.len().checked_sub(1)?);
        let reach = (freedom > 0).then(|| student(freedom) * moments.stderr());
        Some(Self { mean: moments.mean(), reach, values })
    }

    fn point(&self) -> (f64, f64) {
        (self.mean, self.reach.unwrap_or(0.0))
    }
}

/// The 97.5th percentile of Student's t. Beyond the table, its expansion is within 0.003.
fn student(freedom: usize) -> f64 {
    let (table, n) =
        ([12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262], freedom as f64);
    table.get(freedom - 1).copied().unwrap_or(1.959_964 + 2.372_27 / n + 2.822_5 / (n * n))
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    pub format: u32,
    pub title: String,
    /// What wrote them.
    pub command: String,
    pub tables: Vec<Table>,
}

impl Findings {
    pub const FORMAT: u32 = 1;
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub test: String,
    pub measure: Measure,
    /// Those of `mage eval`.
    pub flags: String,
}

impl Column {
    pub fn heading(&self) -> String {
        format!("{}: {}", self.test, self.measure)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub variant: String,
    pub seeds: Vec<u32>,
    /// One for each column.
    pub cells: Vec<Option<Interval>>,
    /// The score in each episode of the first column's test.
    pub by_episode: Vec<Interval>,
    /// The last episode's reward in training, against the variant's own opponents, in equal stretches
    /// of the run. It is empty for a method that does not train.
    pub learning: Vec<Interval>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// Its files are named after this.
    pub name: String,
    pub title: String,
    /// What the study's author makes of it.
    pub verdict: String,
    pub columns: Vec<Column>,
    /// Those of the first column's test.
    pub bounds: Option<Bounds>,
    pub rows: Vec<Row>,
}

impl Table {
    pub fn by_episode(&self) -> Plot {
        let series = self.series(|row| &row.by_episode);
        let episodes = series.iter().map(|series| series.points.len()).max().unwrap_or(0);
        Plot::by_episode(series, episodes, self.bounds)
    }

    pub fn learning(&self) -> Plot {
        let series = self.series(|row| &row.learning);
        let stretches = series.iter().map(|series| series.points.len()).max().unwrap_or(0);
        let labels = (1..=stretches).map(|stretch| format!("{}%", 100 * stretch / stretches));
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
        for (freedom, tabled) in [(10, 2.228), (20, 2.086), (60, 2.000)] {
            assert!((student(freedom) - tabled).abs() < 0.003);
        }
    }
}
