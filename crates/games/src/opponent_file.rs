//! The parsing and the error messages that the opponent files of all games share.

use mage_core::InputError;
use serde::{Deserialize, de::DeserializeOwned};

/// The size limit of an opponent file, a level file or a recipe.
pub const MAX_FILE_BYTES: usize = 64 * 1024;

/// A probability in a file. It is checked to be from 0 to 1 as it is read.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Chance(pub f64);

impl TryFrom<f64> for Chance {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        let valid = (0.0..=1.0).contains(&value);
        valid.then_some(Self(value)).ok_or(format!("{value} is not a chance from 0 to 1"))
    }
}

/// Words an error in the TOML `text` as one line that names the file, the place and the cause.
pub fn describe_toml_error(name: &str, text: &str, error: &toml::de::Error) -> InputError {
    let cause = error.message().trim().replace('\n', "; ");
    let before = error.span().filter(|span| span.end > 0).and_then(|span| text.get(..span.start));
    InputError(match before {
        Some(before) => {
            let line = before.matches('\n').count() + 1;
            let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
            let is_odd = text.lines().nth(line - 1).is_some_and(|line| line.contains('\u{a0}'));
            let hint = if is_odd { " (the line has a no-break space)" } else { "" };
            format!("{name}, line {line}, column {column}: {cause}{hint}")
        }
        None => format!("{name}: {cause}"),
    })
}

/// Parses the opponent file `name`, which must say that it is for `game`.
pub(crate) fn parse<T: DeserializeOwned>(
    game: &str,
    name: &str,
    text: &str,
) -> Result<T, InputError> {
    #[derive(Deserialize)]
    struct Header {
        game: String,
    }

    if text.len() > MAX_FILE_BYTES {
        return Err(InputError(format!(
            "{name}: an opponent file is at most {MAX_FILE_BYTES} bytes"
        )));
    }
    // These files ignore letter case, and text that is copied from a web page has no-break spaces.
    let text = text.trim_start_matches('\u{feff}').to_ascii_lowercase().replace('\u{a0}', " ");
    let describe = |error| describe_toml_error(name, &text, &error);
    let header: Header = toml::from_str(&text).map_err(describe)?;
    if header.game.trim() != game {
        let found = header.game;
        return Err(InputError(format!(
            "{name}: it says game = {found:?}, but the game is {game:?}"
        )));
    }
    toml::from_str(&text).map_err(describe)
}
