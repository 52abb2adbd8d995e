//! In a browser, each shipped int8 model must give the tokens and logits that its probe holds,
//! which were computed natively and fill the whole context. This runs once with the `cpu` feature
//! and once with `webgpu`.

use burn::tensor::Device;
use mage_model::{Error, Files, Folder};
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
        Folder::from_files(&Files {
            manifest: Some(shipped!($game, "mage.json")),
            config: shipped!($game, "config.json"),
            tokenizer: shipped!($game, "tokenizer.json"),
            weights: shipped!($game, "model.safetensors"),
        })
        .unwrap()
    };
    ($game:literal, $file:literal) => {
        include_bytes!(concat!("../../public/models/", $game, "/mage/", $file)).to_vec()
    };
}

async fn check(folder: Folder) {
    assert!(folder.weights.is_int8());
    let model = folder.load(&device().await);
    assert_eq!(model.decoder.is_on_cpu(), !ON_GPU);
    assert_eq!(model.decoder.holds_int8(), ON_GPU, "a GPU keeps the weights in int8");
    let error = folder.probe.unwrap().check(&model).await.unwrap();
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
    let mut folder = shipped!("kuhn");
    folder.config.rope_theta *= 1.01;
    let loaded = folder.load_checked(&device().await).await;
    assert!(matches!(loaded.err(), Some(Error::SelfCheck(_))));
}
