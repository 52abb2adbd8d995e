//! What `mage eval` prints: one JSON object, or a table.

use anyhow::Result;
use mage_core::{
    Game, MemoryMode, Protocol, Seats, Split,
    metrics::{Estimate, Intervention, PlanTally, Report},
};
use serde::Serialize;

use crate::{endpoint::Counts, models::WeightType};

#[derive(Serialize)]
pub struct Output {
    pub(super) game: &'static str,
    pub(super) opponent: String,
    /// A method, or the script that played.
    pub(super) method: String,
    pub(super) memory: MemoryMode,
    pub(super) protocol: Protocol,
    pub(super) seat: Seats,
    pub(super) split: Split,
    pub(super) intervene: Option<Intervention>,
    pub(super) seed: u64,
    pub(super) temperature: Option<f64>,
    /// The plan that was forced.
    pub(super) plan: Option<String>,
    pub(super) weights: Option<WeightType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) endpoint: Option<Counts>,
    /// Those from which the oldest of the memory was left out.
    pub(super) forgetful_prompts: usize,
    #[serde(flatten)]
    pub report: Report,
    #[serde(skip)]
    pub(super) plans: PlanTally,
}

pub(super) fn json(output: &Output) -> Result<String> {
    let mut object = serde_json::to_value(output)?;
    object["reflections"]["plan_kept"] = output.plans.kept().into();
    object["reflections"]["plan_coverage"] = output.plans.coverage().into();
    Ok(object.to_string())
}

pub(super) fn table(game: &dyn Game, output: &Output) -> String {
    let Output { opponent, method, report, .. } = output;
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    // One trial has no standard error.
    let error = |trials: usize, text: String| {
        if trials > 1 { format!(" ± {text}") } else { String::new() }
    };
    let with_error = |trials, Estimate { mean, stderr }| {
        format!("{mean:.3}{}", error(trials, format!("{stderr:.3}")))
    };
    let memory = output.intervene.map_or(String::new(), |how| format!(", memory: {how}"));
    let whom = match game.is_solo() {
        true => format!("on tasks: {opponent}"),
        false => format!("against {opponent}"),
    };
    let mut lines =
        vec![format!("{}: {method} {whom}, {} trials{memory}", game.title(), report.trials)];
    if let Some((weights, temperature)) = output.weights.zip(output.temperature) {
        lines.push(format!("{weights} weights, at temperature {temperature}"));
    }
    lines.extend(
        output.plan.as_ref().map(|plan| format!("forced plan: {}", plan.replace('\n', " "))),
    );
    lines.push(format!(
        "\nepisode  {:>16}     won    lost   entropy  coverage         regret",
        game.unit()
    ));
    for (number, score) in (1..).zip(&report.episodes) {
        let (won, lost) = (percent(score.win_rate), percent(score.loss_rate));
        let regret = score.regret.map(|it| with_error(score.trials, it)).unwrap_or_default();
        let spread = error(score.trials, format!("{:.3}", score.stderr));
        lines.push(format!(
            "{number:>7}  {:>+8.3}{spread:<8}  {won:>6}  {lost:>6}  {:.2} bit  {:>8.1}  {regret:>13}",
            score.mean, score.entropy, score.coverage
        ));
    }
    let [pass, spread] = [report.pass().mean, report.pass().stderr].map(percent);
    lines.push(format!("\nwon at least one episode: {pass}{}", error(report.trials, spread)));
    lines.extend(report.ceiling.map(|ceiling| match report.floor {
        Some(floor) => format!("floor {floor:+.3}, ceiling {ceiling:+.3}"),
        None => format!("the best explorer wins one: {}", percent(ceiling)),
    }));
    for (name, estimate) in
        [("adaptation speed", report.adaptation_speed), ("exploitability", report.exploitability)]
    {
        lines.extend(
            estimate.map(|estimate| format!("{name}: {}", with_error(report.trials, estimate))),
        );
    }
    if report.reflections.count > 0 {
        let shares = [report.reflections.well_formed, report.reflections.truthful].map(percent);
        lines.push(format!("reflections: {} well formed, {} true", shares[0], shares[1]));
    }
    if output.plans.coverage() > 0.0 {
        let [coverage, kept] = [output.plans.coverage(), output.plans.kept()].map(percent);
        lines.push(format!(
            "plans: they spoke of {coverage} of the moves, and {kept} of those kept to them"
        ));
    }
    lines.extend(output.endpoint.as_ref().map(Counts::to_string));
    lines.join("\n")
}
