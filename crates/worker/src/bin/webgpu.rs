//! The worker that runs on WebGPU.

use burn::tensor::Device;

fn main() {
    mage_worker::serve(async {
        Device::wgpu_options().init_async().await.map_err(|error| error.to_string())
    });
}
