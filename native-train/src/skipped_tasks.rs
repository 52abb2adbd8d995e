//! Warns of the tasks in a user's file that a game leaves out, and of a benchmark that is absent.

use mage_core::{Game, Opponent};
use mage_games::{alfworld, sokoban};

use crate::event::{Event, Monitor};

/// Says which tasks of `opponent` cannot be played, if it is a file that has any such.
pub fn skipped_tasks(game: &dyn Game, opponent: &Opponent) -> Option<String> {
    let Opponent::File { name, text } = opponent else { return None };
    (game.name() == sokoban::GAME.name()).then(|| sokoban::skipped_levels(name, text))?
}

/// Warns of skipped tasks, and of playing ALFWorld without its data.
pub fn warn(game: &dyn Game, opponent: &Opponent, monitor: &Monitor) {
    if let Some(report) = skipped_tasks(game, opponent) {
        monitor.emit(Event::Warning(&report));
    }
    if matches!(opponent, Opponent::Named(_)) && game.title() == alfworld::GAME.title() {
        monitor.emit(Event::Warning(
            "ALFWORLD_DATA is not set, so the tasks are in a sample room, and are not ALFWorld's",
        ));
    }
}
