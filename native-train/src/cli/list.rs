//! `mage list`.

use std::io::Write;

use anyhow::Result;
use mage_core::{Game, Protocol, choice};
use mage_games::{GAMES, PRESETS, Preset};
use serde::Serialize;
use serde_json::json;

use crate::{
    cli::{help, settings},
    find_game,
    terminal::{columns, wrapped},
};

choice! {
    enum Topic as "list" {
        Games = "games", Opponents = "opponents", Presets = "presets", Settings = "settings",
    }
}

#[derive(clap::Args)]
pub struct Args {
    /// What to list. A world's opponents are families of tasks. The settings are those that a recipe
    /// and `mage train --set` take, each with its default
    #[arg(value_name = "games|opponents|presets|settings", default_value = "games")]
    topic: Topic,
    #[arg(long, help = format!("List only what belongs to this game. {}", help::games_and_bridge()))]
    game: Option<String>,
    /// Print a JSON array in place of the table
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let game = args.game.as_deref().map(find_game).transpose()?;
    let games = game.map_or(GAMES.to_vec(), |game| vec![game]);
    let (json, text) = match args.topic {
        Topic::Games => both(games.into_iter().map(GameEntry::of).collect(), games_text),
        Topic::Opponents => both(games.into_iter().flat_map(opponents).collect(), opponents_text),
        Topic::Presets => both(presets(game)?, presets_text),
        Topic::Settings => both(settings::all(game)?, settings::render),
    };
    Ok(writeln!(std::io::stdout(), "{}", if args.json { json } else { text })?)
}

/// The entries as JSON and as text.
fn both<T: Serialize>(entries: Vec<T>, render: fn(&[T]) -> String) -> (String, String) {
    (json!(entries).to_string(), render(&entries))
}

fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows = std::iter::once(headings.map(String::from)).chain(rows);
    columns(&rows.map(Vec::from).collect::<Vec<_>>(), N)
}

#[derive(Serialize)]
struct GameEntry {
    name: &'static str,
    title: &'static str,
    players: usize,
    protocol: Protocol,
    unit: &'static str,
    rules: String,
}

impl GameEntry {
    fn of(game: &dyn Game) -> Self {
        Self {
            name: game.name(),
            title: game.title(),
            players: if game.is_solo() { 1 } else { 2 },
            protocol: game.default_protocol(),
            unit: game.unit(),
            rules: game.rules(),
        }
    }
}

/// The table of the games. A single game's rules follow it.
fn games_text(games: &[GameEntry]) -> String {
    let row = |GameEntry { name, title, players, protocol, unit, .. }: &GameEntry| {
        [name, title, players.to_string().as_str(), protocol.name(), unit].map(String::from)
    };
    let table = table(["game", "title", "players", "protocol", "unit"], games.iter().map(row));
    match games {
        [only] => format!("{table}\n\n{}", wrapped(&only.rules, "")),
        _ => table,
    }
}

#[derive(Serialize)]
struct OpponentEntry {
    game: &'static str,
    name: &'static str,
    about: &'static str,
    default: bool,
    /// Whether it is the default of the `ood` split.
    ood_default: bool,
}

fn opponents(game: &dyn Game) -> impl Iterator<Item = OpponentEntry> {
    game.opponents().iter().enumerate().map(|(index, opponent)| OpponentEntry {
        game: game.name(),
        name: opponent.name,
        about: opponent.about,
        default: index == 0,
        ood_default: opponent.name == game.unseen_opponent(),
    })
}

fn opponents_text(opponents: &[OpponentEntry]) -> String {
    let row = |entry: &OpponentEntry| {
        let (game, role) = match (entry.default, entry.ood_default) {
            (true, _) => (entry.game, " (default)"),
            (_, true) => ("", " (default for ood)"),
            _ => ("", ""),
        };
        [game.to_owned(), format!("{}{role}", entry.name), entry.about.to_owned()]
    };
    table(["game", "opponent", "about"], opponents.iter().map(row))
}

#[derive(Serialize)]
struct PresetEntry {
    name: &'static str,
    game: String,
    /// The comment at the top of the preset.
    about: String,
    /// The preset as TOML, which a recipe of one's own can start from.
    text: &'static str,
}

fn presets(game: Option<&dyn Game>) -> Result<Vec<PresetEntry>> {
    let entry = |&Preset { name, text, .. }: &Preset| {
        let table: toml::Table = text.parse()?;
        let game = table.get("game").and_then(toml::Value::as_str).unwrap_or_default().to_owned();
        let comment = text.lines().map_while(|line| line.strip_prefix('#')).map(str::trim);
        Ok(PresetEntry { name, game, about: comment.collect::<Vec<_>>().join(" "), text })
    };
    let mut presets = PRESETS.iter().map(entry).collect::<Result<Vec<_>>>()?;
    presets.retain(|preset| game.is_none_or(|game| game.name() == preset.game));
    Ok(presets)
}

fn presets_text(presets: &[PresetEntry]) -> String {
    if presets.is_empty() {
        return "No preset is for this game. A recipe needs only its `game`.".into();
    }
    let entry = |PresetEntry { name, game, about, .. }: &PresetEntry| {
        format!("{name} ({game})\n{}", wrapped(about, "    ")).trim_end().to_owned()
    };
    presets.iter().map(entry).collect::<Vec<_>>().join("\n")
}
