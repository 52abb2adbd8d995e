//! Refusing work that would not fit, before it starts.

use anyhow::Result;
use sysinfo::System;

use crate::refuse;

pub fn gigabytes(bytes: u64) -> String {
    format!("{:.1} GB", bytes as f64 / 1e9)
}

#[derive(Default, Clone, Copy, clap::Args)]
pub struct Budget {
    /// The gigabytes that a pretrained model may take on each device [default: on the CPU, what is
    /// free; on a GPU, no limit]
    #[arg(long, value_name = "GB", value_parser = positive)]
    max_memory: Option<f64>,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value| *value > 0.0).ok_or("it must be a number above 0")
}

/// None where the system does not say.
fn free() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory();
    // A container's page cache counts against its limit, but gives way.
    let confined = system.cgroup_limits().map(|it| it.total_memory.saturating_sub(it.rss));
    Some(system.available_memory().min(confined.unwrap_or(u64::MAX))).filter(|&bytes| bytes > 0)
}

impl Budget {
    /// `advice` says how `what` could be made to need less.
    pub fn check(self, what: &str, needed: u64, on_cpu: bool, advice: &str) -> Result<()> {
        let (limit, whose) = match self.max_memory {
            Some(stated) => (Some((stated * 1e9) as u64), "--max-memory allows"),
            None => (on_cpu.then(free).flatten(), "this machine has free"),
        };
        match limit.filter(|&limit| limit < needed) {
            None => Ok(()),
            Some(limit) => Err(refuse(format!(
                "too little memory: {what} needs about {}, and {whose} {}. {advice}; or, to try \
                 anyway, pass a larger --max-memory",
                gigabytes(needed),
                gigabytes(limit)
            ))),
        }
    }
}
