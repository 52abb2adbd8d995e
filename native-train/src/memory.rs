//! Refuses work that would not fit in memory, before the work starts.

use anyhow::Result;
use sysinfo::System;

use crate::error::bad_input;

/// Formats a number of bytes for a message.
pub fn gigabytes(bytes: u64) -> String {
    let decimals = if (1..100_000_000).contains(&bytes) { 3 } else { 1 };
    format!("{:.decimals$} GB", bytes as f64 / 1e9)
}

/// The bytes of memory that this process could still take, if the system says.
fn free_bytes() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory();
    // A container's page cache counts against its limit, but is freed on demand, so only RSS is taken.
    let confined = system.cgroup_limits().map(|it| it.total_memory.saturating_sub(it.rss));
    Some(system.available_memory().min(confined.unwrap_or(u64::MAX))).filter(|&bytes| bytes > 0)
}

/// The memory that a piece of work needs on one device.
pub struct Requirement<'a> {
    /// What the error message calls the work.
    pub work: &'a str,
    pub bytes: u64,
    pub on_cpu: bool,
    /// How the user can make the work need less.
    pub advice: &'a str,
}

impl Requirement<'_> {
    /// Fails if the work needs more than `max_memory` gigabytes. Without that limit, work on the CPU
    /// is limited by the free memory, and work on a GPU is not limited.
    pub fn check(&self, max_memory: Option<f64>) -> Result<()> {
        let Self { work, bytes, on_cpu, advice } = *self;
        let (limit, source) = match max_memory {
            Some(stated) => (Some((stated * 1e9) as u64), "--max-memory allows"),
            None => (on_cpu.then(free_bytes).flatten(), "this machine has free"),
        };
        match limit.filter(|&limit| limit < bytes) {
            None => Ok(()),
            Some(limit) => Err(bad_input(format!(
                "too little memory: {work} needs about {}, and {source} {}. {advice}; or, to try \
                 anyway, pass a larger --max-memory",
                gigabytes(bytes),
                gigabytes(limit)
            ))),
        }
    }
}
