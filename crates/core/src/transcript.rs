//! A meta-episode as it is saved: what happened, and what it takes to make it happen again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Answer, EpisodeRecord, Game, InputError, MemoryMode, MetaEpisode, Opponent, Rules, Seat, Seed,
    Split, Want,
};

const FORMAT: u32 = 1;

/// A seed has 64 bits, and many readers of JSON keep only 53 of a number.
mod decimal {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    use crate::Seed;

    pub fn serialize<S: Serializer>(seed: &Seed, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&seed.0)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Seed, D::Error> {
        String::deserialize(from)?.parse().map(Seed).map_err(D::Error::custom)
    }
}

/// All that decides a meta-episode, but for the agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Replay {
    pub game: String,
    /// None for a person.
    pub opponent: Option<Opponent>,
    pub split: Split,
    pub rules: Rules,
    pub seat: Seat,
    /// The task is drawn from its branch `task`, and the agent samples from `sampling`.
    #[serde(with = "decimal")]
    pub luck: Seed,
    /// A person's, for each episode.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub opponent_moves: Vec<Vec<usize>>,
    /// What is remembered of an episode, counted from 0, in place of the agent's own note.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub edits: BTreeMap<usize, Option<String>>,
}

impl Replay {
    /// Of the test split.
    pub fn new(
        game: &dyn Game,
        opponent: Option<Opponent>,
        rules: Rules,
        seat: Seat,
        luck: Seed,
    ) -> Self {
        let (game, (opponent_moves, edits)) = (game.name().to_owned(), Default::default());
        Self { game, opponent, split: Split::Test, rules, seat, luck, opponent_moves, edits }
    }

    pub fn start(&self, game: &dyn Game) -> Result<MetaEpisode, InputError> {
        self.rules.validate()?;
        // Against a person, the task's own opponent is never asked for a move.
        let population = match &self.opponent {
            Some(opponent) => game.population(&[(opponent.clone(), 1.0)])?,
            None => game.default_population(),
        };
        let task = population.draw(self.luck.named("task"), self.split);
        Ok(MetaEpisode::new(task, self.rules, self.seat, self.luck))
    }
}

/// A line of `mage eval --transcripts`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Transcript {
    format: u32,
    pub trial: usize,
    pub opponent: String,
    pub seat: Seat,
    pub rewards: Vec<f64>,
    /// The last may be unfinished.
    pub episodes: Vec<EpisodeRecord>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
}

impl Transcript {
    /// `replay` is what `meta` was started from. It is left out where it could not bring back what
    /// the agent read.
    pub fn of(trial: usize, meta: &MetaEpisode, replay: Option<Replay>) -> Self {
        let (mut episodes, mut opponent) = (meta.records().to_vec(), meta.task().describe());
        let mut replay = replay.filter(|replay| replay.rules.memory != MemoryMode::Archive);
        if let Some(replay) = &mut replay {
            for (episode, record) in episodes[..episodes.len() - 1].iter().enumerate() {
                let read = meta.memory().get(episode).and_then(|entry| entry.reflection.clone());
                if read.as_ref() != record.reflection.as_ref().map(|note| &note.text) {
                    replay.edits.insert(episode, read);
                }
            }
            if replay.opponent.is_none() {
                (opponent, replay.opponent_moves) =
                    ("a person".into(), meta.opponent_moves().to_vec());
                episodes.iter_mut().for_each(|record| record.regret = None);
            }
        }
        let rewards = episodes.iter().map(EpisodeRecord::reward).collect();
        Self { format: FORMAT, trial, opponent, seat: meta.seat(), rewards, episodes, replay }
    }

    /// One that has not begun.
    pub fn unplayed(replay: Replay) -> Self {
        let (opponent, rewards, episodes) = Default::default();
        Self {
            format: FORMAT,
            trial: 0,
            opponent,
            seat: replay.seat,
            rewards,
            episodes,
            replay: Some(replay),
        }
    }

