//! Questions to a burn device, and copies from it.

use burn::tensor::{Device, Tensor};

use crate::{Error, Result};

/// Whether `device` is the CPU, with or without autodiff.
pub fn is_cpu(device: &Device) -> bool {
    #[cfg(feature = "cpu")]
    return *device == Device::flex();
    #[cfg(not(feature = "cpu"))]
    {
        let _ = device;
        false
    }
}

/// Copies a tensor to the host. It is async because a browser cannot wait for its GPU.
pub async fn read<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>> {
    let data = tensor.into_data_async().await.map_err(|error| Error::Device(error.to_string()))?;
    data.try_into_vec().map_err(|error| Error::Device(error.to_string()))
}
