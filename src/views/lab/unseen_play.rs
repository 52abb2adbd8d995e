//! Plays meta-episodes that are not shown.

use mage_core::{EpisodeRecord, MetaEpisode, NextStep, Replay};

use crate::{
    engine::{Engine, ModelId},
    influence::{changes, move_questions},
};

/// The rollouts that make a group of eight with the one on show.
pub const PEERS: usize = 7;
/// The most meta-episodes that are tried in search of an example.
const CANDIDATES: usize = 24;
/// An example will do if this share of the second episode's moves depends on the note.
const TELLING: f64 = 0.2;

/// Plays `replay` until it is over, or needs a person's move that it does not list.
pub async fn play_unseen(
    engine: Engine,
    model: ModelId,
    replay: &Replay,
) -> Result<MetaEpisode, String> {
    let game = mage_games::game(model.game).map_err(|error| error.to_string())?;
    let mut meta = replay.start(game).map_err(|error| error.to_string())?;
    loop {
        let episode = meta.records().len() - 1;
        if let Some(question) = meta.question(replay.luck.named("sampling")) {
            let answer = engine.ask(model, question, async |_| {}).await?;
            meta.answer(answer).map_err(|error| error.to_string())?;
            replay.edits.get(&episode).inspect(|&note| meta.rewrite(episode, note.clone()));
        } else if replay.opponent.is_some() && meta.next_step() != NextStep::Nothing {
            meta.run_opponent();
        } else {
            let moves = replay.opponent_moves.get(episode);
            let listed = moves.and_then(|moves| moves.get(meta.opponent_moves()[episode].len()));
            if listed.is_none_or(|&action| meta.play_opponent(action).is_err()) {
                return Ok(meta);
            }
        }
    }
}

/// The first of the candidates in which the first note matters, and whose group ends with different
/// scores, so that its advantages are not zero. Failing that, the one in which the note matters most.
pub async fn telling_example(
    engine: Engine,
    model: ModelId,
    candidates: impl Iterator<Item = Replay>,
) -> Result<Replay, String> {
    let mut best = (f64::MIN, None);
    for replay in candidates.take(CANDIDATES) {
        let meta = play_unseen(engine, model, &replay).await?;
        let change = match meta.memory().first().and_then(|entry| entry.reflection.as_ref()) {
            Some(note) => changes(engine, model, &move_questions(&meta, 1), note, &[""]).await?[0],
            None => -1.0,
        };
        if change >= TELLING {
            let end = |episodes: &[EpisodeRecord]| {
                (episodes.len(), episodes.last().map(EpisodeRecord::reward))
            };
            let peers = engine.group(model, replay.clone(), PEERS).await?;
            if peers.iter().any(|peer| end(peer) != end(meta.records())) {
                return Ok(replay);
            }
        }
        if change > best.0 {
            best = (change, Some(replay));
        }
    }
    best.1.ok_or("Choose an opponent, and press “New meta-episode”.".into())
}
