//! `mage play`: a person takes the opponent's seat, in the terminal.

mod alone;

use std::{
    io::{BufRead, Write},
    sync::Once,
    time::SystemTime,
};

use anyhow::Result;
use mage_core::{Answer, MetaEpisode, Question, Rules, Seat, Seed, Split, Want};
use mage_learn::GenerationRequest;
use mage_model::{Model, Session};

use crate::models::{ModelArgs, Role};

#[derive(clap::Args)]
pub struct Args {
    /// kuhn, tictactoe, sokoban, household, shop, treasure or tools
    #[arg(long)]
    game: String,
    /// The agent's seat: first or second
    #[arg(long, default_value = "second")]
    seat: Seat,
    /// Episodes to play, from 1 to 100
    #[arg(long, default_value_t = Rules::default().episodes)]
    episodes: usize,
    /// Hands an episode of Kuhn poker, from 1 to 20
    #[arg(long, default_value_t = Rules::default().hands)]
    hands: usize,
    /// Decides the deals and the sampling [default: from the clock]
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    model: ModelArgs,
}

pub async fn run(args: Args) -> Result<()> {
    let game = mage_games::game(&args.game)?;
    let mut rules = Rules { episodes: args.episodes, hands: args.hands, ..Rules::default() };
    rules.validate()?;
    let model = args.model.load(game, Role::Mage).await?;
    rules.memory = model.settings.memory.unwrap_or(rules.memory);
    let clock = || SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.subsec_micros().into());
    let seed = Seed(args.seed.unwrap_or_else(clock));
    if game.is_solo() {
        return alone::run(game, &model, rules, seed).await;
    }
    // The task's own opponent is never asked for a move.
    let anyone = game.default_population();
    let mut meta = MetaEpisode::new(anyone.draw(seed, Split::Test), rules, args.seat, seed);

    let mut out = std::io::stdout();
    writeln!(out, "{}, seed {}. Type quit to leave.", game.title(), seed.0)?;
    let (mut episodes_shown, mut lines_shown) = (0, 0);
    loop {
        if episodes_shown < meta.records().len() {
            (episodes_shown, lines_shown) = (meta.records().len(), 0);
            let counts = if episodes_shown == rules.episodes { ": this one counts" } else { "" };
            writeln!(out, "\nEpisode {episodes_shown} of {}{counts}", rules.episodes)?;
        }
        for line in &meta.environment().opponent_text()[lines_shown..] {
            writeln!(out, "{line}")?;
            lines_shown += 1;
        }
        if let Want::OpponentMove(legal) = meta.want() {
            let Some(action) = ask_person(&legal)? else { return Ok(()) };
            meta.play_opponent(action)?;
        } else if let Some(question) = meta.question(seed.named("sampling")) {
            let answer = ask_model(&model, &question).await?;
            if let Answer::Reflection(text) = &answer {
                writeln!(out, "\nThe agent's note: {}", text.trim())?;
            }
            meta.answer(answer)?;
        } else {
            let scores: Vec<_> =
                meta.records().iter().map(|r| format!("{:+.2}", r.reward())).collect();
            return Ok(writeln!(out, "\nThe agent's {}: {}", game.unit(), scores.join(", "))?);
        }
    }
}

async fn ask_model(model: &Model, question: &Question) -> Result<Answer> {
    let mut session = Session::new(&model.decoder);
    let mut asking = GenerationRequest::new(model, &mut session, question)?;
    if asking.forgets() {
        static TOLD: Once = Once::new();
        TOLD.call_once(|| eprintln!("warning: from here on, {}", model.forgetting()));
    }
    loop {
        if let Some(answer) = asking.advance(model, &mut session).await? {
            return Ok(answer);
        }
    }
}

/// In lower case. None if the person leaves.
fn read_line() -> Result<Option<String>> {
    let mut line = Vec::new();
    let ended = std::io::stdin().lock().read_until(b'\n', &mut line)? == 0;
    let line = String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim().to_lowercase();
    if ended || line == "quit" || line == "q" {
        writeln!(std::io::stdout())?;
        return Ok(None);
    }
    Ok(Some(line))
}

/// Gives none if the person leaves.
fn ask_person(legal: &[String]) -> Result<Option<usize>> {
    let last_word =
        |text: &str| text.trim_end_matches('.').rsplit(' ').next().map(str::to_lowercase);
    let words: Vec<String> = legal.iter().filter_map(|text| last_word(text)).collect();
    let mut out = std::io::stdout();
    loop {
        write!(out, "  Your move ({}): ", words.join(", "))?;
        out.flush()?;
        let Some(line) = read_line()? else { return Ok(None) };
        let typed = last_word(&line).unwrap_or_default();
        if !typed.is_empty() {
            match words.iter().position(|word| word.starts_with(&typed)) {
                Some(action) => return Ok(Some(action)),
                None => writeln!(out, "  {typed:?} is not a legal move.")?,
            }
        }
    }
}
