//! `cargo xtask test gpu`. A software adapter will do.

use crate::Desk;

/// The shapes fill no kernel's tile, and a step has enough tokens to split every long sum.
#[test]
#[ignore = "needs a GPU adapter"]
fn training_on_a_gpu_matches_the_cpu() {
    let desk = Desk::new();
    let settings = "model.layers=2 model.width=96 model.heads=6 model.kv_heads=2 model.hidden=72 \
                    warm_start.steps=4 mage.updates=1 mage.groups=2 mage.group_size=4";
    let settings: String = settings.split_whitespace().map(|set| format!(" --set {set}")).collect();
    let [cpu, gpu] = ["cpu", "wgpu"].map(|device| {
        desk.run(&format!("train tools --out {device} --device {device} {settings}"));
        desk.lines(&format!("{device}/metrics.jsonl"))
    });
    assert_eq!(gpu.len(), 5);
    for (cpu, gpu) in cpu.iter().zip(&gpu) {
        for key in ["loss", "gradient_norm"] {
            let [cpu, gpu] = [cpu, gpu].map(|line| line[key].as_f64().unwrap());
            assert!((gpu / cpu - 1.0).abs() < 1e-4, "{key}: {gpu}, and {cpu} on the CPU");
        }
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn the_shipped_int8_model_plays_on_a_gpu_as_on_the_cpu() {
    let [cpu, gpu] = ["cpu", "wgpu"].map(|device| {
        Desk::new().eval(&format!("--game kuhn --trials 8 --device {device}"))["episodes"][2]["mean"].take()
    });
    assert_eq!(cpu, gpu);
}
