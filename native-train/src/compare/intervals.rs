//! Means with their 95% intervals.
//!
//! Student's t suits rewards. For wins and losses it can leave the possible range, and has no width
//! when all trials agree, so those get the usual intervals of proportions.

use mage_core::metrics::Moments;
use mage_report::Interval;

use super::figures::Mean;

/// The 97.5th percentile of the normal distribution.
const Z: f64 = 1.959_963_984_540_054;

/// The mean of any values, with the interval of Student's t.
pub fn student(values: &[f64]) -> Mean {
    let interval = Interval::over(values.iter().copied().map(Some));
    let (mean, reach) = interval.map_or((0.0, 0.0), |it| (it.mean, it.reach.unwrap_or(0.0)));
    with_interval(values, [mean - reach, mean + reach])
}

/// The mean of values that are 0 or 1, with Wilson's score interval.
pub fn wilson(values: &[f64]) -> Mean {
    let (count, wins) = (values.len() as f64, values.iter().sum::<f64>());
    let reach = Z * (wins * (count - wins) / count + Z * Z / 4.0).sqrt();
    let ends = [-reach, reach].map(|side| (wins + Z * Z / 2.0 + side) / (count + Z * Z));
    with_interval(values, ends.map(|end| end.clamp(0.0, 1.0)))
}

/// The mean of differences between values that are 0 or 1, with the interval of Agresti and Min. That
/// is Wald's, after half a trial is added to each of the four possible pairs of outcomes.
pub fn agresti_min(differences: &[f64]) -> Mean {
    let (count, gain) = (differences.len() as f64 + 2.0, differences.iter().sum::<f64>());
    let discordant = differences.iter().map(|difference| difference.abs()).sum::<f64>() + 1.0;
    let reach = Z * (discordant - gain * gain / count).sqrt();
    with_interval(differences, [-reach, reach].map(|side| ((gain + side) / count).clamp(-1.0, 1.0)))
}

fn with_interval(values: &[f64], interval: [f64; 2]) -> Mean {
    let (moments, are_several) = (values.iter().copied().collect::<Moments>(), values.len() > 1);
    Mean {
        mean: moments.mean(),
        stderr: are_several.then(|| moments.stderr()),
        interval: are_several.then_some(interval),
    }
}
