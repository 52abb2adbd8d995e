//! Reads and writes the probabilities of an opponent file, and leaves the rest of its text as it is.

use std::ops::Range;

use toml::de::DeTable;

use crate::boards::Slider;

/// Where the value of `key` stands in the text, in `table` or at the top.
fn place(text: &str, table: Option<&str>, key: &str) -> Option<Range<usize>> {
    // Letter case, a byte order mark and no-break spaces are ignored. No byte changes its place.
    let plain = text.to_ascii_lowercase().replace('\u{feff}', "   ").replace('\u{a0}', "  ");
    let file = DeTable::parse(&plain).ok()?.into_inner();
    let value = match table {
        Some(table) => file.get(table)?.get_ref().get(key)?,
        None => file.get(key)?,
    };
    Some(value.span())
}

/// A slider's value. A table that the file leaves out gives its keys equal shares.
pub fn chance(text: &str, sliders: &[Slider], (table, key, _): Slider) -> f64 {
    match place(text, table, key) {
        Some(place) => text[place].parse().unwrap_or(0.0),
        None if table.is_some() => 1.0 / sliders.iter().filter(|it| it.0 == table).count() as f64,
        None => 0.0,
    }
}

/// The file with one slider's probability changed. A line is added if the file has none for it.
pub fn with_chance(text: &str, sliders: &[Slider], changed: Slider, to: f64) -> String {
    let ((table, key, _), mut text) = (changed, text.to_owned());
    if let Some(place) = place(&text, table, key) {
        text.replace_range(place, &format!("{to:.2}"));
        return text;
    }
    let entry = |&slider: &Slider| {
        let value = if slider == changed { to } else { chance(&text, sliders, slider) };
        // A key of one letter is a card.
        let key = if slider.1.len() == 1 { slider.1.to_uppercase() } else { slider.1.into() };
        format!("{key} = {value:.2}")
    };
    let entries = Vec::from_iter(sliders.iter().filter(|it| it.0 == table).map(entry)).join(", ");
    let line = table.map_or_else(|| entry(&changed), |table| format!("{table} = {{ {entries} }}"));
    // The line follows that of `game`, since at the end it might fall under a table's heading.
    let game = place(&text, None, "game").map_or(0, |place| place.end);
    match text[game..].find('\n') {
        Some(end) => text.insert_str(game + end + 1, &format!("{line}\n")),
        None => text += &format!("\n{line}\n"),
    }
    text
}
