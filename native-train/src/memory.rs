//! Refuses work that would not fit in memory, before the work starts.

use anyhow::Result;
use sysinfo::System;

use crate::{
    device::{DeviceName, open_device},
    error::bad_input,
};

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

/// The bytes in this many gigabytes.
pub fn bytes(gigabytes: f64) -> u64 {
    (gigabytes * 1e9) as u64
}

/// The memory that work may take on one device.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    /// `None` if the device does not tell its memory.
    pub bytes: Option<u64>,
    /// The device whose free memory this is, unless the user stated the limit.
    free_on: Option<DeviceName>,
}

impl Limit {
    /// `max_memory` gigabytes, or else the memory that `device` has free now.
    pub fn new(max_memory: Option<f64>, device: DeviceName) -> Self {
        let bytes = match max_memory {
            Some(stated) => Some(bytes(stated)),
            None if device.is_cpu() => free_bytes(),
            None => open_device(device).ok().and_then(|it| mage_model::free_memory(&it)),
        };
        Self { bytes, free_on: max_memory.is_none().then_some(device) }
    }
}

/// The memory that a piece of work needs on one device.
pub struct Requirement<'a> {
    /// What the error message calls the work.
    pub work: &'a str,
    pub bytes: u64,
    /// How the user can make the work need less.
    pub advice: &'a str,
}

impl Requirement<'_> {
    /// Fails if the work needs more than `limit`.
    pub fn check(&self, limit: Limit) -> Result<()> {
        let Self { work, bytes, advice } = *self;
        let source = match limit.free_on {
            None => "--max-memory allows",
            Some(device) if device.is_cpu() => "this machine has free",
            Some(device) => &format!("--device {device} has free"),
        };
        match limit.bytes.filter(|&limit| limit < bytes) {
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
