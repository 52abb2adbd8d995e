//! The table that `mage eval` prints.

use crate::{EndpointCounts, EvalReport};
use mage_core::{Game, metrics::Estimate};

pub fn render(game: &dyn Game, report: &EvalReport) -> String {
    let EvalReport { opponent, method, scores, .. } = report;
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    // One trial has no standard error.
    let error = |trials: usize, text: String| {
        if trials > 1 { format!(" ± {text}") } else { String::new() }
    };
    let with_error = |trials, Estimate { mean, stderr }| {
        format!("{mean:.3}{}", error(trials, format!("{stderr:.3}")))
    };
    let memory = report.intervene.map_or(String::new(), |how| format!(", memory: {how}"));
    let whom = match game.is_solo() {
        true => format!("on tasks: {opponent}"),
        false => format!("against {opponent}"),
    };
    let mut lines =
        vec![format!("{}: {method} {whom}, {} trials{memory}", game.title(), scores.trials)];
    if let Some((weights, temperature)) = report.weights.zip(report.temperature) {
        lines.push(format!("{weights} weights, at temperature {temperature}"));
    }
    lines.extend(
        report.plan.as_ref().map(|plan| format!("forced plan: {}", plan.replace('\n', " "))),
    );
    lines.push(format!(
        "\nepisode  {:>16}     won    lost   entropy  coverage         regret",
        game.unit()
    ));
    for (number, score) in (1..).zip(&scores.episodes) {
        let (won, lost) = (percent(score.win_rate), percent(score.loss_rate));
        let regret = score.regret.map(|it| with_error(score.trials, it)).unwrap_or_default();
        let stderr = error(score.trials, format!("{:.3}", score.stderr));
        lines.push(format!(
            "{number:>7}  {:>+8.3}{stderr:<8}  {won:>6}  {lost:>6}  {:.2} bit  {:>8.1}  {regret:>13}",
            score.mean, score.entropy, score.coverage
        ));
    }
    let [pass, stderr] = [scores.pass().mean, scores.pass().stderr].map(percent);
    lines.push(format!("\nwon at least one episode: {pass}{}", error(scores.trials, stderr)));
    lines.extend(scores.ceiling.map(|ceiling| match scores.floor {
        Some(floor) => format!("floor {floor:+.3}, ceiling {ceiling:+.3}"),
        None => format!("the best explorer wins one: {}", percent(ceiling)),
    }));
    for (name, estimate) in
        [("adaptation speed", scores.adaptation_speed), ("exploitability", scores.exploitability)]
    {
        lines.extend(
            estimate.map(|estimate| format!("{name}: {}", with_error(scores.trials, estimate))),
        );
    }
    if scores.reflections.count > 0 {
        let shares = [scores.reflections.well_formed, scores.reflections.truthful].map(percent);
        lines.push(format!("notes: {} well formed, {} true", shares[0], shares[1]));
    }
    if report.plans.coverage() > 0.0 {
        let [coverage, kept] = [report.plans.coverage(), report.plans.kept()].map(percent);
        lines.push(format!(
            "plans: they covered {coverage} of the moves, and {kept} of those moves followed them"
        ));
    }
    lines.extend(report.endpoint.as_ref().map(EndpointCounts::to_string));
    lines.join("\n")
}
