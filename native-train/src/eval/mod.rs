//! `mage eval`.

mod output;

use std::{ffi::OsString, io::Write, path::PathBuf};

use anyhow::Result;
use clap::Parser;
use mage_core::{
    Game, GenericTeacher, MemoryMode, Method, Opponent, Protocol, Rules, Seats, Split, Tutor,
    Uniform, choice,
    metrics::{Evaluation, Intervention, Tally},
    note::Plan,
};
use mage_learn::{Control, Evaluator, writes_generic_notes};

use mage_model::Model;

use self::output::Output;
use crate::{
    agent::Agent,
    endpoint,
    files::{self, Draft},
    games,
    models::{ModelArgs, Role},
    progress_bar, refuse, transcripts,
};

/// A script's trials between two updates of the progress bar.
const BATCH: usize = 512;
/// The validation trials on which `--control` scores each candidate.
const CONTROL_TRIALS: usize = 500;
/// An opponent file of more bytes would be most of every transcript, and is left out.
const REPLAYED_FILE: usize = 8 * 1024;

choice! {
    enum Script as "script" { Random = "random", Generic = "generic", Demonstrator = "demonstrator", Tutor = "tutor" }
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
    /// Score a script in place of a model: random, or a teacher that a warm start can imitate: generic,
    /// demonstrator or tutor
    #[arg(long, value_name = "NAME", conflicts_with_all = ["model", "method"])]
    scripted: Option<Script>,
    /// Put this plan in each note, in place of the model's own. Its lines may be parted by " | "
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["scripted", "intervene"])]
    plan: Option<String>,
    /// Score the strongest untrained control: the base model, with the temperature and the forced plan
    /// that do best on validation seeds
    #[arg(long, conflicts_with_all = ["scripted", "intervene", "plan", "method", "temperature", "endpoint"])]
    control: bool,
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
    let text = if args.json { output::json(&output)? } else { output::table(game, &output) };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

enum Player {
    Model(Agent, Method),
    Script(Script),
}

impl Player {
    fn model(&self) -> Option<&Model> {
        match self {
            Self::Model(agent, _) => agent.model(),
            Self::Script(_) => None,
        }
    }

    /// Whether it is a tutor, or a tutor's pupil.
    fn is_tutored(&self) -> bool {
        matches!(self, Self::Script(Script::Tutor))
            || self.model().is_some_and(|model| games::is_tutored(&model.tokenizer))
    }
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
    let is_trained = !args.control && args.method.is_none_or(Method::is_trained);
    let role = if is_trained { Role::Mage } else { Role::Base };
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

/// The text of `--plan`, if it is one that this player could read.
fn forced_plan(text: &str, player: &Player, rules: Rules) -> Result<String> {
    let lines = text.lines().flat_map(|line| line.split(" | ")).map(str::trim);
    let plan = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    let has_notes =
        matches!(rules.memory, MemoryMode::Reflection | MemoryMode::Both) && rules.episodes > 1;
    let pocket_model = player.model().filter(|model| model.tokenizer.manner().is_none());
    let Some(model) = pocket_model.filter(|_| has_notes) else {
        return Err(refuse(
            "--plan needs a pocket model, --memory reflection or both, and more than one of --episodes",
        ));
    };
    match (writes_generic_notes(&model.tokenizer), Plan::parse(&plan)) {
        (true, None) => Err(refuse(
            "--plan must be any rules, like \"When they take 5: I take 1.\", and then one of \"I will \
             decide as I go.\", \"I will try something new.\" and \"I will do the same again.\"",
        )),
        (false, Some(_)) => Err(refuse(
            "a tutor taught this model, so --plan must be a sentence like the last one of its own notes",
        )),
        _ => Ok(plan),
    }
}

pub async fn measure(args: &Args) -> Result<Output> {
    let mut evaluation = args.evaluation()?;
    let (mut player, memory) = player(args, games::find(&args.game)?).await?;
    let game = games::find_for(&args.game, player.is_tutored())?;
    evaluation.rules.memory = memory;
    if args.intervene == Some(Intervention::Swap)
        && (memory == MemoryMode::None || args.episodes == 1)
    {
        return Err(refuse(
            "--intervene swap needs a memory to swap: more than one of --episodes, and a --memory \
             other than none",
        ));
    }
    let plan = args.plan.as_deref().map(|text| forced_plan(text, &player, evaluation.rules));
    let mut plan = plan.transpose()?;
    if let (true, Player::Model(Agent::Local(model, _), _)) = (args.control, &mut player) {
        eprintln!("Choosing the control's temperature and plan, on validation seeds");
        let control = Control::strongest(model, game, &evaluation, CONTROL_TRIALS).await?;
        model.settings.temperature = control.temperature;
        plan = control.plan;
    }
    let evaluator = Evaluator::new(game, evaluation.clone())?.with_plan(plan.as_deref());
    if args.scripted == Some(Script::Demonstrator)
        && evaluator.replay(0).start(game)?.environment().demonstrator().is_none()
    {
        return Err(refuse(format!("{} has no demonstrator; try --scripted generic", game.name())));
    }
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
            Player::Script(Script::Generic) => {
                evaluator.play_scripted(GenericTeacher::new, batch)?
            }
            Player::Script(Script::Demonstrator) => {
                evaluator.play_scripted(GenericTeacher::with_demonstrator, batch)?
            }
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
        if let (0, Some(model)) = (first, player.model()) {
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
    if let (1.., Some(model)) = (forgetful_prompts, player.model()) {
        eprintln!("warning: in {forgetful_prompts} prompts, {}", model.forgetting());
    }

    let (Opponent::Named(opponent) | Opponent::File { name: opponent, .. }) = evaluation.opponent;
    let weights = match &player {
        Player::Model(Agent::Local(_, weights), _) => Some(*weights),
        _ => None,
    };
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
        plan,
        weights,
        endpoint,
        forgetful_prompts,
        report: tally.report(evaluator.bounds()),
        plans: tally.plans(),
    })
}
