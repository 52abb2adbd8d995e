//! Warns of the tasks in a user's file that a game leaves out, and of a benchmark that is absent.

use mage_core::{Game, Opponent};
use mage_games::{alfworld, sokoban};

use crate::event::{Event, Monitor};

/// Says which tasks of `opponent` cannot be played, if it is a file that has any such.
pub fn warn(game: &dyn Game, opponent: &Opponent, monitor: &Monitor) {
    if let Opponent::File { name, text } = opponent
        && game.name() == sokoban::GAME.name()
        && let Some(report) = sokoban::skipped_levels(name, text)
    {
        monitor.emit(Event::Warning(&report));
    }
    if matches!(opponent, Opponent::Named(_)) && game.title() == alfworld::GAME.title() {
        monitor.emit(Event::Warning(
            "ALFWORLD_DATA is not set, so the tasks are in a sample room, and are not ALFWorld's",
        ));
    }
}
