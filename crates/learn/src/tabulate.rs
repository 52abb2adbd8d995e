//! The whole policy that a memory induces, in a game that is small enough to write it out.

use mage_core::{Answer, MetaEpisode, PolicyTable, Prompt, Question, Seed, Tabular};
use mage_model::{Model, Session};

use crate::{GenerationRequest, Result};

/// For each meta-episode, the odds in every situation, were it the first of an episode that reads the
/// same memory as the last one did.
pub(crate) async fn tabulate(
    model: &Model,
    game: &dyn Tabular,
    metas: &[MetaEpisode],
) -> Result<Vec<PolicyTable>> {
    let (situations, mut questions) = (game.situations(), Vec::new());
    for meta in metas {
        let memory = meta.prompt().memory;
        for (episode, legal) in situations.iter().cloned() {
            let prompt = Prompt { memory: memory.clone(), episode };
            questions.push(Question { prompt, legal: Some(legal), seed: Seed(0) });
        }
    }
    let probabilities = probabilities(model, &questions).await?;
    Ok(probabilities.chunks(situations.len()).map(|rows| PolicyTable(rows.to_vec())).collect())
}

/// For each question, the chance of each legal move; nothing where free text is wanted.
pub async fn probabilities(model: &Model, questions: &[Question]) -> Result<Vec<Vec<f64>>> {
    let mut session = Session::new(&model.decoder);
    let askings =
        questions.iter().map(|question| GenerationRequest::new(model, &mut session, question));
    let askings = askings.collect::<Result<Vec<_>>>()?;
    // A move takes one pass, unless a thought comes before it.
    let mut rows = vec![Vec::new(); askings.len()];
    let mut waiting: Vec<_> = askings.into_iter().enumerate().collect();
    while !waiting.is_empty() {
        let askings = waiting.iter_mut().map(|(_, asking)| asking);
        let mut answers =
            GenerationRequest::advance_all(model, &mut session, askings, &mut Vec::new())
                .await?
                .into_iter();
        waiting.retain(|(index, _)| match answers.next().flatten() {
            Some(Answer::Move { probabilities, .. }) => {
                rows[*index] = probabilities;
                false
            }
            answer => answer.is_none(),
        });
    }
    Ok(rows)
}
