//! The options of a training run that are not in its recipe.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use mage_learn::train::{DeviceGroup, Recipe, engine::Engine};
use mage_model::{Config, Precision};

use super::device_check;
use crate::{
    device::{self, DeviceName},
    error::bad_input,
    memory::Limit,
};

/// Where a run trains, and for how long. Unlike the recipe, these may change when the run is resumed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TrainOptions {
    /// One or more devices, which share the groups of each update. The default is the CPU.
    pub devices: Vec<DeviceName>,
    /// The number format of the computation. The default is bf16 for a large model on CUDA, and
    /// float32 otherwise.
    pub precision: Option<Precision>,
    /// The gigabytes that the run may take on each device. The default is the free memory on
    /// the CPU and on CUDA, and no limit on wgpu.
    pub max_memory: Option<f64>,
    /// The most steps to take in this call. The default is all that are left.
    pub stop_after: Option<usize>,
    /// The time from one checkpoint to the next. The default is 20 seconds.
    pub checkpoint_every: Duration,
    /// Another engine, which takes the steps in place of the devices.
    pub(crate) engine: Option<Arc<dyn Engine>>,
}

impl Default for TrainOptions {
    fn default() -> Self {
        Self {
            devices: vec![DeviceName::CPU],
            precision: None,
            max_memory: None,
            stop_after: None,
            checkpoint_every: Duration::from_secs(20),
            engine: None,
        }
    }
}

impl TrainOptions {
    /// The first device, and the precision that it sets for all. `config` is the initial model's, if
    /// the run has one.
    pub(super) fn first_device(&self, config: Option<&Config>) -> Result<(DeviceName, Precision)> {
        let first = *self.devices.first().ok_or_else(|| bad_input("--device names no device"))?;
        Ok((first, device::precision(self.precision, first, config)))
    }

    pub(super) fn open_devices(
        &self,
        config: Option<&Config>,
        limit: Limit,
    ) -> Result<DeviceGroup> {
        let (_, precision) = self.first_device(config)?;
        let devices = device::open_group(&self.devices, precision)?;
        Ok(limit.bytes.into_iter().fold(devices, DeviceGroup::with_memory))
    }

    /// The memory that the run may take on each device. A run asks once, so that its estimate and its
    /// micro-batches rest on the same figure.
    pub(super) fn memory_limit(&self) -> Result<Limit> {
        Ok(Limit::new(self.max_memory, self.first_device(None)?.0))
    }

    /// Checks that the open `devices` compute the run's model as the CPU does.
    pub(super) fn check_devices(
        &self,
        devices: &DeviceGroup,
        config: Option<&Config>,
        recipe: &Recipe,
    ) -> Result<()> {
        let (_, precision) = self.first_device(config)?;
        let config = config.cloned().unwrap_or_else(|| recipe.model.expected_config());
        device_check::check(&self.devices, devices.devices(), precision, &config)
    }
}
