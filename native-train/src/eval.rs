//! `mage eval`.

use std::{ffi::OsString, io::Write, path::PathBuf};

use anyhow::Result;
use clap::Parser;
use mage_core::{
    Game, MemoryMode, Method, Opponent, Protocol, Rules, Seats, Split, Tutor, Uniform, choice,
    metrics::{Estimate, Evaluation, Intervention, Report, Tally},
};
use mage_learn::Evaluator;
use serde::Serialize;

use crate::{
    agent::Agent,
    endpoint::{self, Counts},
    files::{self, Draft},
    games,
    models::{ModelArgs, Role},
    progress_bar, refuse, transcripts,
};

/// A script's trials between two updates of the progress bar.
const BATCH: usize = 512;
/// An opponent file of more bytes would be most of every transcript, and is left out.
const REPLAYED_FILE: usize = 8 * 1024;

choice! {
    enum Script as "script" { Random = "random", Tutor = "tutor" }
}

#[derive(Parser)]
#[command(args_override_self = true)]
pub struct Args {
    /// kuhn, tictactoe, sokoban, household, shop, treasure or tools; or "bridge:COMMAND", for a game
    /// that another program runs
    #[arg(long)]
    game: String,
    /// A name or an opponent file [default: pool in kuhn, habits in tictactoe]. A single-agent world
    /// has any, easy and hard
    #[arg(long, value_name = "NAME|FILE.toml")]
    opponent: Option<String>,
    /// A file of Sokoban levels. Each trial draws one
    #[arg(long, value_name = "FILE", conflicts_with = "opponent")]
    task: Option<PathBuf>,
    /// test, validation (for tuning), or ood: opponents or tasks of a kind that training never met
    #[arg(long, default_value = "test")]
    split: Split,
    /// The agent's seat: first, second or both
    #[arg(long, default_value = "both")]
    seat: Seats,
    /// fresh (new deals each episode) or retry (the same deal, until the first win) [default: fresh
    /// against an opponent, retry in a single-agent world]
    #[arg(long)]
    protocol: Option<Protocol>,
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
    #[command(flatten)]
    endpoint: endpoint::Args,
    /// Score a script in place of a model: random, or the tutor that the warm start imitates
    #[arg(long, value_name = "random|tutor", conflicts_with_all = ["model", "method"])]
    scripted: Option<Script>,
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
    /// A method, or the script that played.
    method: String,
    memory: MemoryMode,
    protocol: Protocol,
    seat: Seats,
    split: Split,
    intervene: Option<Intervention>,
    seed: u64,
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    endpoint: Option<Counts>,
    /// Those from which the oldest of the memory was left out.
    forgetful_prompts: usize,
    #[serde(flatten)]
    pub report: Report,
    plans: (f64, f64),
}

impl Args {
    /// From the words that would follow `mage eval`. Of a flag that is repeated, the last counts.
    pub fn from_words(words: impl Iterator<Item = OsString>) -> Result<Self> {
        Self::try_parse_from(std::iter::once("eval".into()).chain(words)).map_err(|error| {
            let message = error.to_string();
            refuse(message.lines().next().unwrap_or_default().trim_start_matches("error: "))
        })
    }

    fn opponent(&self, game: &dyn Game) -> Result<Opponent> {
        match (&self.task, &self.opponent, self.split) {
            (Some(_), ..) if !game.is_solo() => {
                Err(refuse(format!("--task is for sokoban; {} takes --opponent", game.name())))
            }
            (Some(path), ..) => Ok(Opponent::File {
                name: path.display().to_string(),
                text: files::read_text(path)?,
            }),
            (_, Some(opponent), _) => files::opponent(opponent),
            (.., Split::Ood) => files::opponent(game.unseen_opponent()),
            _ => files::opponent(game.opponents()[0].name),
        }
    }

