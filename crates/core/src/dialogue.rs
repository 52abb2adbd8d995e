//! Words a [`Question`] as a message to a chat model. LoRA adapters are trained on these words, so
//! they must not change.

use crate::{Prompt, Question, text::bare_move};

/// The kind of answer that the message asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reply {
    /// One of these legal moves. They are in the order of the question's.
    Move(Vec<String>),
    /// One line of free text, which completes the command that the episode's text has begun.
    Typed,
    /// A note on the episode.
    Reflection,
}

/// The user message for one step. The system prompt is the game's [rules](crate::Game::rules).
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dialogue {
    pub message: String,
    pub reply: Reply,
}

impl Dialogue {
    /// The label before the model's thought.
    pub const THOUGHT: &str = "Thought:";
    /// The label before the move that follows a thought.
    pub const MOVE: &str = "Move:";

    /// Words the question, with only the last `entries` of its memory. If `thinks` is set, the
    /// model is asked for a thought before its move.
    ///
    /// What changes from step to step comes last, so that the steps of an episode share the longest
    /// prefix.
    pub fn new(question: &Question, entries: usize, thinks: bool) -> Self {
        let Prompt { memory, episode } = &question.prompt;
        let (reply, episode) = match (&question.legal, episode.split_last()) {
            (Some(legal), _) => (Reply::Move(legal.iter().map(bare_move).collect()), &episode[..]),
            (None, Some((cue, rest))) if cue == Prompt::CUE => (Reply::Reflection, rest),
            (None, _) => (Reply::Typed, &episode[..]),
        };
        let mut parts = Vec::new();
        for entry in &memory[memory.len().saturating_sub(entries)..] {
            parts.push(format!("From an earlier episode:\n{}", entry.concat().trim()));
        }
        parts.push(format!("This episode:\n{}", episode.concat().trim()));
        parts.push(match &reply {
            Reply::Move(moves) if thinks => format!(
                "Write one line that begins \"{}\", then \"{}\" and one of: {}",
                Self::THOUGHT,
                Self::MOVE,
                moves.join(" | ")
            ),
            Reply::Move(moves) => format!("Choose: {}", moves.join(" | ")),
            Reply::Typed => "Write only the words that go inside the brackets.".into(),
            Reply::Reflection => {
                "The episode is over. Write yourself a short note: what you saw, and what you will \
                 do next time."
                    .into()
            }
        });
        Self { message: parts.join("\n\n"), reply }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Seed;

    fn question(episode: &[&str], legal: Option<&[&str]>) -> Question {
        let owned = |texts: &[&str]| texts.iter().map(|&text| text.to_owned()).collect();
        let memory = vec![owned(&[Prompt::CUE, " Old."]), owned(&[Prompt::CUE, " New."])];
        let prompt = Prompt { memory, episode: owned(episode) };
        Question { prompt, legal: legal.map(owned), seed: Seed(0) }
    }

    #[test]
    fn a_move_is_asked_for_after_the_newest_memory_and_the_episode() {
        let asked = question(&["\nA hall."], Some(&["\n> go up,", " I bet."]));
        let Dialogue { message, reply } = Dialogue::new(&asked, 1, false);
        assert_eq!(
            message,
            "From an earlier episode:\nNote: New.\n\nThis episode:\nA hall.\n\nChoose: go up | I bet."
        );
        assert_eq!(reply, Reply::Move(vec!["go up".into(), "I bet.".into()]));
    }

    #[test]
    fn a_reflection_is_told_from_a_typed_move() {
        let reply = |episode| Dialogue::new(&question(episode, None), 0, true).reply;
        assert_eq!(reply(&["\nA shop.", Prompt::CUE]), Reply::Reflection);
        assert_eq!(reply(&["\nA shop.", "\n> search["]), Reply::Typed);
    }
}
