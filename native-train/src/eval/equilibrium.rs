//! The script that plays a game's equilibrium.

use anyhow::Result;
use mage_core::{Game, MetaEpisode, Policy, Rng, Rules, Seat, Seed, Split};

use crate::error::bad_input;

/// The policy that samples each move from the game's equilibrium, and writes empty notes.
pub struct Equilibrium(pub Rng);

impl Equilibrium {
    /// Refuses a game that knows no equilibrium.
    pub fn check(game: &dyn Game) -> Result<()> {
        if knows_equilibrium(game) {
            return Ok(());
        }
        let solved = mage_games::GAMES.iter().filter(|game| knows_equilibrium(**game));
        Err(bad_input(format!(
            "{} knows no equilibrium; choose another script, or one of: {}",
            game.name(),
            solved.map(|game| game.name()).collect::<Vec<_>>().join(", ")
        )))
    }
}

fn knows_equilibrium(game: &dyn Game) -> bool {
    let start = || {
        let task = game.default_population().draw(Seed(0), Split::Test);
        MetaEpisode::new(task, Rules::default(), Seat::First, Seed(0))
    };
    !game.is_solo() && start().environment().equilibrium().is_some()
}

impl Policy for Equilibrium {
    fn choose(&mut self, meta: &MetaEpisode, _: &[String]) -> usize {
        self.0.weighted(&meta.environment().equilibrium().expect("the game was checked"))
    }

    fn reflect(&mut self, _: &MetaEpisode) -> String {
        String::new()
    }
}
