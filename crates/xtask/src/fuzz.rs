//! `cargo xtask fuzz`: each parser of ours under libFuzzer, starting from the samples.

use anyhow::Result;

use crate::tools::{self, Tools};

/// Each target, the folders of its first inputs, and the length of its longest.
const TARGETS: [(&str, &[&str], usize); 6] = [
    ("levels", &["samples/levels"], 1 << 10),
    ("opponents", &["samples/opponents"], 1 << 12),
    ("links", &["fuzz/seeds/links"], 1 << 12),
    ("transcripts", &["fuzz/seeds/transcripts"], 1 << 14),
    ("manifests", &["samples/run/int8/mage", "samples/qwen3-4b"], 1 << 15),
    ("bridge", &[], 1 << 14),
];

/// With no sanitizer it builds on stable Rust, and the parsers have no unsafe code for one to watch.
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
