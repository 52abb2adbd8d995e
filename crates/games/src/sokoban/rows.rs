//! Finds the levels in a file, among its titles and comments, and spells their rows in plain XSB.
//!
//! The SOK format adds to XSB the letters `pPbB`, `-` and `_` for floor, run-length encoding such as
//! `3#2(-$)`, and `|` between rows. The SLC format is XML, with each row in an `<L>` element.

use std::collections::BTreeSet;

/// The symbols of plain XSB.
pub(super) const SYMBOLS: &str = "#@+$*. ";

/// No real level has rows so long, and the limit keeps a short code from filling the memory.
const MAX_DECODED_ROW: usize = 256;
/// The fewest rows of a level: two walls, and a row between them.
const MIN_ROWS: usize = 3;

/// The rows of something that is meant to be a level. Symbols that are not known are left in them.
pub(super) struct Board {
    /// The number of the line on which the board starts.
    pub line: usize,
    pub rows: Vec<String>,
}

/// Every board of a file, in order.
pub(super) fn boards(text: &str) -> Vec<Board> {
    let text = text.replace('\u{feff}', "").replace("\r\n", "\n").replace('\r', "\n");
    if text.trim_start().starts_with('<') && text.contains("<L>") {
        return xml_boards(&text);
    }
    let lines: Vec<Line> = lines(&text).into_iter().map(Line::new).collect();
    let blocks = lines.chunk_by(Line::is_continued_by).filter(|block| is_board(block));
    let board = |block: &[Line]| Board {
        line: block[0].number,
        rows: block.iter().flat_map(|line| line.rows.clone()).collect(),
    };
    blocks.map(board).collect()
}

fn xml_boards(text: &str) -> Vec<Board> {
    let (mut boards, mut line) = (Vec::new(), 1);
    for piece in text.split('<') {
        let (tag, content) = piece.split_once('>').unwrap_or_default();
        match (tag.split_whitespace().next(), boards.last_mut()) {
            (Some("Level"), _) => boards.push(Board { line, rows: Vec::new() }),
            (Some("L"), Some(board)) => board.rows.push(spell(content)),
            _ => {}
        }
        line += piece.matches('\n').count();
    }
    boards
}

/// The lines of a text with their numbers. Comments are blanked.
fn lines(text: &str) -> Vec<(usize, &str)> {
    let mut lines: Vec<(usize, &str)> = (1..).zip(text.lines()).collect();
    // Text that was pasted, or converted twice, can have a blank line after every line.
    if lines.iter().skip(1).step_by(2).all(|(_, line)| line.is_empty()) {
        lines = lines.into_iter().step_by(2).collect();
    }
    let mut comment_start = None;
    for at in 0..lines.len() {
        let line = lines[at].1.split(';').next().unwrap_or_default();
        lines[at].1 = if line.starts_with("::") { "" } else { line };
        // A comment of several lines may hold a drawing, which is no level.
        match line.trim().to_ascii_lowercase().as_str() {
            "comment:" => comment_start = Some(at),
            short if short.starts_with("comment:") => comment_start = None,
            "comment-end:" | "comment_end:" => {
                let start = comment_start.take().unwrap_or(at);
                lines[start..at].iter_mut().for_each(|(_, line)| *line = "");
            }
            _ => {}
        }
    }
    lines
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Part of a level.
    Drawing,
    /// A line of so few symbols that it may be part of a level in other symbols, or in quotes.
    Foreign,
    /// A title, a note or a blank line.
    Text,
}

/// A line of a file, read as if it held rows.
struct Line {
    number: usize,
    rows: Vec<String>,
    kind: Kind,
}

impl Line {
    fn new((number, text): (usize, &str)) -> Self {
        let pieces: Vec<&str> = text.trim_end().trim_end_matches('|').split('|').collect();
        let rows: Vec<String> = pieces.iter().map(|piece| spell(piece)).collect();
        let drawn = pieces.iter().zip(&rows).filter(|(piece, row)| is_row(piece, row)).count();
        let kind = match rows.concat() {
            _ if 2 * drawn > rows.len() => Kind::Drawing,
            all if !all.is_empty() && has_few_unknown_symbols(&all) => Kind::Foreign,
            _ => Kind::Text,
        };
        Self { number, rows, kind }
    }

