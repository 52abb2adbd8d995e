//! The worker that runs on WebAssembly SIMD. It holds no GPU code, so it arrives first.

fn main() {
    mage_worker::serve(async { Ok(burn::tensor::Device::flex()) });
}
