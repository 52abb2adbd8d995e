//! One episode of a world.

use mage_core::{Demonstrator, Environment, Rng, Turn, TutorScript, Verdict};

use super::{Facts, PROMPT, WON, World, note::Note};

pub struct Attempt<W> {
    world: W,
    text: Vec<String>,
}

impl<W> Attempt<W> {
    pub fn world(&self) -> &W {
        &self.world
    }
}

pub(super) fn start<W: World>(world: W) -> Attempt<W> {
    let mut text = Vec::new();
    world.open(&mut text);
    Attempt { world, text }
}

/// All that the notes say, unless the last one's plan is to start over.
fn heeded<W: World>(notes: &[&str]) -> Facts {
    let notes: Vec<_> = notes.iter().filter_map(|text| W::WORDING.read(text, W::is_item)).collect();
    let mut facts = Facts::default();
    if notes.last().is_some_and(|note| note.builds_on) {
        notes.iter().for_each(|note| facts.merge(&note.facts));
    }
    facts
}

impl<W: World> Environment for Attempt<W> {
    fn turn(&self) -> Turn {
        if self.world.outcome().is_some() { Turn::Over } else { Turn::Agent }
    }

    fn legal(&self) -> Vec<String> {
        let actions = if self.turn() == Turn::Over { Vec::new() } else { self.world.actions() };
        actions.into_iter().map(|action| self.world.word(action)).collect()
    }

    fn play(&mut self, action: usize) {
        let action = self.world.actions()[action];
        self.text.push(self.world.word(action));
        self.world.act(action, &mut self.text);
    }

    fn is_typing(&self) -> bool {
        self.world.is_typing()
    }

    fn type_in(&mut self, typed: &str) {
        self.text.push(format!(" {typed}"));
        self.world.type_in(typed, &mut self.text);
    }

    fn opponent_move(&self) -> usize {
        unreachable!("it is never an opponent's turn")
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
        let outcome = self.world.outcome().map(|outcome| W::WORDING.outcomes[outcome]);
        facts.extend(outcome.map(|words| format!("\n{}", words.trim_start())));
        facts
    }

    fn demonstrator(&self) -> Option<&dyn Demonstrator> {
        Some(self)
    }

    fn tutor(&self) -> Option<&dyn TutorScript> {
        Some(self)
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

impl<W: World> TutorScript for Attempt<W> {
    fn check_note(&self, reflection: &str) -> Verdict {
        match W::WORDING.read(reflection, W::is_item) {
            None => Verdict::Malformed,
            Some(note) if note.is_true(self.world.outcome(), &self.world.facts()) => Verdict::True,
            Some(_) => Verdict::False,
        }
    }

    fn draw_moves(&self, notes: &[&str], rng: &mut Rng, count: usize) -> Vec<usize> {
        let (noted, legal) = (heeded::<W>(notes), self.world.actions());
        let draw = |_| {
            let action = self.world.tutor(&noted, rng);
            legal.iter().position(|&legal| legal == action).expect("the tutor's moves are legal")
        };
        (0..count).map(draw).collect()
    }

    fn draw_typed_move(&self, rng: &mut Rng) -> String {
        self.world.tutor_typing(rng)
    }

    /// Its facts are true, and its plan is tossed for.
    fn draw_note(&self, _: &[&str], rng: &mut Rng) -> String {
        let outcome = self.world.outcome().expect("a reflection follows its episode");
        W::WORDING.write(&Note { outcome, facts: self.world.facts(), builds_on: rng.chance(0.5) })
    }
}