    pub fn check_format(&self) -> Result<(), InputError> {
        let other = || {
            InputError(format!(
                "its format is {}, but this version reads format {FORMAT}",
                self.format
            ))
        };
        (self.format == FORMAT).then_some(()).ok_or_else(other)
    }

    /// Up to the note on `episode`, of which the agent is to remember `note` instead.
    pub fn rewritten(&self, episode: usize, note: Option<String>) -> Self {
        let mut new = self.clone();
        new.episodes.truncate(episode + 1);
        new.rewards.truncate(episode + 1);
        if let Some(replay) = &mut new.replay {
            replay.opponent_moves.truncate(episode + 1);
            replay.edits.retain(|&edited, _| edited < episode);
            let own = self
                .episodes
                .get(episode)
                .and_then(|record| Some(&record.reflection.as_ref()?.text));
            replay.edits.extend((own != note.as_ref()).then_some((episode, note)));
        }
        new
    }

    /// Plays it again, as far as it goes. `visit` is shown each of the agent's steps before it is taken.
    pub fn retrace(
        &self,
        game: &dyn Game,
        visit: impl FnMut(&MetaEpisode, &Answer),
    ) -> Result<MetaEpisode, InputError> {
        self.check_format()?;
        let replay = self.replay.as_ref().ok_or(InputError("it does not hold its seed".into()))?;
        let mut meta = replay.start(game)?;
        let astray = || InputError("its moves are not ones that its seed leads to".into());
        retrace(&mut meta, &self.episodes, Some(replay), visit).then_some(meta).ok_or_else(astray)
    }
}

/// Gives `meta`, which has not begun, the moves and notes of `episodes`. Says whether they all fit, and
/// lead to the same text.
pub fn retrace(
    meta: &mut MetaEpisode,
    episodes: &[EpisodeRecord],
    replay: Option<&Replay>,
    mut visit: impl FnMut(&MetaEpisode, &Answer),
) -> bool {
    let person = replay.filter(|replay| replay.opponent.is_none());
    while let Some(record) = episodes.get(meta.records().len() - 1) {
        let episode = meta.records().len() - 1;
        let made = record.moves.get(meta.records()[episode].moves.len());
        let answer = match (meta.want(), made, &record.reflection) {
            (Want::OpponentMove(_), ..) => {
                let Some(person) = person else {
                    meta.run_opponent();
                    continue;
                };
                let listed = person
                    .opponent_moves
                    .get(episode)
                    .and_then(|moves| moves.get(meta.opponent_moves()[episode].len()));
                match listed.map(|&action| meta.play_opponent(action)) {
                    Some(Ok(())) => continue,
                    _ => break,
                }
            }
            (Want::Move(legal), Some(made), _) if made.legal == legal => {
                let is_whole = made.probabilities.len() == legal.len()
                    && made.probabilities.iter().all(|chance| (0.0..=1.0001).contains(chance));
                if made.action >= legal.len() || !(is_whole || made.probabilities.is_empty()) {
                    break;
                }
                Answer::Move { action: made.action, probabilities: made.probabilities.clone() }
            }
            (Want::Move(_), Some(made), _) if meta.environment().is_typing() => {
                Answer::Reflection(made.legal.concat())
            }
            (Want::Reflection, None, Some(note)) => Answer::Reflection(note.text.clone()),
            _ => break,
        };
        visit(meta, &answer);
        meta.answer(answer).expect("it is what was wanted");
        if let Some(note) = replay.and_then(|replay| replay.edits.get(&episode)) {
            meta.rewrite(episode, note.clone());
        }
    }
    let agrees = |(theirs, ours): (&EpisodeRecord, &EpisodeRecord)| {
        theirs.moves.len() == ours.moves.len()
            && theirs.reflection.is_some() == ours.reflection.is_some()
            && (theirs.text.is_empty() || theirs.text == ours.text)
    };
    episodes.len() <= meta.records().len() && episodes.iter().zip(meta.records()).all(agrees)
}
