//! In a browser, each shipped int8 model must give the tokens and logits that its probe holds,
//! which were computed natively and fill the whole context. This runs once with the `train` feature
//! and once with `webgpu`.

use burn::tensor::Device;
use mage_model::{Error, Files, SavedModel};
use wasm_bindgen_test::{console_log, wasm_bindgen_test, wasm_bindgen_test_configure};

wasm_bindgen_test_configure!(run_in_dedicated_worker);

const ON_GPU: bool = cfg!(feature = "webgpu");

#[cfg(feature = "webgpu")]
async fn device() -> Device {
    thread_local!(static OPEN: std::cell::OnceCell<Device> = const { std::cell::OnceCell::new() });
    if let Some(device) = OPEN.with(|open| open.get().cloned()) {
        return device;
    }
    let device =
        Device::wgpu_options().init_async().await.expect("the browser has a WebGPU adapter");
    OPEN.with(|open| open.get_or_init(|| device).clone())
}

#[cfg(not(feature = "webgpu"))]
async fn device() -> Device {
    Device::flex()
}

macro_rules! shipped {
    ($game:literal) => {
        SavedModel::from_files(&shipped!(files $game)).unwrap()
    };
    (files $game:literal) => {
        Files {
            manifest: Some(shipped!($game, "mage.json")),
            config: shipped!($game, "config.json"),
            tokenizer: shipped!($game, "tokenizer.json"),
            weights: shipped!($game, "model.safetensors"),
        }
    };
    ($game:literal, $file:literal) => {
        include_bytes!(concat!("../../public/models/", $game, "/mage/", $file)).to_vec()
    };
}

async fn check(saved: SavedModel) {
    assert!(saved.weights.is_int8());
    let model = saved.load(&device().await);
    assert_eq!(model.decoder.is_on_cpu(), !ON_GPU);
    assert_eq!(model.decoder.holds_int8(), ON_GPU, "a GPU keeps the weights in int8");
    let error = saved.probe.unwrap().check(&model).await.unwrap();
    console_log!("largest difference from the native logits: {error:e}");
    assert!(error < 5e-4, "{error}");
}

#[wasm_bindgen_test]
async fn kuhn_gives_the_native_logits() {
    check(shipped!("kuhn")).await;
}

#[wasm_bindgen_test]
async fn tictactoe_gives_the_native_logits() {
    check(shipped!("tictactoe")).await;
}

#[wasm_bindgen_test]
async fn slightly_wrong_positions_fail_the_self_check() {
    let mut saved = shipped!("kuhn");
    saved.config.rope_theta *= 1.01;
    let loaded = saved.load_checked(&device().await).await;
    assert!(matches!(loaded.err(), Some(Error::SelfCheck(_))));
}

/// The texts mix a model's phrases, whole and cut short, with characters that regular expressions
/// treat specially.
#[cfg(not(feature = "webgpu"))]
#[wasm_bindgen_test]
async fn the_light_tokenizer_is_hugging_face_s() {
    let odd = ["\r", "\n", "\u{2028}", "é", "🂡", "\0", "\u{ad}", "<|end|>", ".", " ", "7", "]"];
    let all = [
        shipped!(files "kuhn"),
        shipped!(files "tictactoe"),
        shipped!(files "sokoban"),
        shipped!(files "household"),
        shipped!(files "shop"),
        shipped!(files "treasure"),
        shipped!(files "tools"),
    ];
    let mut rng = mage_core::Seed(0).rng();
    for files in all {
        let light = files.load_light().await.unwrap().tokenizer;
        let full = SavedModel::from_files(&files).unwrap().tokenizer;
        assert_eq!(light.size(), full.size());
        let spell = |token: usize| full.token_text(token as u32).unwrap();
        (0..full.size())
            .for_each(|token| assert_eq!(light.token_text(token as u32).unwrap(), spell(token)));
        let mut texts: Vec<_> =
            odd.iter().map(|sign| format!(" They bet into my {sign}.")).collect();
        for _ in 0..300 {
            let piece = |_| match (rng.below(4), spell(rng.below(full.size()))) {
                (0, _) => odd[rng.below(odd.len())].to_owned(),
                (1, phrase) => phrase.chars().skip(rng.below(4)).collect(),
                (_, phrase) => phrase,
            };
            texts.push((0..8).map(piece).collect());
        }
        for text in texts {
            let tokens = full.encode([&text]).unwrap();
            assert_eq!(light.encode([&text]).unwrap(), tokens, "{text:?}");
            assert_eq!(light.decode(&tokens[1..]), full.decode(&tokens[1..]));
        }
    }
}
