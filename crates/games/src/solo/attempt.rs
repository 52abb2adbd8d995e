//! One episode of a world.

use mage_core::{Demonstrator, Environment, Rng, Turn, TutorScript, Verdict};

use super::{
    tutor::Note,
    world::{PROMPT, WON, World},
};

/// One episode of the world `W`. This is the type behind a world's [`Environment`].
pub struct Attempt<W> {
    world: W,
    text: Vec<String>,
}

impl<W> Attempt<W> {
    /// The present state of the world.
    pub fn world(&self) -> &W {
        &self.world
    }
}

pub(super) fn start<W: World>(world: W) -> Attempt<W> {
    let mut text = Vec::new();
    world.write_opening(&mut text);
    Attempt { world, text }
}

impl<W: World> Environment for Attempt<W> {
    fn turn(&self) -> Turn {
        if self.world.outcome().is_some() { Turn::Over } else { Turn::Agent }
    }

    fn legal(&self) -> Vec<String> {
        let actions = if self.turn() == Turn::Over { Vec::new() } else { self.world.actions() };
        actions.into_iter().map(|action| self.world.action_text(action)).collect()
    }

    fn play(&mut self, action: usize) {
        let action = self.world.actions()[action];
        self.text.push(self.world.action_text(action));
        self.world.step(action, &mut self.text);
    }

    fn is_typing(&self) -> bool {
        self.world.is_typing()
    }

    fn type_in(&mut self, typed: &str) {
        self.text.push(format!(" {typed}"));
        self.world.type_in(typed, &mut self.text);
    }

    fn opponent_move(&self) -> usize {
        unreachable!("a single-agent world has no opponent")
    }

    fn text(&self) -> &[String] {
        &self.text
    }

    fn opponent_text(&self) -> Vec<String> {
        Vec::new()
    }

    fn observation(&self) -> String {
        self.world.observation()
    }

    fn round_rewards(&self) -> Vec<f64> {
        self.world.outcome().map(|_| self.world.score()).into_iter().collect()
    }

    fn is_won(&self) -> bool {
        self.world.outcome() == Some(WON)
    }

    /// The opening is left out, since every episode of a task has the same one.
    fn facts(&self) -> Vec<String> {
        let Some(mut facts) = self.world.short_facts() else {
            let text = self.text.concat();
            return text.split(PROMPT).skip(1).map(|step| [PROMPT, step].concat()).collect();
        };
        let outcome = self.world.outcome().map(|outcome| W::OUTCOMES[outcome]);
        facts.extend(outcome.map(|words| format!("\n{}", words.trim_start())));
        facts
    }

    fn demonstrator(&self) -> Option<&dyn Demonstrator> {
        W::HAS_DEMONSTRATOR.then_some(self)
    }

    fn tutor(&self) -> Option<&dyn TutorScript> {
        W::TUTOR.is_some().then_some(self)
    }
}

impl<W: World> Demonstrator for Attempt<W> {
    fn ranked_moves(&self) -> Vec<Vec<usize>> {
        let legal = self.world.actions();
        let indices = |rank: Vec<W::Action>| {
            (0..legal.len()).filter(|&index| rank.contains(&legal[index])).collect()
        };
        self.world.demonstrate().into_iter().map(indices).collect()
    }

    fn typed_move(&self) -> Option<String> {
        self.world.demonstrate_typing()
    }
}

/// [`Environment::tutor`] offers this script only in a world that has a tutor.
impl<W: World> TutorScript for Attempt<W> {
    fn check_note(&self, reflection: &str) -> Verdict {
        let Some(tutor) = W::TUTOR else { return Verdict::Malformed };
        let is_true = |note: &Note| note.is_true(self.world.outcome(), &(tutor.facts)(&self.world));
        match tutor.read(reflection) {
            None => Verdict::Malformed,
            Some(note) if is_true(&note) => Verdict::True,
            Some(_) => Verdict::False,
        }
    }

    fn draw_moves(&self, notes: &[&str], rng: &mut Rng, count: usize) -> Vec<usize> {
        let legal = self.world.actions();
        let Some(tutor) = W::TUTOR else {
            return (0..count).map(|_| rng.below(legal.len())).collect();
        };
        let noted = tutor.remembered_facts(notes);
        let draw = |_| {
            let action = (tutor.action)(&self.world, &noted, rng);
            legal.iter().position(|&legal| legal == action).expect("the tutor's moves are legal")
        };
        (0..count).map(draw).collect()
    }

    fn draw_typed_move(&self, rng: &mut Rng) -> String {
        let typing = W::TUTOR.and_then(|tutor| tutor.typing);
        typing.map(|draw| draw(&self.world, rng)).unwrap_or_default()
    }

    /// The note's facts are true, and its plan is chosen at random.
    fn draw_note(&self, _: &[&str], rng: &mut Rng) -> String {
        let Some(tutor) = W::TUTOR else { return String::new() };
        let outcome = self.world.outcome().expect("a note is written after its episode has ended");
        let facts = (tutor.facts)(&self.world);
        tutor.wording.write(&Note { outcome, facts, builds_on: rng.chance(0.5) })
    }
}
