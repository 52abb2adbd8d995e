//! A saved meta-episode: what happened, and the settings and seed that reproduce it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Answer, EpisodeRecord, Game, InputError, MemoryMode, MetaEpisode, NextStep, Opponent, Rules,
    Seat, Seed, Split,
};

const FORMAT: u32 = 1;

/// Writes a seed as a string, because it has 64 bits and many JSON readers keep only 53 bits of a
/// number.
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

/// Everything that determines a meta-episode except the agent's own answers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Replay {
    pub game: String,
    /// The opponent, or `None` if a person played that seat.
    pub opponent: Option<Opponent>,
    pub split: Split,
    pub rules: Rules,
    pub seat: Seat,
    /// The root seed. The task is drawn from its child `task`, and the agent samples from its child
    /// `sampling`.
    #[serde(with = "decimal")]
    pub luck: Seed,
    /// For each episode, the moves of the person who was the opponent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub opponent_moves: Vec<Vec<usize>>,
    /// The notes that were put in place of the agent's own, by episode, counted from 0. `None`
    /// removes the note.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub edits: BTreeMap<usize, Option<String>>,
}

impl Replay {
    /// The settings of a new meta-episode on the test split.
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

    /// Draws the task, and starts the meta-episode.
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

/// One saved meta-episode. It is a line of the file that `mage eval --transcripts` writes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Transcript {
    format: u32,
    pub trial: usize,
    pub opponent: String,
    pub seat: Seat,
    pub rewards: Vec<f64>,
    /// The record of each episode. The last may be unfinished.
    pub episodes: Vec<EpisodeRecord>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
}

impl Transcript {
    /// Saves `meta`, which was started from `replay`. The replay is left out if the memory mode is
    /// `archive`, because it could not reproduce the retrieved notes.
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

    /// The transcript of a meta-episode that has not begun.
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

    /// Refuses a transcript whose format this version cannot read.
    pub fn check_format(&self) -> Result<(), InputError> {
        let other = || {
            InputError(format!(
                "its format is {}, but this version reads format {FORMAT}",
                self.format
            ))
        };
        (self.format == FORMAT).then_some(()).ok_or_else(other)
    }

    /// A copy that ends with the note on `episode`, and in which the agent remembers `note` in
    /// place of its own.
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

    /// Rebuilds the meta-episode by replaying the saved steps. `visit` is called before each of the
    /// agent's steps.
    pub fn reconstruct(
        &self,
        game: &dyn Game,
        visit: impl FnMut(&MetaEpisode, &Answer),
    ) -> Result<MetaEpisode, InputError> {
        self.check_format()?;
        let replay = self.replay.as_ref().ok_or(InputError("it does not hold its seed".into()))?;
        let mut meta = replay.start(game)?;
        let mismatch = || InputError("its moves are not ones that its seed leads to".into());
        replay_episodes(&mut meta, &self.episodes, Some(replay), visit)
            .then_some(meta)
            .ok_or_else(mismatch)
    }
}

/// Replays the moves and notes of `episodes` in `meta`, which must not have begun. Returns whether
/// they were all legal and led to the same text. `visit` is called before each of the agent's
/// steps.
pub fn replay_episodes(
    meta: &mut MetaEpisode,
    episodes: &[EpisodeRecord],
    replay: Option<&Replay>,
    mut visit: impl FnMut(&MetaEpisode, &Answer),
) -> bool {
    let person = replay.filter(|replay| replay.opponent.is_none());
    while let Some(record) = episodes.get(meta.records().len() - 1) {
        let episode = meta.records().len() - 1;
        let made = record.moves.get(meta.records()[episode].moves.len());
        let answer = match (meta.next_step(), made, &record.reflection) {
            (NextStep::OpponentMove(_), ..) => {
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
            (NextStep::Move(legal), Some(made), _) if made.legal == legal => {
                let is_distribution = made.probabilities.len() == legal.len()
                    && made.probabilities.iter().all(|chance| (0.0..=1.0001).contains(chance));
                if made.action >= legal.len() || !(is_distribution || made.probabilities.is_empty())
                {
                    break;
                }
                Answer::Move { action: made.action, probabilities: made.probabilities.clone() }
            }
            (NextStep::Move(_), Some(made), _) if meta.environment().is_typing() => {
                Answer::Reflection(made.legal.concat())
            }
            (NextStep::Reflection, None, Some(note)) => Answer::Reflection(note.text.clone()),
            _ => break,
        };
        visit(meta, &answer);
        meta.answer(answer).expect("the answer fits the next step");
        if let Some(note) = replay.and_then(|replay| replay.edits.get(&episode)) {
            meta.rewrite(episode, note.clone());
        }
    }
    let agrees = |(saved, replayed): (&EpisodeRecord, &EpisodeRecord)| {
        saved.moves.len() == replayed.moves.len()
            && saved.reflection.is_some() == replayed.reflection.is_some()
            && (saved.text.is_empty() || saved.text == replayed.text)
    };
    episodes.len() <= meta.records().len() && episodes.iter().zip(meta.records()).all(agrees)
}
