//! The warm start: the supervised stage in which a new pocket model learns its game's language.

pub(super) mod data;
mod demonstration;
pub(super) mod design;
pub(super) mod distillation;
pub(super) mod step;
mod transcript;
mod vocabulary;
