//! `cargo xtask fuzz`: runs the project's parsers under libFuzzer, starting from the sample files.

use anyhow::Result;

use crate::tools::{self, Tools};

/// Each target's name, the folders of its seed inputs, and its longest input in bytes.
const TARGETS: [(&str, &[&str], usize); 6] = [
    ("levels", &["samples/levels"], 1 << 10),
    ("opponents", &["samples/opponents"], 1 << 12),
    ("links", &["fuzz/seeds/links"], 1 << 12),
    ("transcripts", &["fuzz/seeds/transcripts"], 1 << 14),
    ("manifests", &["samples/run/int8/mage", "samples/qwen3-4b"], 1 << 15),
    ("bridge", &[], 1 << 14),
];

/// Fuzzes the named targets, or all of them, for `seconds` each. No sanitizer is used: it would need
/// nightly Rust, and the parsers have no unsafe code.
pub fn run(seconds: u32, names: &[&str]) -> Result<()> {
    let (tools, known) = (Tools::installed()?, TARGETS.map(|target| target.0));
    if let Some(name) = names.iter().find(|name| !known.contains(name)) {
        anyhow::bail!("unknown target {name:?}; choose among {}", known.join(", "));
    }
    tools.add_fuzzer()?;
    for (name, seeds, longest) in
        TARGETS.iter().filter(|it| names.is_empty() || names.contains(&it.0))
    {
        let corpus = format!("fuzz/corpus/{name}");
        std::fs::create_dir_all(tools::root().join(&corpus))?;
        tools::run(&mut tools.command(&format!(
            "cargo fuzz run -s none -O --debug-assertions --codegen-units 4 {name} {corpus} {} -- \
             -dict=fuzz/words.txt -max_len={longest} -timeout=20 -max_total_time={seconds} -verbosity=0 \
             -print_final_stats=1",
            seeds.join(" ")
        )))?;
    }
    Ok(())
}
