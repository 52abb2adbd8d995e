//! The pass that plays an int8 model on a GPU: seven dispatches a layer, and one read-back a step.

use std::sync::Arc;

use burn::{
    backend::Cube,
    tensor::{DType, Device, Tensor},
};
use burn_cubecl::tensor::CubeTensor;

use super::{Cache, Pending};
use crate::{
    Config, Matrix, Node, TokenTree,
    network::{Network, Pass},
    ops::{
        Attention, Rotary,
        gpu::{self, Growing, Int8, Kernel, Select},
    },
    read,
};

pub(crate) struct Fused {
    config: Config,
    network: Network<CubeTensor, Int8>,
    /// The host's copy serves look-ups.
    embedding: Matrix,
    /// Any tensor of the device.
    anchor: CubeTensor,
}

impl Fused {
    pub fn new(config: &Config, parts: &[Matrix], device: &Device) -> Self {
        let anchor =
            parts[1].to_tensor(device).try_into_primitive::<Cube>().expect("it is on a GPU");
        let gain = |gain: &Matrix| gpu::upload(&anchor, &gain.floats(), DType::F32);
        let network = Network::assemble(config, parts, gain, |stack| Int8::new(&anchor, stack));
        Self { config: config.clone(), network, embedding: parts[0].clone(), anchor }
    }

    pub fn logits(self: Arc<Self>, tree: &TokenTree, nodes: &[Node]) -> Tensor<2> {
        let mut kept = self.kept();
        kept.extend(tree, 0);
        kept.head(nodes)
    }

    pub fn cache(self: Arc<Self>) -> Box<dyn Cache> {
        Box::new(self.kept())
    }

    fn kept(self: Arc<Self>) -> Kept {
        let keys_and_values = vec![Default::default(); self.config.num_hidden_layers];
        Kept { fused: self, keys_and_values, states: Growing::default() }
    }
}

/// For the nodes of `tree` from `first` on.
struct Steps<'a> {
    fused: &'a Fused,
    tree: &'a TokenTree,
    first: usize,
    rotary: Rotary,
    attention: Attention,
    cache: &'a mut [[Growing; 2]],
}

impl Pass for Steps<'_> {
    type Gain = CubeTensor;
    type Stack = Int8;
    type Rows = CubeTensor;

    fn embed(&mut self, _: &Int8) -> CubeTensor {
        let (Fused { embedding, anchor, .. }, nodes) = (self.fused, self.first..self.tree.size());
        let rows = nodes.flat_map(|node| embedding.row(self.tree.token(node) as usize));
        gpu::upload_rows(anchor, &rows.collect::<Vec<_>>(), embedding.shape[1])
    }

    fn project(&mut self, x: &CubeTensor, gain: &CubeTensor, stack: &Int8) -> CubeTensor {
        stack.project(x, gain, self.fused.config.rms_norm_eps as f32)
    }

    fn attend(
        &mut self,
        layer: usize,
        all: CubeTensor,
        gains: Option<&[CubeTensor; 2]>,
    ) -> CubeTensor {
        let width = self.attention.kv_heads * self.attention.head_size;
        let shape = [self.tree.size(), width];
        let [keys, values] = self.cache[layer].each_mut().map(|it| it.with_room(&all, shape));
        let norm = gains.map(|gains| (gains, self.fused.config.rms_norm_eps as f32));
        let queries = self.rotary.place(&all, norm, [&keys, &values], self.first);
        self.attention.launch(&[queries, keys, values])
    }

    fn gate(&mut self, both: CubeTensor) -> CubeTensor {
        gpu::gate_halves(&both)
    }

    fn add_product(&mut self, sum: CubeTensor, x: CubeTensor, stack: &Int8) -> CubeTensor {
        stack.add_product(&x, &sum);
        sum
    }
}

struct Kept {
    fused: Arc<Fused>,
    keys_and_values: Vec<[Growing; 2]>,
    states: Growing,
}

impl Kept {
    fn run(
        &mut self,
        tree: &TokenTree,
        first: usize,
        work: impl FnOnce(&Network<CubeTensor, Int8>, &mut Steps) -> CubeTensor,
    ) -> CubeTensor {
        let (fused, cache) = (&*self.fused, &mut self.keys_and_values[..]);
        let rotary = Rotary::of(&fused.config, tree, first);
        let attention = Attention::of(&fused.config, tree, first);
        work(&fused.network, &mut Steps { fused, tree, first, rotary, attention, cache })
    }

    fn head(&mut self, nodes: &[Node]) -> Tensor<2> {
        let select = Select(nodes.iter().map(|node| [node.0]).collect());
        let states = select.launch(&[self.states.all()]);
        let logits = self.run(&TokenTree::default(), 0, |it, steps| it.logits(steps, &states));
        Tensor::from_primitive::<Cube>(logits)
    }
}

impl Cache for Kept {
    fn extend(&mut self, tree: &TokenTree, first: usize) {
        let states = self.run(tree, first, |network, steps| network.states(steps));
        self.states.write(first, &states);
    }

    fn logits(&mut self, nodes: &[Node], _: &mut Vec<f32>) -> Option<Pending> {
        Some(Box::pin(read(self.head(nodes))))
    }
}