    /// Finds whatever is wrong without looking at the model, which may yet change the memory.
    pub fn evaluation(&self) -> Result<Evaluation> {
        let (game, Self { episodes, hands, protocol, .. }) = (games::find(&self.game)?, self);
        let evaluation = Evaluation {
            opponent: self.opponent(game)?,
            rules: Rules {
                episodes: *episodes,
                hands: *hands,
                protocol: protocol.unwrap_or(game.default_protocol()),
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
    let (output, game) = (measure(&args).await?, games::find(&args.game)?);
    let text = if args.json { serde_json::to_string(&output)? } else { table(game, &output) };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

enum Player {
    Model(Agent, Method),
    Script(Script),
}

/// Who plays, and with what memory.
async fn player(args: &Args, game: &dyn Game) -> Result<(Player, MemoryMode)> {
    if let Some(script) = args.scripted {
        if args.intervene == Some(Intervention::Swap) || args.memory == Some(MemoryMode::Archive) {
            return Err(refuse(
                "--scripted can have its memory blanked, but not swapped or archived",
            ));
        }
        let own = if script == Script::Random { MemoryMode::None } else { MemoryMode::Reflection };
        return Ok((Player::Script(script), args.memory.unwrap_or(own)));
    }
    let role = if args.method.is_none_or(Method::is_trained) { Role::Mage } else { Role::Base };
    let agent = Agent::open(&args.model, &args.endpoint, game, role).await?;
    let settings = agent.settings();
    let own = settings.method.unwrap_or(Method::Reflexion);
    let method = args.method.unwrap_or(own);
    if method.is_trained() && matches!(agent, Agent::Remote(_)) {
        return Err(refuse(
            "an endpoint is not trained here, so its --method is react, reflexion or a-mem",
        ));
    }
    if method.is_trained() && method != own {
        return Err(refuse(format!(
            "--method {method} needs a model that was trained with it: run `mage train {} --set \
             method={method} --out DIR`, and pass --model DIR",
            game.name()
        )));
    }
    let prescribed = args.method.and_then(Method::memory);
    let memory = args.memory.or(prescribed).or(settings.memory).unwrap_or(MemoryMode::Reflection);
    Ok((Player::Model(agent, method), memory))
}

pub async fn measure(args: &Args) -> Result<Output> {
    let (mut evaluation, game) = (args.evaluation()?, games::find(&args.game)?);
    let (player, memory) = player(args, game).await?;
    evaluation.rules.memory = memory;
    let evaluator = Evaluator::new(game, evaluation.clone())?;
    let mut transcripts = args.transcripts.as_deref().map(Draft::new).transpose()?;

    // A replay holds notes that were changed, but not histories.
    let has_replay = (args.intervene.is_none() || memory == MemoryMode::Reflection)
        && !matches!(&evaluation.opponent, Opponent::File { text, .. } if text.len() > REPLAYED_FILE);

    let trials = args.trials as usize;
    let (bar, mut tally) = (progress_bar(trials), Tally::default());
    let size = if let Player::Model(agent, _) = &player { agent.batch() } else { BATCH };
    for first in (0..trials).step_by(size) {
        let batch = first..trials.min(first + size);
        let played = match &player {
            Player::Model(agent, _) => agent.play(&evaluator, batch).await?,
            Player::Script(Script::Random) => evaluator.play_scripted(Uniform, batch)?,
            Player::Script(Script::Tutor) => evaluator.play_scripted(Tutor, batch)?,
        };
        for (trial, meta) in (first..).zip(&played) {
            tally.add_played(meta);
            tally.add_best_pass(meta);
            if let Some(draft) = &mut transcripts {
                let replay = has_replay.then(|| evaluator.replay(trial));
                draft.append(transcripts::line(trial, meta, replay).as_bytes())?;
            }
        }
        if let (0, Player::Model(Agent::Local(model), _)) = (first, &player) {
            evaluator
                .exploitability(model, &played)
                .await?
                .into_iter()
                .for_each(|value| tally.add_exploitability(value));
        }
        bar.inc(played.len() as u64);
    }
    drop(bar);
    transcripts.map(Draft::finish).transpose()?;
    let forgetful_prompts = evaluator.forgetful_prompts();
    if let (1.., Player::Model(Agent::Local(model), _)) = (forgetful_prompts, &player) {
        eprintln!("warning: in {forgetful_prompts} prompts, {}", model.forgetting());
    }

    let (Opponent::Named(opponent) | Opponent::File { name: opponent, .. }) = evaluation.opponent;
    let (method, temperature, endpoint) = match player {
        Player::Model(agent, method) => {
            (method.to_string(), Some(agent.settings().temperature), agent.counts())
        }
        Player::Script(script) => (format!("scripted {script}"), None, None),
    };
    Ok(Output {
        game: game.name(),
        opponent,
        method,
        memory,
        protocol: evaluation.rules.protocol,
        seat: args.seat,
        split: args.split,
        intervene: args.intervene,
        seed: args.seed,
        temperature,
        endpoint,
        forgetful_prompts,
        report: tally.report(evaluator.bounds()),
        plans: (tally.plans().kept(), tally.plans().coverage()),
    })
}

fn table(game: &dyn Game, output: &Output) -> String {
    let Output { opponent, method, report, .. } = output;
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    let with_error = |Estimate { mean, stderr }| format!("{mean:.3} ± {stderr:.3}");
    let memory = output.intervene.map_or(String::new(), |how| format!(", memory: {how}"));
    let whom = match game.is_solo() {
        true => format!("on tasks: {opponent}"),
        false => format!("against {opponent}"),
    };
    let mut lines = vec![
        format!("{}: {method} {whom}, {} trials{memory}\n", game.title(), report.trials),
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
    let [pass, error] = [report.pass().mean, report.pass().stderr].map(percent);
    lines.push(format!("\nwon at least one episode: {pass} ± {error}"));
    lines.extend(report.ceiling.map(|ceiling| match report.floor {
        Some(floor) => format!("floor {floor:+.3}, ceiling {ceiling:+.3}"),
        None => format!("the best explorer wins one: {}", percent(ceiling)),
    }));
    for (name, estimate) in
        [("adaptation speed", report.adaptation_speed), ("exploitability", report.exploitability)]
    {
        lines.extend(estimate.map(|estimate| format!("{name}: {}", with_error(estimate))));
    }
    if report.reflections.count > 0 {
        let shares = [report.reflections.well_formed, report.reflections.truthful].map(percent);
        lines.push(format!("reflections: {} well formed, {} true", shares[0], shares[1]));
    }
    lines.extend(output.endpoint.as_ref().map(Counts::to_string));
    lines.join("\n")
}
