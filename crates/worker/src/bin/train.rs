//! The CPU worker with the trainer in it. It is downloaded only when it is wanted.

fn main() {
    mage_worker::serve(async { Ok(burn::tensor::Device::flex()) });
}
