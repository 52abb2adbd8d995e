//! The transformer: RMSNorm, rotary grouped-query attention and SwiGLU.

use burn::tensor::{DType, Device, Tensor};

use crate::{
    Config, Error, Node, Precision, Result, TokenTree, Weights,
    linear::Linear,
    ops::{Attention, Op, RmsNorm, Rotary, SwiGlu, is_cpu, select_rows},
};

/// Copies a tensor to the host. It is async because a browser cannot wait for its GPU.
pub async fn read<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>> {
    let data = tensor.into_data_async().await.map_err(|error| Error::Device(error.to_string()))?;
    data.try_into_vec().map_err(|error| Error::Device(error.to_string()))
}

#[derive(Clone)]
struct Layer {
    attention_gain: Tensor<2>,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    mlp_gain: Tensor<2>,
    gate: Linear,
    up: Linear,
    down: Linear,
    query_gain: Option<Tensor<2>>,
    key_gain: Option<Tensor<2>>,
}

#[derive(Clone)]
pub struct Decoder {
    config: Config,
    embedding: Linear,
    layers: Vec<Layer>,
    final_gain: Tensor<2>,
    /// None if it is the embedding.
    head: Option<Linear>,
}

impl Decoder {
    pub fn load(config: &Config, weights: &Weights, device: &Device) -> Self {
        let is_large = config.is_large();
        Self::assemble(config, weights.0.iter().map(|it| Linear::load(it, device, is_large)))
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

    pub(crate) fn assemble(config: &Config, mut parts: impl Iterator<Item = Linear>) -> Self {
        let mut next = || parts.next().expect("the weights fit the config");
        let embedding = next();
        let layer = |_| Layer {
            attention_gain: next().into_gain(),
            query: next(),
            key: next(),
            value: next(),
            output: next(),
            mlp_gain: next().into_gain(),
            gate: next(),
            up: next(),
            down: next(),
            query_gain: config.has_qk_norm().then(|| next().into_gain()),
            key_gain: config.has_qk_norm().then(|| next().into_gain()),
        };
        let layers = (0..config.num_hidden_layers).map(layer).collect();
        let (final_gain, head) = (next().into_gain(), (!config.tie_word_embeddings).then(next));
        Self { config: config.clone(), embedding, layers, final_gain, head }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn is_on_cpu(&self) -> bool {
        is_cpu(&self.final_gain.device())
    }

    /// Whether the device holds every matrix as 8-bit integers.
    pub fn holds_int8(&self) -> bool {
        let matrices = self.layers.iter().flat_map(|layer| {
            [
                &layer.query,
                &layer.key,
                &layer.value,
                &layer.output,
                &layer.gate,
                &layer.up,
                &layer.down,
            ]
        });
        let mut matrices = matrices.chain([&self.embedding]).chain(&self.head);
        matrices.all(|matrix| matches!(matrix.dtype(), DType::QFloat(_) | DType::I8))
    }

    pub(crate) fn is_bf16(&self) -> bool {
        self.embedding.dtype() == DType::BF16
    }

    /// One pass over a whole tree, with no cache: a row of next-token logits for each of `nodes`.
    pub fn logits(&self, tree: &TokenTree, nodes: &[Node]) -> Tensor<2> {
        let states = self.states(tree, 0, |_, keys_and_values| keys_and_values);
        self.head(select_rows(states, nodes.iter().map(|node| node.0)))
    }

    /// The last layer's output for the nodes from `first` on. `recall` is given a layer's index and
    /// the keys and values of those nodes, and returns the keys and values of all nodes.
    pub(crate) fn states(
        &self,
        tree: &TokenTree,
        first: usize,
        mut recall: impl FnMut(usize, [Tensor<2>; 2]) -> [Tensor<2>; 2],
    ) -> Tensor<2> {
        let (config, nodes) = (&self.config, first..tree.size());
        let positions: Vec<usize> = nodes.clone().map(|node| tree.position(node)).collect();
        let rotary = Rotary::new(&positions, &config.rope_speeds());
        let lineage = |node| {
            let mut rows = Vec::with_capacity(tree.position(node) + 1);
            rows.extend(tree.lineage(node));
            rows
        };
        let heads = [config.num_attention_heads, config.num_key_value_heads, config.head_size()];
        let attention = Attention::new(heads, nodes.clone().map(lineage).collect());
        let place = |heads: Tensor<2>, gain: &Option<Tensor<2>>| {
            rotary.apply([gain.iter().fold(heads, |heads, gain| self.normalise(heads, gain))])
        };

        let mut x = self.embedding.rows(nodes.map(|node| tree.token(node) as usize));
        for (index, layer) in self.layers.iter().enumerate() {
            let h = self.normalise(x.clone(), &layer.attention_gain);
            let queries = place(layer.query.apply(h.clone()), &layer.query_gain);
            let keys = place(layer.key.apply(h.clone()), &layer.key_gain);
            let [keys, values] = recall(index, [keys, layer.value.apply(h)]);
            x = layer.output.apply(attention.apply([queries, keys, values])) + x;

            let h = self.normalise(x.clone(), &layer.mlp_gain);
            x = layer.down.apply(SwiGlu.apply([layer.gate.apply(h.clone()), layer.up.apply(h)]))
                + x;
        }
        x
    }

    pub(crate) fn head(&self, states: Tensor<2>) -> Tensor<2> {
        self.head
            .as_ref()
            .unwrap_or(&self.embedding)
            .apply(self.normalise(states, &self.final_gain))
    }

    /// Normalises each stretch of `x` that is as long as `gain`: a whole row, or one head.
    fn normalise(&self, x: Tensor<2>, gain: &Tensor<2>) -> Tensor<2> {
        let ([rows, width], stretch) = (x.dims(), gain.dims()[1]);
        let norm = RmsNorm { epsilon: self.config.rms_norm_eps as f32 };
        if stretch == width {
            return norm.apply([x, gain.clone()]);
        }
        norm.apply([x.reshape([rows * width / stretch, stretch]), gain.clone()])
            .reshape([rows, width])
    }
}
