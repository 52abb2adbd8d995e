//! The native simulator, which is played through text as the real one is.

use std::sync::Arc;

use super::{
    episode::TextGame,
    feedback::Scene,
    problem::{Problem, State},
    state::Action,
};

/// A game in progress, with the real ALFWorld's text and admissible commands.
pub struct Simulator {
    problem: Arc<Problem>,
    state: State,
    feedback: String,
    commands: Vec<String>,
    /// The action of each command.
    actions: Vec<Action>,
}

impl Simulator {
    /// Starts the game.
    pub fn new(problem: Arc<Problem>) -> Self {
        let state = problem.start.clone();
        let feedback = Scene { room: &problem.room, state: &state }.opening(&problem.task);
        let mut new = Self { problem, state, feedback, commands: Vec::new(), actions: Vec::new() };
        new.list_commands();
        new
    }

    fn list_commands(&mut self) {
        let scene = Scene { room: &self.problem.room, state: &self.state };
        let actions = self.state.actions(scene.room).into_iter();
        let mut commands: Vec<_> = actions.map(|action| (scene.command(action), action)).collect();
        commands.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        commands.dedup();
        (self.commands, self.actions) = commands.into_iter().unzip();
    }
}

impl TextGame for Simulator {
    fn feedback(&self) -> &str {
        &self.feedback
    }

    fn commands(&self) -> &[String] {
        &self.commands
    }

    fn step(&mut self, command: &str) {
        let Some(index) = self.commands.iter().position(|it| it == command.trim()) else {
            self.feedback = "Nothing happens.".into();
            return;
        };
        let (room, action) = (&*self.problem.room, self.actions[index]);
        self.state.apply(room, action);
        self.feedback = Scene { room, state: &self.state }.reply(action);
        self.list_commands();
    }

    fn is_won(&self) -> bool {
        self.state.meets(&self.problem.room, &self.problem.goal)
    }
}