    fn has(&self, symbols: &str) -> bool {
        self.rows.iter().any(|row| row.contains(|symbol| symbols.contains(symbol)))
    }

    /// Whether `next` belongs to the same level or paragraph. Levels that take one line each need no
    /// blank line between them.
    fn is_continued_by(&self, next: &Self) -> bool {
        let is_wall = |row: &String| row.trim().chars().all(|symbol| symbol == '#');
        let are_two_levels = self.rows.len().min(next.rows.len()) >= MIN_ROWS
            && (self.has("@+") && next.has("@+")
                || self.rows.last().is_some_and(is_wall) && is_wall(&next.rows[0]));
        self.kind == next.kind && !are_two_levels
    }
}

fn is_board(block: &[Line]) -> bool {
    let is_tall = block.iter().map(|line| line.rows.len()).sum::<usize>() >= MIN_ROWS;
    let mut symbols = block.iter().flat_map(|line| &line.rows).flat_map(|row| row.chars());
    match block[0].kind {
        // A line of hashes that underlines a title is not a level.
        Kind::Drawing => is_tall || symbols.any(|symbol| !"# ".contains(symbol)),
        // Such a level cannot be read, but it must be reported.
        Kind::Foreign => is_tall && symbols.any(|symbol| "@$".contains(symbol)),
        Kind::Text => false,
    }
}

/// Whether a text has fewer kinds of unknown symbol than words usually have letters.
fn has_few_unknown_symbols(text: &str) -> bool {
    BTreeSet::from_iter(text.chars().filter(|&symbol| !SYMBOLS.contains(symbol))).len() <= 3
}

/// Whether `text`, which is spelled as `row`, is a row of a level.
fn is_row(text: &str, row: &str) -> bool {
    let row = row.trim();
    let is_walled = row.starts_with(['#', '*']) && row.ends_with(['#', '*']);
    // The number in `### 12 ###` does not repeat the space after it.
    let is_number = |word: &str| word.split('-').all(|part| part.parse::<u32>().is_ok());
    let is_title =
        text.split_whitespace().skip(1).any(is_number) && !row.contains(['@', '+', '$', '.']);
    match row.chars().filter(|&symbol| !SYMBOLS.contains(symbol)).count() {
        _ if !row.contains(['#', '@', '+', '$']) => false,
        0 if !text.contains(char::is_alphanumeric) => is_walled || row.contains('#'),
        // A line with walls at both ends is a row even if it has a wrong character or two, so that
        // they can be named. With more, and with spaces, it is a title between hashes.
        0..3 => is_walled && !is_title,
        _ => is_walled && !text.trim().contains(' ') && has_few_unknown_symbols(row),
    }
}

/// A row in plain XSB, as far as its symbols are known.
fn spell(text: &str) -> String {
    let plain = |symbol| match symbol {
        '-' | '_' | '\u{a0}' => ' ',
        'p' => '@',
        'P' => '+',
        'b' => '$',
        'B' => '*',
        other => other,
    };
    let row: String = text.replace('\t', "        ").chars().map(plain).collect();
    decode_runs(&row).unwrap_or(row).trim_end().to_owned()
}

/// Undoes run-length encoding, in which a number repeats the symbol or the bracketed group after it.
/// Returns `None` if the code is not valid.
fn decode_runs(code: &str) -> Option<String> {
    // Each open bracket has its number, and the place in the row at which its group starts.
    let (mut row, mut groups, mut number) = (String::new(), Vec::new(), None::<usize>);
    for symbol in code.chars() {
        if let Some(digit) = symbol.to_digit(10) {
            number = Some(number.unwrap_or(0).checked_mul(10)?.checked_add(digit as usize)?);
            continue;
        }
        let (count, start) = match (symbol, number.take()) {
            ('(', count) => {
                groups.push((count.unwrap_or(1), row.len()));
                continue;
            }
            (')', None) => groups.pop()?,
            (')', Some(_)) => return None,
            (_, count) => {
                row.push(symbol);
                (count.unwrap_or(1), row.len() - symbol.len_utf8())
            }
        };
        let end = (row.len() - start).checked_mul(count)?.checked_add(start)?;
        if count == 0 || end > MAX_DECODED_ROW {
            return None;
        }
        row += &row[start..].repeat(count - 1);
    }
    (groups.is_empty() && number.is_none()).then_some(row)
}
