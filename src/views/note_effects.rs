//! What a note in a notebook does to the agent's play.

use leptos::prelude::*;

use crate::{
    attention::Grown,
    engine::Engine,
    influence::{Influence, NOTICEABLE, changes, influences, move_questions},
    job::Job,
    playback::Playback,
};

/// A note is measured on this many moves. Later in an episode, the episode's own text outweighs it.
const MEASURED_MOVES: usize = 6;

/// Once the note on `episode` is written, finds the share of the agent's moves that it changes, and the
/// phrases that do so. The model is asked for the first moves of that episode again, with the note.
pub fn marked_phrases(
    playback: Playback,
    episode: usize,
) -> RwSignal<Option<(f64, Vec<Influence>)>> {
    let (engine, job, found) = (expect_context::<Engine>(), Job::new(), RwSignal::new(None));
    let grown = use_context::<Grown>();
    let note = Memo::new(move |_| playback.meta.read().memory().get(episode)?.reflection.clone());
    Effect::new(move || {
        found.set(None);
        let Some(note) = note.get() else { return job.stop() };
        let meta = playback.meta.read_untracked();
        let (mut questions, memory) =
            (move_questions(&meta, episode), meta.prompt_of_episode(episode + 1).memory);
        questions.truncate(MEASURED_MOVES);
        questions.iter_mut().for_each(|question| question.prompt.memory.clone_from(&memory));
        let model = playback.model.after(meta.records());
        job.start(async move {
            let mut all = influences(engine, model, &questions, &note).await?;
            all.retain(|influence| influence.share >= NOTICEABLE);
            let whole = changes(engine, model, &questions, &note, &[""]).await?[0];
            found.set(Some((whole, all)));
            grown.inspect(|Grown(grown)| grown.notify());
            Ok(())
        });
    });
    found
}

/// Says how often the agent followed the plan of the note on `episode`, once the next one is over.
pub fn plan_kept(playback: Playback, episode: usize) -> Option<String> {
    playback.reward(episode + 1)?;
    let meta = playback.meta.read();
    let moves = meta.move_contexts()[episode + 1].iter().zip(&meta.records()[episode + 1].moves);
    let kept: Vec<bool> =
        moves.filter_map(|(it, made)| Some(it.planned.as_ref()?.permitted[made.action])).collect();
    let count = kept.iter().filter(|&&is_kept| is_kept).count();
    (!kept.is_empty())
        .then(|| format!("It then kept to the plan in {count} of {} moves.", kept.len()))
}
