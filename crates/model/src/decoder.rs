//! A model's weights on a device, and the choice of a pass for them.

use std::sync::{Arc, OnceLock};

use burn::tensor::{DType, Device, Tensor};

use crate::{
    Config, Error, Matrix, Node, Precision, Result, TokenTree, Weights,
    linear::Linear,
    ops::is_cpu,
    pass::{Cache, host::Host, plain::Plain},
    weights::Values,
};

/// Copies a tensor to the host. It is async because a browser cannot wait for its GPU.
pub async fn read<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>> {
    let data = tensor.into_data_async().await.map_err(|error| Error::Device(error.to_string()))?;
    data.try_into_vec().map_err(|error| Error::Device(error.to_string()))
}

type Logits = dyn Fn(&TokenTree, &[Node]) -> Tensor<2> + Send + Sync;

/// The passes are behind closures, so that a program holds the code of only those that it makes.
#[derive(Clone)]
pub struct Decoder {
    config: Config,
    is_on_cpu: bool,
    /// That of all its matrices, or else float32.
    dtype: DType,
    cache: Arc<dyn Fn() -> Box<dyn Cache> + Send + Sync>,
    /// None only in a decoder that was made with no device.
    logits: Option<Arc<Logits>>,
}

impl Decoder {
    pub fn load(config: &Config, weights: &Weights, device: &Device) -> Self {
        #[cfg(feature = "gpu")]
        if !is_cpu(device) && weights.0.iter().all(|it| it.is_gain() || it.is_int8()) {
            let fused = Arc::new(crate::pass::fused::Fused::new(config, &weights.0, device));
            let again = fused.clone();
            return Self {
                config: config.clone(),
                is_on_cpu: false,
                dtype: DType::I8,
                cache: Arc::new(move || fused.clone().cache()),
                logits: Some(Arc::new(move |tree, nodes| again.clone().logits(tree, nodes))),
            };
        }
        let is_large = config.is_large();
        Self::assemble(config, weights.0.iter().map(|it| Linear::load(it, device, is_large)))
    }

    /// On the CPU, with none of burn's code.
    #[cfg(target_family = "wasm")]
    pub(crate) fn on_host(config: &Config, weights: &Weights) -> Self {
        let host = Arc::new(Host::new(config, &weights.0));
        let cache = Arc::new(move || host.clone().cache());
        Self { config: config.clone(), is_on_cpu: true, dtype: DType::F32, cache, logits: None }
    }

    /// From tensors in the order of [`Weights`]. Gradients flow to those that ask for them.
    pub fn from_tensors(config: &Config, tensors: &[Tensor<2>]) -> Self {
        Self::assemble(config, tensors.iter().cloned().map(Linear::Float))
    }

    /// The same with its products in `precision`. The tensors and their gradients stay float32.
    pub fn from_tensors_in(config: &Config, tensors: &[Tensor<2>], precision: Precision) -> Self {
        if precision == Precision::F32 && !config.is_large() {
            return Self::from_tensors(config, tensors);
        }
        Self::assemble(config, tensors.iter().map(|tensor| Linear::wide(tensor.clone(), precision)))
    }

    pub(crate) fn assemble(config: &Config, parts: impl Iterator<Item = Linear>) -> Self {
        let parts: Vec<_> = parts.collect();
        let plain = Arc::new(Plain::new(config, &parts));
        let is_on_cpu = is_cpu(&parts[1].gain().device());
        let parameters = || {
            config
                .named_parameters()
                .into_iter()
                .zip(&parts)
                .filter(|(parameter, _)| !parameter.is_norm_weight())
        };
        let is_mixed = parts[0].dtype() != DType::F32
            && parameters().any(|it| it.1.dtype() != parts[0].dtype());
        let dtype = if is_mixed { DType::F32 } else { parts[0].dtype() };
        let floats = parts.into_iter().map(Linear::into_float).collect::<Option<Vec<_>>>();
        let again = plain.clone();
        Self {
            config: config.clone(),
            is_on_cpu,
            dtype,
            cache: match floats.filter(|_| is_on_cpu && !config.is_large()) {
                Some(tensors) => Arc::new(host_of(config.clone(), tensors)),
                None => Arc::new(move || plain.clone().cache()),
            },
            logits: Some(Arc::new(move |tree, nodes| again.logits(tree, nodes))),
        }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn is_on_cpu(&self) -> bool {
        self.is_on_cpu
    }

    /// Whether the device holds every matrix as 8-bit integers.
    pub fn holds_int8(&self) -> bool {
        self.dtype == DType::I8
    }

    pub(crate) fn is_bf16(&self) -> bool {
        self.dtype == DType::BF16
    }

    /// One pass over a whole tree, with no cache: a row of next-token logits for each of `nodes`.
    pub fn logits(&self, tree: &TokenTree, nodes: &[Node]) -> Tensor<2> {
        self.logits.as_ref().expect("the decoder is on a device")(tree, nodes)
    }

    pub(crate) fn cache(&self) -> Box<dyn Cache> {
        (self.cache)()
    }
}

/// The host's copy is made for the first session: a decoder that is made for a gradient has none.
fn host_of(config: Config, tensors: Vec<Tensor<2>>) -> impl Fn() -> Box<dyn Cache> {
    let host = OnceLock::new();
    let matrix = |tensor: &Tensor<2>| {
        let values = tensor.to_data().try_into_vec().expect("it is float32");
        Matrix::new(tensor.dims(), Values::Float(values))
    };
    move || {
        let copy = || Arc::new(Host::new(&config, &tensors.iter().map(matrix).collect::<Vec<_>>()));
        host.get_or_init(copy).clone().cache()
    }
}
