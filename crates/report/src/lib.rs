//! The findings of a study, and the charts that the page and `mage study` both draw. No I/O.
//!
//! ```
//! use mage_report::{Plot, Series};
//!
//! let scores = Series { name: "agent".into(), points: vec![(0.1, 0.01), (0.3, 0.01)] };
//! let svg = Plot::by_episode(vec![scores], 2, None).document("Chips a hand");
//! assert!(svg.contains("<svg") && svg.contains("agent"));
//! ```

mod findings;
mod plot;

pub use findings::{Column, Findings, Interval, Measure, Row, Table};
pub use plot::{Plot, Series};

/// With a plus or a true minus sign, unless it rounds to zero.
pub fn signed(value: f64, decimals: usize) -> String {
    let digits = format!("{:.decimals$}", value.abs());
    match digits.trim_matches(['0', '.']) {
        "" => digits,
        _ if value < 0.0 => format!("−{digits}"),
        _ => format!("+{digits}"),
    }
}
