//! Lays out text for a terminal.

use unicode_width::UnicodeWidthStr;

/// The text as one line that cannot command a terminal. Control characters, and those that reorder
/// the text around them, are written as Rust escapes, like `\u{1b}`.
pub fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match character.is_control() || reorders {
            true => line.extend(character.escape_default()),
            false => line.push(character),
        }
    }
    line
}

/// The rows as lines of aligned columns, with every cell made [`printable`]. The first `left`
/// columns are aligned to the left, and the others to the right. A row's only cell is a heading,
/// which may run over the columns.
pub fn columns(rows: &[Vec<String>], left: usize) -> String {
    let rows: Vec<Vec<_>> =
        rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let width = |column: usize| {
        let cells = rows.iter().filter(|row| row.len() > 1).filter_map(|row| row.get(column));
        cells.map(|cell| cell.width()).max()
    };
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let pad = |(column, cell): (usize, &String)| {
            let space = " ".repeat(widths.get(column).unwrap_or(&0).saturating_sub(cell.width()));
            if column < left { format!("{cell}{space}") } else { format!("{space}{cell}") }
        };
        row.iter().enumerate().map(pad).collect::<Vec<_>>().join("   ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// The words of `text`, made [`printable`], in lines that begin with `indent` and fit 100 columns.
pub fn wrapped(text: &str, indent: &str) -> String {
    let mut lines = Vec::<String>::new();
    for word in text.split_whitespace().map(printable) {
        match lines.last_mut() {
            Some(line) if line.width() + 1 + word.width() <= 100 => *line += &format!(" {word}"),
            _ => lines.push(format!("{indent}{word}")),
        }
    }
    lines.join("\n")
}
