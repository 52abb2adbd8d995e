//! A playback together with the setup that it was started from, so that it can be saved, shared and
//! replayed.

use leptos::prelude::*;
use mage_core::{MemoryMode, MetaEpisode, Replay, Seat, Transcript};

use crate::{
    boards::GameView,
    engine::ModelId,
    job::{Job, pause},
    playback::{Cursor, Next, Playback},
    share::check,
    store,
    undo::Undo,
    url_options::UrlOptions,
};

const TOKEN_PAUSE: u32 = 130;
/// The pause between the rounds of a simultaneous game. It can be short, because the board shows a
/// round until the next has been played.
const SIMULTANEOUS_PAUSE: u32 = 150;

#[derive(Clone, Copy)]
pub struct SavedMatch {
    pub playback: Playback,
    /// The setup. It may list a person's moves and note edits that the meta-episode has not reached
    /// yet, which are applied when it does.
    replay: RwSignal<Replay>,
}

fn rebuild(model: ModelId, transcript: &Transcript) -> Result<(Replay, MetaEpisode), String> {
    let replay = transcript.replay.clone().ok_or("it does not say how it was set up")?;
    check(&replay)?;
    let game = mage_games::game(model.game).map_err(|error| error.to_string())?;
    let meta = transcript.reconstruct(game, |_, _| {}).map_err(|error| error.to_string())?;
    Ok((replay, meta))
}

impl SavedMatch {
    /// Restores a match, which continues from where the transcript ends.
    pub fn open(model: ModelId, transcript: &Transcript) -> Result<Self, String> {
        let (replay, meta) = rebuild(model, transcript)?;
        let saved_match = Self {
            playback: Playback::of(model, meta, replay.luck),
            replay: RwSignal::new(replay),
        };
        untrack(|| saved_match.playback.show(usize::MAX));
        Ok(saved_match)
    }

    /// Starts a new match. `replay` must pass [`check`].
    pub fn new(model: ModelId, replay: Replay) -> Self {
        Self::open(model, &Transcript::unplayed(replay)).expect("it was checked")
    }

    /// Restores the match that is stored under `key` for the present URL, if it has the rules of `new`
    /// and `fits` accepts it. Otherwise starts `new`. Either way, the match is [kept](Self::keep).
    pub fn restore_or_new(
        model: ModelId,
        key: &str,
        options: UrlOptions,
        new: Replay,
        fits: &dyn Fn(&Replay) -> bool,
    ) -> Self {
        let restore = |key: &str| {
            let stored = store::load_open::<Transcript>(key)?;
            let replay = stored.replay.as_ref()?;
            Self::open(model, &stored).ok().filter(|_| replay.rules == new.rules && fits(replay))
        };
        let restored = restore(&options.key(key)).or_else(|| restore(key));
        restored.unwrap_or_else(|| Self::new(model, new)).keep(options.key(key))
    }

    /// Stores the match under `key` now, and again after each move.
    pub fn keep(self, key: String) -> Self {
        Effect::new(move || store::store_open(&key, &self.transcript()));
        self
    }

    /// Restores or starts a match in which the visitor is the opponent.
    pub fn with_visitor(
        game_view: &GameView,
        model: ModelId,
        key: &str,
        options: UrlOptions,
    ) -> Self {
        let rules = game_view.settings(model, options);
        let new = Replay::new(game_view.game, None, rules, Seat::Second, options.luck());
        Self::restore_or_new(model, key, options, new, &|stored| {
            options.seed.is_none_or(|seed| seed == stored.luck.0)
        })
    }

    /// Whether the person in the opponent's seat has made a move.
    pub fn has_begun(self) -> bool {
        self.playback.meta.read().opponent_moves().iter().any(|moves| !moves.is_empty())
    }

    /// The unplayed match with this one's setup, after `change` has altered that. The rules must stay
    /// the same.
    pub fn anew(self, change: impl FnOnce(&mut Replay)) -> Transcript {
        let mut replay = self.replay.get_untracked();
        (replay.opponent_moves, replay.edits) = Default::default();
        change(&mut replay);
        Transcript::unplayed(replay)
    }

