//! `mage eval`.

use std::{io::Write, path::PathBuf};

use anyhow::Result;
use mage_core::{
    Game, MemoryMode, MetaEpisode, Protocol, Rules, Seats, Split, choice,
    metrics::{Evaluation, Intervention, Report, Tally},
};
use mage_learn::Evaluator;
use serde::Serialize;

use crate::{
    files::{self, Draft},
    models::{ModelArgs, Role},
    progress_bar,
};

/// Trials between two updates of the progress bar.
const BATCH: usize = 512;
/// The version of a line of `--transcripts`.
const TRANSCRIPT_FORMAT: u32 = 1;

choice! {
    enum Method as "method" { Mage = "mage", Reflexion = "reflexion", React = "react" }
}

#[derive(clap::Args)]
pub struct Args {
    /// kuhn or tictactoe
    #[arg(long)]
    game: String,
    /// A name or an opponent file [default: pool in kuhn, habits in tictactoe]
    #[arg(long, value_name = "NAME|FILE.toml")]
    opponent: Option<String>,
    /// test, validation (for tuning), or ood, whose default opponent was never trained against
    #[arg(long, default_value = "test")]
    split: Split,
    /// The agent's seat: first, second or both
    #[arg(long, default_value = "both")]
    seat: Seats,
    /// fresh (new deals each episode) or retry (the same deal, until the first win)
    #[arg(long, default_value = "fresh")]
    protocol: Protocol,
    /// Episodes a meta-episode, from 1 to 100
    #[arg(long, default_value_t = Rules::default().episodes)]
    episodes: usize,
    /// Hands an episode of Kuhn poker, from 1 to 20
    #[arg(long, default_value_t = Rules::default().hands)]
    hands: usize,
    /// blank removes the memory; swap hands over one written against another opponent
    #[arg(long, value_name = "blank|swap")]
    intervene: Option<Intervention>,
    /// mage, reflexion (the base model with its reflections) or react (the base model, no memory)
    #[arg(long, default_value = "mage")]
    method: Method,
    #[command(flatten)]
    model: ModelArgs,
    /// Meta-episodes to play
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    trials: u32,
    /// Decides the opponents, the deals and the sampling
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print one JSON object, not a table
    #[arg(long)]
    json: bool,
    /// Write each meta-episode as a line of JSON
    #[arg(long, value_name = "FILE.jsonl")]
    transcripts: Option<PathBuf>,
}

#[derive(Serialize)]
struct Output<'a> {
    game: &'a str,
    opponent: &'a str,
    method: Method,
    protocol: Protocol,
    seat: Seats,
    split: Split,
    intervene: Option<Intervention>,
    seed: u64,
    temperature: f64,
    #[serde(flatten)]
    report: Report,
}

pub async fn run(args: Args) -> Result<()> {
    let game = mage_games::game(&args.game)?;
    let opponent = args.opponent.as_deref().unwrap_or(match args.split {
        Split::Ood => game.unseen_opponent(),
        _ => game.opponents()[0].name,
    });
    let (role, memory) = match args.method {
        Method::Mage => (Role::Mage, MemoryMode::Reflection),
        Method::Reflexion => (Role::Base, MemoryMode::Reflection),
        Method::React => (Role::Base, MemoryMode::None),
    };
    let Args { episodes, hands, protocol, seat, split, intervene, seed, method, .. } = args;
    let evaluation = Evaluation {
        opponent: files::opponent(opponent)?,
        rules: Rules { episodes, hands, protocol, memory },
        seats: seat,
        split,
        intervention: intervene,
        seed,
    };
    let evaluator = Evaluator::new(game, evaluation)?;
    let model = args.model.load(game, role).await?;
    let mut transcripts = args.transcripts.as_deref().map(Draft::new).transpose()?;

    let trials = args.trials as usize;
    let (bar, mut tally) = (progress_bar(trials), Tally::default());
    for first in (0..trials).step_by(BATCH) {
        let played = evaluator.play(&model, first..trials.min(first + BATCH)).await?;
        for (trial, meta) in (first..).zip(&played) {
            tally.add(meta.records());
            if let Some(draft) = &mut transcripts {
                draft.file.write_all(format!("{}\n", transcript(trial, meta)).as_bytes())?;
            }
        }
        bar.inc(played.len() as u64);
    }
    drop(bar);
    transcripts.map(Draft::finish).transpose()?;

    let (temperature, report) = (model.settings.temperature, tally.report(evaluator.bounds()));
    let output = Output {
        game: game.name(),
        opponent,
        method,
        protocol,
        seat,
        split,
        intervene,
        seed,
        temperature,
        report,
    };
    let text = if args.json { serde_json::to_string(&output)? } else { table(game, &output) };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

fn transcript(trial: usize, meta: &MetaEpisode) -> serde_json::Value {
    serde_json::json!({
        "format": TRANSCRIPT_FORMAT,
        "trial": trial,
        "opponent": meta.task().describe(),
        "seat": meta.seat(),
        "rewards": meta.records().iter().map(|record| record.reward()).collect::<Vec<_>>(),
        "episodes": meta.records(),
    })
}

fn table(game: &dyn Game, output: &Output) -> String {
    let Output { opponent, method, report, .. } = output;
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    let memory = output.intervene.map_or(String::new(), |how| format!(", memory: {how}"));
    let mut lines = vec![
        format!(
            "{}: {method} against {opponent}, {} trials{memory}\n",
            game.title(),
            report.trials
        ),
        format!("episode  {:>16}     won    lost  entropy", game.unit()),
    ];
    for (number, score) in (1..).zip(&report.episodes) {
        let (won, lost) = (percent(score.win_rate), percent(score.loss_rate));
        lines.push(format!(
            "{number:>7}  {:>+8.3} ± {:.3}  {won:>6}  {lost:>6}  {:.2} bit",
            score.mean, score.stderr, score.entropy
        ));
    }
    lines.push(format!("\nwon at least one episode: {}", percent(report.pass_at_k)));
    if let (Some(floor), Some(ceiling)) = (report.floor, report.ceiling) {
        lines.push(format!("floor {floor:+.3}, ceiling {ceiling:+.3}"));
    }
    if report.reflections.count > 0 {
        let shares = [report.reflections.well_formed, report.reflections.truthful].map(percent);
        lines.push(format!("reflections: {} well formed, {} true", shares[0], shares[1]));
    }
    lines.join("\n")
}
