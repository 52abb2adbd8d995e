//! The devices of a run. Each holds the whole model and takes whole groups; only gradients are joined.

use burn::tensor::{
    Device, Tensor,
    distributed::{CollectiveTensor, ReduceOperation, all_reduce},
};
use mage_model::Precision;

use super::gradient::{Bundle, Gradient, Learner, decisions};
use crate::{Result, spread::side_by_side};

#[derive(Debug, Clone)]
pub struct DeviceGroup {
    /// The first also holds the optimizer.
    devices: Vec<Device>,
    pub(super) precision: Precision,
    has_collectives: bool,
}

impl DeviceGroup {
    pub fn new(first: Device, others: impl IntoIterator<Item = Device>) -> Self {
        let devices = [first].into_iter().chain(others).collect();
        Self { devices, precision: Precision::F32, has_collectives: false }
    }

    pub fn in_precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Sums gradients with burn's all-reduce, which only CUDA has. Otherwise burn copies each
    /// device's to the first.
    pub fn with_collectives(self) -> Self {
        Self { has_collectives: self.devices.len() > 1, ..self }
    }

    pub fn devices(&self) -> &[Device] {
        &self.devices
    }

    /// `tensors`, which are on the first device, on the one with this index.
    pub(super) fn copy(&self, tensors: &[Tensor<2>], index: usize) -> Vec<Tensor<2>> {
        let copy = |tensor: &Tensor<2>| match index {
            0 => tensor.clone(),
            _ => tensor.clone().to_device(&self.devices[index]),
        };
        tensors.iter().map(copy).collect()
    }

    /// There is a learner for each device. The result is on the first.
    pub(super) async fn gradient(
        &self,
        learners: &[Learner<'_>],
        bundles: &[Bundle],
    ) -> Result<Gradient> {
        let all = decisions(bundles);
        let work = async |index: usize| {
            learners[index].share_of_gradient(share(bundles, index, learners.len()), all).await
        };
        // Every device has to have its part before any enters a collective, or the others would hang.
        let parts = side_by_side(learners.len(), work).await?;
        let summed = match self.has_collectives {
            true => Some(self.reduce_all(&parts).await?),
            false => None,
        };
        let mut parts = parts.into_iter();
        let mut sum = parts.next().expect("a fleet has a device");
        for mut part in parts {
            part.tensors.retain(|_| summed.is_none());
            part.tensors =
                part.tensors.into_iter().map(|it| it.to_device(&self.devices[0])).collect();
            sum.add(part);
        }
        Ok(Gradient { tensors: summed.unwrap_or(sum.tensors), ..sum })
    }

    async fn reduce_all(&self, parts: &[Gradient]) -> Result<Vec<Tensor<2>>> {
        let reduce = async |index: usize| {
            let start = |tensor: &Tensor<2>| {
                all_reduce(tensor.clone(), ReduceOperation::Sum, self.devices.clone())
            };
            let started: Vec<_> = parts[index].tensors.iter().map(start).collect();
            Ok(started.into_iter().map(CollectiveTensor::resolve).collect())
        };
        Ok(side_by_side(parts.len(), reduce).await?.swap_remove(0))
    }
}

/// The stretch of `items` that falls to one of so many devices.
pub(super) fn share<T>(items: &[T], index: usize, devices: usize) -> &[T] {
    &items[items.len() * index / devices..items.len() * (index + 1) / devices]
}
