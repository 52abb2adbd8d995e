//! Formats numbers for tables and charts.

/// Formats a number with a plus sign or a typographic minus sign. A number that rounds to zero has
/// no sign.
pub fn signed(value: f64, decimals: usize) -> String {
    let digits = format!("{:.decimals$}", value.abs());
    match digits.trim_matches(['0', '.']) {
        "" => digits,
        _ if value < 0.0 => format!("−{digits}"),
        _ => format!("+{digits}"),
    }
}
