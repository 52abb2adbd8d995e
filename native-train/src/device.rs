//! `--device` and `--precision`.

use std::{fmt, str::FromStr};

use anyhow::Result;
use burn::tensor::{DType, Device};
use mage_core::choice;
use mage_learn::train::DeviceGroup;
use mage_model::{Config, Precision};

use crate::refuse;

choice! {
    pub enum Kind as "device" { Cpu = "cpu", Wgpu = "wgpu", Cuda = "cuda" }
}

/// Like `cpu`, `wgpu` or `cuda:1`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DeviceName {
    pub kind: Kind,
    index: Option<usize>,
}

impl FromStr for DeviceName {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (kind, index) = text.split_once(':').map_or((text, None), |(a, b)| (a, Some(b)));
        let index = index.map(|index| index.trim().parse()).transpose();
        let index =
            index.map_err(|_| refuse("a device's number is counted from 0, as in cuda:1"))?;
        Ok(Self { kind: kind.parse()?, index })
    }
}

impl fmt::Display for DeviceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        self.index.map_or(Ok(()), |index| write!(f, ":{index}"))
    }
}

impl DeviceName {
    pub const CPU: Self = Self { kind: Kind::Cpu, index: None };

    pub fn open(self) -> Result<Device> {
        match self.kind {
            Kind::Cpu => Ok(Device::flex()),
            #[cfg(feature = "wgpu")]
            Kind::Wgpu => self.wgpu(),
            #[cfg(feature = "cuda")]
            Kind::Cuda => self.cuda(),
            #[cfg(not(all(feature = "wgpu", feature = "cuda")))]
            kind => Err(refuse(format!(
                "this build has no {kind} device; build it with `--features {kind}`, or use --device cpu"
            ))),
        }
    }

    /// A number counts the discrete GPUs.
    #[cfg(feature = "wgpu")]
    fn wgpu(self) -> Result<Device> {
        let kind = self.index.map(burn::tensor::DeviceKind::DiscreteGpu).unwrap_or_default();
        Device::wgpu_options().device_kind(kind).init().map_err(|error| {
            refuse(format!("--device {self} found no usable GPU ({error}); use --device cpu"))
        })
    }

    /// burn reports a missing driver or card by panicking at the first use.
    #[cfg(feature = "cuda")]
    fn cuda(self) -> Result<Device> {
        let hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(|_| {}));
        let opened = std::panic::catch_unwind(|| {
            let device = Device::cuda(self.index.unwrap_or(0));
            device.sync().ok().map(|()| device)
        });
        std::panic::set_hook(hook);
        opened.ok().flatten().ok_or_else(|| {
            refuse(format!(
                "--device {self} found no NVIDIA GPU and driver; use --device wgpu or cpu"
            ))
        })
    }
}

choice! {
    enum PrecisionName as "precision" { F32 = "f32", Bf16 = "bf16" }
}

#[derive(Default, Clone, Copy, clap::Args)]
pub struct PrecisionArg {
    /// Of the weights and their products [default: bf16 for a pretrained model on cuda, else f32]
    #[arg(long, value_name = "f32|bf16")]
    precision: Option<PrecisionName>,
}

impl PrecisionArg {
    /// `config` is none for a pocket model that is yet to be made.
    pub fn on(self, device: DeviceName, config: Option<&Config>) -> Precision {
        match self.precision {
            Some(PrecisionName::Bf16) => Precision::Bf16,
            None if device.kind == Kind::Cuda && config.is_some_and(Config::is_large) => {
                Precision::Bf16
            }
            _ => Precision::F32,
        }
    }
}

pub fn open_in(name: DeviceName, precision: Precision) -> Result<Device> {
    let device = name.open()?;
    if precision == Precision::Bf16 && !device.supports_dtype(DType::BF16) {
        return Err(refuse(format!("--device {name} has no bf16; pass --precision f32")));
    }
    Ok(device)
}

/// There is at least one name.
pub fn fleet(names: &[DeviceName], precision: Precision) -> Result<DeviceGroup> {
    let gpu = |name: &DeviceName| {
        (name.kind != Kind::Cpu).then_some((name.kind, name.index.unwrap_or(0)))
    };
    let is_repeat = |at: &usize| {
        gpu(&names[*at]).is_some_and(|it| names[..*at].iter().any(|name| gpu(name) == Some(it)))
    };
    if let Some(at) = (0..names.len()).find(is_repeat) {
        return Err(refuse(format!(
            "--device names {} twice; number them, as in cuda:0,cuda:1",
            names[at]
        )));
    }
    let devices = names.iter().map(|&name| open_in(name, precision));
    let mut devices = devices.collect::<Result<Vec<_>>>()?;
    let fleet = DeviceGroup::new(devices.remove(0), devices).in_precision(precision);
    Ok(if names.iter().all(|name| name.kind == Kind::Cuda) {
        fleet.with_collectives()
    } else {
        fleet
    })
}
