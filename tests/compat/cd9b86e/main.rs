//! A program that was written against release `cd9b86e`, in that release's names.
//!
//! Never edit it to follow a change in the libraries: if it stops compiling or passing, the change
//! has broken somebody's program. You may add to it, as long as the addition compiles at that release.
//!
//! Structs are built by literals and enums are matched without a wildcard on purpose, so that a new
//! field or variant fails to compile. Expected values come from theory, from arithmetic by hand, from
//! `transformers`, or from files that the release wrote.

#![allow(deprecated)]

mod coin;
mod common;
mod password;
mod uses_core;
mod uses_games;
mod uses_kernels;
mod uses_learn;
mod uses_model;
mod uses_report;
mod uses_train;
