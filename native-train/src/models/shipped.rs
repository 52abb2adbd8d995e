//! The shipped models, which are compiled in. `build.rs` lists them from `public/models`.

use std::borrow::Cow;

use anyhow::Result;
use mage_model::SavedModel;

/// The role of the shipped agent that a game's tutor taught. A run has no model of this name.
pub const TUTORED: &str = "tutored";

/// The file `public/models/GAME/ROLE/NAME`.
struct ShippedFile {
    game: &'static str,
    role: &'static str,
    name: &'static str,
    bytes: &'static [u8],
}

static FILES: &[ShippedFile] = include!(concat!(env!("OUT_DIR"), "/shipped.rs"));

/// Reads the model `public/models/GAME/ROLE`, or gives `None` if there is no such folder.
pub fn read(game: &str, role: &str) -> Option<Result<SavedModel>> {
    let files = || FILES.iter().filter(|file| file.game == game && file.role == role);
    let get = |name: &str| {
        anyhow::Ok(files().find(|file| file.name == name).map(|file| Cow::from(file.bytes)))
    };
    files().next().map(|_| SavedModel::read(get))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A new game need not ship a model, but these games must never lose theirs.
    #[test]
    fn the_released_games_keep_their_models() {
        for game in ["kuhn", "tictactoe", "sokoban", "household", "shop", "treasure", "tools"] {
            for role in ["base", "mage", TUTORED] {
                assert!(read(game, role).is_some(), "public/models/{game}/{role} is missing");
            }
        }
    }

    #[test]
    fn every_shipped_model_is_whole_and_plays_the_built_in_game_of_its_folder() {
        for ShippedFile { game, role, .. } in FILES.iter().filter(|it| it.name == "config.json") {
            let model = read(game, role).unwrap().unwrap();
            assert_eq!(mage_games::game(game).unwrap().name(), *game);
            assert!(model.settings.game.is_none_or(|own| own == *game), "{game}/{role}");
        }
    }
}
