//! `--device`.

use anyhow::Result;
use burn::tensor::Device;
use mage_core::choice;

use crate::refuse;

choice! {
    pub enum DeviceName as "device" { Cpu = "cpu", Wgpu = "wgpu", Cuda = "cuda" }
}

impl DeviceName {
    pub fn open(self) -> Result<Device> {
        match self {
            Self::Cpu => Ok(Device::flex()),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => Device::wgpu_options().init().map_err(|error| {
                refuse(format!("--device wgpu found no usable GPU ({error}); use --device cpu"))
            }),
            #[cfg(feature = "cuda")]
            Self::Cuda => cuda(),
            #[cfg(not(all(feature = "wgpu", feature = "cuda")))]
            _ => Err(refuse(format!(
                "this build has no {self} device; build it with `--features {self}`, or use --device cpu"
            ))),
        }
    }
}

/// burn reports a missing driver or card by panicking at the first use.
#[cfg(feature = "cuda")]
fn cuda() -> Result<Device> {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let opened = std::panic::catch_unwind(|| {
        let device = Device::cuda(0);
        device.sync().ok().map(|()| device)
    });
    std::panic::set_hook(hook);
    let missing =
        || refuse("--device cuda found no NVIDIA GPU and driver; use --device wgpu or cpu");
    opened.ok().flatten().ok_or_else(missing)
}
