//! The CPU worker that trains, and runs the visitor's own model. It is downloaded only when it is wanted.

fn main() {
    mage_worker::serve(async { Ok(burn::tensor::Device::flex()) });
}
