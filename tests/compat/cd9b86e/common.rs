//! Helpers that the tests share.

use std::path::{Path, PathBuf};

use mage_core::Opponent;
use mage_model::Folder;

/// The release's shipped Kuhn poker agent, byte for byte.
pub const KUHN_AGENT: &str = "public/models/kuhn/tutored";

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn bytes(path: &str) -> Vec<u8> {
    std::fs::read(in_repository(path)).expect(path)
}

pub fn text(path: &str) -> String {
    mage_core::decode_text(&bytes(path))
}

pub fn folder(path: &str) -> Folder {
    let read = |name: &str| std::fs::read(in_repository(path).join(name)).ok();
    Folder::read(|name| mage_model::Result::Ok(read(name).map(Into::into))).expect(path)
}

pub fn named(opponent: &str) -> Opponent {
    Opponent::Named(opponent.into())
}

pub fn only(opponent: &str) -> [(Opponent, f64); 1] {
    [(named(opponent), 1.0)]
}

#[track_caller]
pub fn assert_near<T: Copy + Into<f64>>(found: &[T], expected: &[f64], tolerance: f64) {
    let found: Vec<f64> = found.iter().map(|&value| value.into()).collect();
    let is_near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(found.len() == expected.len() && is_near, "{found:?} is not {expected:?}");
}
