//! The worker that runs on WebGPU.

use burn::tensor::Device;

// CubeCL's compiler registers its parts in static constructors. Unless the program calls them
// itself, the linker has them run again at each call from JavaScript, and so for every WebGPU object.
#[expect(unsafe_code, reason = "the linker makes this function, and it takes nothing")]
unsafe extern "C" {
    safe fn __wasm_call_ctors();
}

fn main() {
    __wasm_call_ctors();
    mage_worker::serve(async {
        Device::wgpu_options().init_async().await.map_err(|error| error.to_string())
    });
}
