//! Learning curves: figures by training step, averaged into a chart.

use std::collections::BTreeSet;

use mage_core::metrics::Moments;

use crate::plot::{Plot, Series};

/// Named figures that are measured again and again as a model trains. Every curve is measured at the
/// same steps.
#[derive(Debug, Clone, Default)]
pub struct Curves {
    steps: BTreeSet<usize>,
    /// The name of each curve, and its values with their standard errors.
    curves: Vec<Series>,
}

impl Curves {
    /// Adds the next value of the curve `name`, and its standard error.
    pub fn add(&mut self, step: usize, name: &str, value: f64, stderr: f64) {
        self.steps.insert(step);
        match self.curves.iter_mut().find(|curve| curve.name == name) {
            Some(curve) => curve.points.push((value, stderr)),
            None => self.curves.push(Series { name: name.into(), points: vec![(value, stderr)] }),
        }
    }

    /// The number of steps that have been measured.
    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// Whether no step has been measured.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// A chart in which each point is the mean of this many steps, and is labelled with the last of
    /// them. Its error bar is the standard error of that mean.
    pub fn plot(&self, steps_per_point: usize) -> Plot {
        let (size, steps) = (steps_per_point.max(1), Vec::from_iter(&self.steps));
        let average = |points: &[(f64, f64)]| match points {
            [only] => *only,
            _ => {
                let values: Moments = points.iter().map(|point| point.0).collect();
                (values.mean(), values.stderr())
            }
        };
        let series = |curve: &Series| Series {
            name: curve.name.clone(),
            points: curve.points.chunks(size).map(average).collect(),
        };
        Plot {
            labels: steps.chunks(size).map(|chunk| chunk[chunk.len() - 1].to_string()).collect(),
            series: self.curves.iter().map(series).collect(),
            bounds: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_is_the_mean_of_its_steps_with_the_error_of_that_mean() {
        let mut curves = Curves::default();
        for (step, value) in [(10, 1.0), (20, 3.0), (30, 7.0)] {
            curves.add(step, "up", value, 0.25);
            curves.add(step, "down", -value, 0.5);
        }
        let plot = curves.plot(2);
        assert_eq!(plot.labels, ["20", "30"]);
        assert_eq!(plot.series[0].points, [(2.0, 1.0), (7.0, 0.25)]);
        assert_eq!(plot.series[1].points, [(-2.0, 1.0), (-7.0, 0.5)]);
    }
}
