//! The table that `mage compare` prints.

use mage_report::signed;

use super::figures::{ArmSettings, Figures, Group, Score};
use crate::terminal::{columns, printable};

pub fn render(figures: &Figures) -> String {
    let difference = format!("minus {}", figures.arms[0].name);
    let mut rows = vec![["", "score ± s.e.", &difference, "95% interval"].map(String::from).into()];
    for group in figures.groups() {
        rows.push(vec![heading(figures, group)]);
        rows.extend(group.scores.iter().map(|score| row(figures, score)));
        rows.push(Vec::new());
    }
    let arms: Vec<_> = figures.arms.iter().map(|arm| vec![arm.name.clone(), about(arm)]).collect();
    format!(
        "{}\nThe score is {}. {}.\n\n{}\n{}",
        printable(&figures.heading()),
        printable(&figures.measure),
        figures.design(),
        columns(&rows, 1),
        columns(&arms, 2),
    )
}

fn heading(figures: &Figures, group: &Group) -> String {
    let mut parts = vec![group.size()];
    for (name, bound) in [("floor", group.distinct_floor()), ("ceiling", group.ceiling)] {
        parts.extend(bound.map(|bound| format!("{name} {}", figures.number(bound))));
    }
    format!("{} ({})", group.name, parts.join(", "))
}

fn row(figures: &Figures, Score { arm, score, difference, .. }: &Score) -> Vec<String> {
    let stderr = score.stderr.map(|stderr| format!(" ± {stderr:.3}")).unwrap_or_default();
    let mut cells = vec![format!("  {arm}"), figures.number(score.mean) + &stderr];
    if let Some(difference) = difference {
        cells.push(signed(difference.mean, 3));
        let ends = difference.interval.map(|ends| ends.map(|end| signed(end, 3)));
        cells.extend(ends.map(|[low, high]| format!("{low} to {high:>6}")));
    }
    cells
}

/// Who played in an arm, and how.
fn about(arm: &ArmSettings) -> String {
    let mut parts = Vec::from_iter(arm.model.clone().filter(|model| !arm.name.starts_with(model)));
    parts.push(arm.method.clone());
    parts.push(match arm.intervene {
        Some(how) => format!("memory: {how}"),
        None => format!("memory: {}", arm.memory),
    });
    parts.extend(arm.weights.map(|weights| format!("{weights} weights")));
    parts.extend(arm.temperature.map(|temperature| format!("temperature {temperature}")));
    parts.extend(arm.plan.as_ref().map(|_| "a forced plan".to_owned()));
    parts.extend(arm.endpoint.as_ref().map(ToString::to_string));
    parts.join(", ")
}
