//! A run together with what it was set up from, so that it can be saved, shared and played again.

use leptos::prelude::*;
use mage_core::{MemoryMode, Replay, Transcript};

use crate::{
    address::Options,
    engine::ModelId,
    job::pause,
    run::{Cursor, Next, Run},
    share::check,
    store,
};

const TOKEN_PAUSE: u32 = 130;

#[derive(Clone, Copy)]
pub struct Bout {
    pub run: Run,
    /// Its moves and edits may run ahead of the meta-episode, and are then played as they fall due.
    replay: RwSignal<Replay>,
}

impl Bout {
    /// Goes on from where the transcript ends.
    pub fn open(model: ModelId, transcript: &Transcript) -> Result<Self, String> {
        let replay = transcript.replay.clone().ok_or("it does not say how it was set up")?;
        check(&replay)?;
        let game = mage_games::game(model.game).map_err(|error| error.to_string())?;
        let meta = transcript.retrace(game, |_, _| {}).map_err(|error| error.to_string())?;
        let bout = Self { run: Run::of(model, meta, replay.luck), replay: RwSignal::new(replay) };
        untrack(|| bout.run.show(usize::MAX));
        Ok(bout)
    }

    /// `replay` has been checked.
    pub fn new(model: ModelId, replay: Replay) -> Self {
        Self::open(model, &Transcript::unplayed(replay)).expect("it was checked")
    }

    /// The one that was left under `key`, if the address allows it, and else a new one. It is kept
    /// there after each move.
    pub fn kept(model: ModelId, key: String, new: Replay, fits: impl Fn(&Replay) -> bool) -> Self {
        let left = store::recall::<Transcript>(&key).filter(|left| {
            left.replay.as_ref().is_some_and(|left| left.rules == new.rules && fits(left))
        });
        let bout = left.and_then(|left| Self::open(model, &left).ok());
        let bout = bout.unwrap_or_else(|| Self::new(model, new));
        Effect::new(move || store::keep(&key, &bout.transcript()));
        bout
    }

    /// A game against the visitor.
    pub fn with_visitor(model: ModelId, key: String, options: Options) -> Self {
        let game = mage_games::game(model.game).expect("a model has its game");
        let new =
            Replay::new(game, None, options.rules(game), mage_core::Seat::Second, options.luck());
        Self::kept(model, key, new, |left| options.seed.is_none_or(|seed| seed == left.luck.0))
    }

    /// From the start, with nothing played or edited. The rules stay.
    pub fn restart(self, change: impl FnOnce(&mut Replay)) {
        let mut replay = self.replay.get_untracked();
        (replay.opponent_moves, replay.edits) = Default::default();
        change(&mut replay);
        let game = mage_games::game(&replay.game).expect("it was checked");
        self.run.restart(replay.start(game).expect("it was checked"), replay.luck);
        self.replay.set(replay);
    }

    pub fn transcript(self) -> Transcript {
        Transcript::of(0, &self.run.meta.read(), Some(self.replay.get()))
    }

    /// With the moves and edits so far.
    pub fn replay(self) -> Replay {
        self.transcript().replay.expect("it was checked")
    }

    /// The address that opens it in the lab.
    pub fn link(self) -> String {
        self.run.agent().link(&self.replay())
    }

    pub fn has_person(self) -> bool {
        self.replay.read_untracked().opponent.is_none()
    }

    /// The person's next move, if it is already known.
    fn listed_move(self) -> Option<usize> {
        let (meta, replay) = (self.run.meta.read_untracked(), self.replay.read_untracked());
        let episode = meta.records().len() - 1;
        replay.opponent_moves.get(episode)?.get(meta.opponent_moves()[episode].len()).copied()
    }

    /// Makes the person's move, if it is their turn.
    pub fn take(self, action: usize) -> bool {
        untrack(|| self.run.next()) == Next::OpponentMove
            && self.run.meta.write().play_opponent(action).is_ok()
    }

    async fn step(self, token_pause: u32) -> Result<(), String> {
        let (Cursor { episode, .. }, next) =
            (self.run.shown.get_untracked(), untrack(|| self.run.next()));
        self.run.step(token_pause).await?;
        let edit = self.replay.read_untracked().edits.get(&episode).cloned();
        if let Some(note) = edit.filter(|_| next == Next::Reflection) {
            self.run.meta.write().rewrite(episode, note);
        }
        Ok(())
    }

    /// Goes on until the visitor is needed, at a pace that can be followed.
    pub async fn play_slowly(self) -> Result<(), String> {
        loop {
            pause(match untrack(|| self.run.next()) {
                Next::AgentMove => 450,
                Next::Reflection => 700,
                Next::Round => 1400,
                Next::OpponentMove | Next::Episode | Next::Nothing => return Ok(()),
            })
            .await;
            self.step(TOKEN_PAUSE).await?;
        }
    }

    /// Goes on until it is over, or the person has a move to make that is not known.
    pub async fn play_out(self) -> Result<(), String> {
        loop {
            let listed = self.listed_move();
            match untrack(|| self.run.next()) {
                Next::Nothing => return Ok(()),
                Next::OpponentMove if self.has_person() => match listed {
                    Some(action) if self.take(action) => continue,
                    _ => return Ok(()),
                },
                Next::Round if self.has_person() && listed.is_none() => pause(1000).await,
                _ => {}
            }
            self.step(0).await?;
        }
    }

    /// Whether its memory is notes, which can be edited.
    pub fn has_notes(self) -> bool {
        self.run.rules.memory == MemoryMode::Reflection && self.run.rules.episodes > 1
    }
}
