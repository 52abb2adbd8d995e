//! Checks that the lab's link gives the meta-episode that is on the screen, by following it.

use leptos::prelude::*;
use mage_core::EpisodeRecord;

use super::{state::LabState, unseen_play::play_unseen};
use crate::{
    boards::GameView,
    engine::{Engine, ModelId, Role},
    job::Job,
    share,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Unchecked,
    Faithful,
    /// Why no link gives this meta-episode.
    Impossible(&'static str),
}

fn is_same(one: &EpisodeRecord, other: &EpisodeRecord) -> bool {
    let moves = |record: &EpisodeRecord| {
        Vec::from_iter(record.moves.iter().map(|made| made.legal[made.action].clone()))
    };
    moves(one) == moves(other) && one.reflection == other.reflection
}

async fn check(
    engine: Engine,
    game_view: &GameView,
    agent: ModelId,
    state: LabState,
) -> Result<Link, String> {
    let link = state.link(agent).unwrap_or_default();
    let followed = share::read(game_view.game, link.split_once('?').map_or("", |(_, query)| query));
    let rules = state.transcript.replay.as_ref().map(|replay| replay.rules);
    let cause = match followed {
        _ if agent.role == Role::Custom => "it cannot carry your own model. Use Export",
        _ if link.len() > share::LONGEST => "it would be too long. Use Export",
        Err(_) => "it cannot carry these settings. Use Export",
        Ok((replay, _)) if Some(replay.rules) != rules => {
            "it cannot carry this game’s protocol or kind of memory. Use Export"
        }
        Ok((replay, _)) => {
            let played = play_unseen(engine, state.player(agent), &replay).await?;
            let (played, shown) = (played.records(), &state.transcript.episodes);
            if played.len() == shown.len() && played.iter().zip(shown).all(|(a, b)| is_same(a, b)) {
                return Ok(Link::Faithful);
            }
            "from the same seed, this page’s agent plays otherwise. Use Export"
        }
    };
    Ok(Link::Impossible(cause))
}

/// Checks the link of each `settled` state.
pub fn checked(
    engine: Engine,
    game_view: &'static GameView,
    agent: ModelId,
    settled: Signal<Option<LabState>>,
) -> RwSignal<Link> {
    let (link, job) = (RwSignal::new(Link::Unchecked), Job::new());
    Effect::new(move || {
        link.set(Link::Unchecked);
        let Some(state) = settled.get() else { return job.stop() };
        job.start(async move {
            let unplayable = Link::Impossible("the agent could not play it again. Use Export");
            link.set(check(engine, game_view, agent, state).await.unwrap_or(unplayable));
            Ok(())
        });
    });
    link
}
