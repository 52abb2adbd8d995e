//! `mage eval`.

use std::{ffi::OsString, io::Write, path::PathBuf};

use anyhow::Result;
use clap::Parser;
use mage_core::{
    Game, MemoryMode, MetaEpisode, Method, Protocol, Rules, Seats, Split,
    metrics::{Estimate, Evaluation, Intervention, Report, Tally},
};
use mage_learn::Evaluator;
use serde::Serialize;

use crate::{
    files::{self, Draft},
    models::{ModelArgs, Role},
    progress_bar, refuse,
};

/// Trials between two updates of the progress bar. Exploitability is measured on the first batch.
const BATCH: usize = 512;
/// The version of a line of `--transcripts`.
const TRANSCRIPT_FORMAT: u32 = 1;

#[derive(Parser)]
#[command(args_override_self = true)]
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
    /// react, reflexion or a-mem, which play the base model; or grpo, gigpo, lamer or mage, which the
    /// model must have been trained with [default: the model's own]
    #[arg(long)]
    method: Option<Method>,
    /// reflection, history, both, none or archive [default: the method's, or else the model's own]
    #[arg(long)]
    memory: Option<MemoryMode>,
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
pub struct Output {
    game: &'static str,
    opponent: String,
    method: Method,
    memory: MemoryMode,
    protocol: Protocol,
    seat: Seats,
    split: Split,
    intervene: Option<Intervention>,
    seed: u64,
    temperature: f64,
    #[serde(flatten)]
    pub report: Report,
}

impl Args {
    /// From the words that would follow `mage eval`. Of a flag that is repeated, the last counts.
    pub fn from_words(words: impl Iterator<Item = OsString>) -> Result<Self> {
        Self::try_parse_from(std::iter::once("eval".into()).chain(words)).map_err(|error| {
            let message = error.to_string();
            refuse(message.lines().next().unwrap_or_default().trim_start_matches("error: "))
        })
    }

    fn opponent(&self, game: &dyn Game) -> &str {
        self.opponent.as_deref().unwrap_or(match self.split {
            Split::Ood => game.unseen_opponent(),
            _ => game.opponents()[0].name,
        })
    }

    /// Finds whatever is wrong without looking at the model, which may yet change the memory.
    pub fn evaluation(&self) -> Result<Evaluation> {
        let (game, Self { episodes, hands, protocol, .. }) = (mage_games::game(&self.game)?, self);
        let evaluation = Evaluation {
            opponent: files::opponent(self.opponent(game))?,
            rules: Rules {
                episodes: *episodes,
                hands: *hands,
                protocol: *protocol,
                ..Rules::default()
            },
            seats: self.seat,
            split: self.split,
            intervention: self.intervene,
            seed: self.seed,
        };
        Evaluator::new(game, evaluation.clone())?;
        Ok(evaluation)
    }
}

pub async fn run(args: Args) -> Result<()> {
    let (output, game) = (measure(&args).await?, mage_games::game(&args.game)?);
    let text = if args.json { serde_json::to_string(&output)? } else { table(game, &output) };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

pub async fn measure(args: &Args) -> Result<Output> {
    let mut evaluation = args.evaluation()?;
    let game = mage_games::game(&args.game)?;
    let role = if args.method.is_none_or(Method::is_trained) { Role::Mage } else { Role::Base };
    let model = args.model.load(game, role).await?;
    let own = model.settings.method.unwrap_or(Method::Reflexion);
    let method = args.method.unwrap_or(own);
    if method.is_trained() && method != own {
        return Err(refuse(format!(
            "--method {method} needs a model that was trained with it: run `mage train {} --set \
             method={method} --out DIR`, and pass --model DIR",
            game.name()
        )));
    }
    let prescribed = args.method.and_then(Method::memory);
    let memory =
        args.memory.or(prescribed).or(model.settings.memory).unwrap_or(MemoryMode::Reflection);
    evaluation.rules.memory = memory;
    let evaluator = Evaluator::new(game, evaluation)?;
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
        if first == 0 {
            evaluator
                .exploitability(&model, &played)
                .await?
                .into_iter()
                .for_each(|value| tally.add_exploitability(value));
        }
        bar.inc(played.len() as u64);
    }
    drop(bar);
    transcripts.map(Draft::finish).transpose()?;

    Ok(Output {
        game: game.name(),
        opponent: args.opponent(game).to_owned(),
        method,
        memory,
        protocol: args.protocol,
        seat: args.seat,
        split: args.split,
        intervene: args.intervene,
        seed: args.seed,
        temperature: model.settings.temperature,
        report: tally.report(evaluator.bounds()),
    })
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
    let with_error = |Estimate { mean, stderr }| format!("{mean:.3} ± {stderr:.3}");
    let memory = output.intervene.map_or(String::new(), |how| format!(", memory: {how}"));
    let mut lines = vec![
        format!(
            "{}: {method} against {opponent}, {} trials{memory}\n",
            game.title(),
            report.trials
        ),
        format!("episode  {:>16}     won    lost   entropy  coverage         regret", game.unit()),
    ];
    for (number, score) in (1..).zip(&report.episodes) {
        let (won, lost) = (percent(score.win_rate), percent(score.loss_rate));
        let regret = score.regret.map(with_error).unwrap_or_default();
        lines.push(format!(
            "{number:>7}  {:>+8.3} ± {:.3}  {won:>6}  {lost:>6}  {:.2} bit  {:>8.1}  {regret:>13}",
            score.mean, score.stderr, score.entropy, score.coverage
        ));
    }
    lines.push(format!("\nwon at least one episode: {}", percent(report.pass_at_k)));
    if let (Some(floor), Some(ceiling)) = (report.floor, report.ceiling) {
        lines.push(format!("floor {floor:+.3}, ceiling {ceiling:+.3}"));
    }
    for (name, estimate) in
        [("adaptation speed", report.adaptation_speed), ("exploitability", report.exploitability)]
    {
        lines.extend(estimate.map(|estimate| format!("{name}: {}", with_error(estimate))));
    }
    if report.reflections.count > 0 {
        let shares = [report.reflections.well_formed, report.reflections.truthful].map(percent);
        lines.push(format!("reflections: {} well formed, {} true", shares[0], shares[1]));
    }
    lines.join("\n")
}