    /// Puts a match with the same rules in this one's place, and has `job` play on.
    pub fn switch_to(self, transcript: Transcript, job: Job) {
        let (replay, meta) = rebuild(self.playback.model, &transcript).expect("it was checked");
        self.playback.restart(meta, replay.luck);
        self.replay.set(replay);
        untrack(|| self.playback.show(usize::MAX));
        job.start(self.play_slowly());
    }

    /// Does what [`switch_to`](Self::switch_to) does, and lets the visitor undo it.
    pub fn replace(self, transcript: Transcript, job: Job, undo: Undo) {
        if untrack(|| self.has_begun()) {
            let old = untrack(|| self.transcript());
            undo.offer("Your game was put away.", move || self.replace(old, job, undo));
        }
        self.switch_to(transcript, job);
    }

    pub fn transcript(self) -> Transcript {
        Transcript::of(0, &self.playback.meta.read(), Some(self.replay.get()))
    }

    /// The setup, with the person's moves and the edits so far.
    pub fn replay(self) -> Replay {
        self.transcript().replay.expect("it was checked")
    }

    /// The link that opens this match in the lab.
    pub fn link(self) -> String {
        self.playback.agent().link(&self.replay())
    }

    pub fn has_person(self) -> bool {
        self.replay.read_untracked().opponent.is_none()
    }

    /// The person's next move, if the setup lists it.
    fn recorded_move(self) -> Option<usize> {
        let (meta, replay) = (self.playback.meta.read_untracked(), self.replay.read_untracked());
        let episode = meta.records().len() - 1;
        replay.opponent_moves.get(episode)?.get(meta.opponent_moves()[episode].len()).copied()
    }

    /// Makes the person's move, if it is their turn.
    pub fn play_person(self, action: usize) -> bool {
        untrack(|| self.playback.next()) == Next::OpponentMove
            && self.playback.meta.write().play_opponent(action).is_ok()
    }

    async fn step(self, token_pause: u32) -> Result<(), String> {
        let (Cursor { episode, .. }, next) =
            (self.playback.shown.get_untracked(), untrack(|| self.playback.next()));
        self.playback.step(token_pause).await?;
        let edit = self.replay.read_untracked().edits.get(&episode).cloned();
        if let Some(note) = edit.filter(|_| next == Next::Reflection) {
            self.playback.meta.write().rewrite(episode, note);
        }
        Ok(())
    }

    /// Plays until the visitor has to act, with pauses so that each step can be followed.
    pub async fn play_slowly(self) -> Result<(), String> {
        let is_simultaneous = self.playback.is_simultaneous();
        loop {
            pause(match untrack(|| self.playback.next()) {
                Next::AgentMove if is_simultaneous => 0,
                Next::Round if is_simultaneous => SIMULTANEOUS_PAUSE,
                Next::AgentMove => 450,
                Next::Reflection => 700,
                Next::Round => 1400,
                Next::OpponentMove | Next::Episode | Next::Nothing => return Ok(()),
            })
            .await;
            self.step(TOKEN_PAUSE).await?;
        }
    }

    /// Plays at full speed until the match is over, or needs a person's move that the setup does
    /// not list.
    pub async fn play_out(self) -> Result<(), String> {
        loop {
            let recorded = self.recorded_move();
            match untrack(|| self.playback.next()) {
                Next::Nothing => return Ok(()),
                Next::OpponentMove if self.has_person() => match recorded {
                    Some(action) if self.play_person(action) => continue,
                    _ => return Ok(()),
                },
                Next::Round if self.has_person() && recorded.is_none() => {
                    let is_simultaneous = self.playback.is_simultaneous();
                    pause(if is_simultaneous { SIMULTANEOUS_PAUSE } else { 1000 }).await;
                }
                _ => {}
            }
            self.step(0).await?;
        }
    }

    /// Whether the agent's memory consists of notes, which can be edited.
    pub fn has_notes(self) -> bool {
        self.playback.rules.memory == MemoryMode::Reflection && self.playback.rules.episodes > 1
    }
}
