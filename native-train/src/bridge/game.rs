//! A bridged game, as the trait of `mage-core` sees it.

use mage_core::{Game, InputError, Opponent, OpponentInfo, Population};

use super::{connection::Connection, episode::Variant, population::BridgedPopulation};

/// A game that another program runs. Like a built-in game, it lasts as long as the process.
#[derive(Clone, Copy)]
pub struct BridgedGame {
    pub connection: &'static Connection,
    pub variant: Variant,
}

impl BridgedGame {
    /// Whether the program can let a person take the opponent's seat.
    pub fn is_playable(&self) -> bool {
        self.connection.hello.playable
    }
}

impl Game for BridgedGame {
    fn name(&self) -> &'static str {
        &self.connection.hello.name
    }

    fn title(&self) -> &'static str {
        self.name()
    }

    fn unit(&self) -> &'static str {
        self.connection.hello.unit.as_deref().unwrap_or("reward")
    }

    fn rules(&self) -> String {
        let default =
            || format!("You are playing {}. Get the highest {}.", self.name(), self.unit());
        self.connection.hello.rules.clone().unwrap_or_else(default)
    }

    fn is_solo(&self) -> bool {
        self.connection.hello.solo
    }

    fn opponents(&self) -> &'static [OpponentInfo] {
        self.connection.opponents.menu
    }

    fn unseen_opponent(&self) -> &'static str {
        self.connection.opponents.unseen()
    }

    fn fixed_opponent(&self) -> &'static str {
        self.connection.opponents.fixed()
    }

    fn fault(&self) -> Option<String> {
        self.connection.fault()
    }

    fn population(&self, members: &[(Opponent, f64)]) -> Result<Box<dyn Population>, InputError> {
        Ok(Box::new(BridgedPopulation::new(self.connection, self.variant, members)?.with_bounds()?))
    }

    fn default_population(&self) -> Box<dyn Population> {
        let default = [(Opponent::Named(self.opponents()[0].name.into()), 1.0)];
        let population = BridgedPopulation::new(self.connection, self.variant, &default);
        Box::new(population.expect("a game knows its own opponents"))
    }
}
