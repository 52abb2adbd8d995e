//! The worker that plays the shipped models on WebAssembly SIMD. It is small, so it arrives first.

fn main() {
    mage_worker::serve_light();
}
