//! The findings of a study, and the charts that the page and `mage study` both draw.
//! This crate does no I/O.
//!
//! ```
//! use mage_report::{Plot, Series};
//!
//! let scores = Series { name: "agent".into(), points: vec![(0.1, 0.01), (0.3, 0.01)] };
//! let svg = Plot::by_episode(vec![scores], 2, None).document("Chips a hand");
//! assert!(svg.contains("<svg") && svg.contains("agent"));
//! ```

mod curves;
mod findings;
mod number;
mod plot;

pub use curves::Curves;
pub use findings::{Column, Findings, Interval, Measure, Row, Table};
pub use number::signed;
pub use plot::{Plot, Series};
