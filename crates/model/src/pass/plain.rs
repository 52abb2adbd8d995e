//! The pass on burn's tensors. It runs on any device and has gradients, and it is the reference for the
//! others.

use std::sync::Arc;

use burn::tensor::Tensor;

use super::{Cache, Pending};
use crate::{
    Config, Node, TokenTree,
    linear::Linear,
    network::{Network, Pass},
    ops::{Attention, Op, RmsNorm, Rotary, SwiGlu, select_rows},
    read,
};

pub(crate) struct Plain {
    config: Config,
    network: Network<Tensor<2>, Vec<Linear>>,
}

impl Plain {
    pub fn new(config: &Config, parts: &[Linear]) -> Self {
        let network = Network::assemble(config, parts, Linear::gain, <[_]>::to_vec);
        Self { config: config.clone(), network }
    }

    /// One pass over a whole tree, with no cache.
    pub fn logits(&self, tree: &TokenTree, nodes: &[Node]) -> Tensor<2> {
        self.head(self.states(tree, 0, &mut []), nodes)
    }

    pub fn cache(self: Arc<Self>) -> Box<dyn Cache> {
        let keys_and_values = vec![Default::default(); self.config.num_hidden_layers];
        Box::new(Kept { plain: self, keys_and_values, states: Growing::default() })
    }

    fn states(&self, tree: &TokenTree, first: usize, cache: &mut [[Growing; 2]]) -> Tensor<2> {
        only(self.network.states(&mut Steps::new(&self.config, tree, first, cache)))
    }

    fn head(&self, states: Tensor<2>, nodes: &[Node]) -> Tensor<2> {
        let (states, none) =
            (select_rows(states, nodes.iter().map(|it| it.0)), TokenTree::default());
        only(self.network.logits(&mut Steps::new(&self.config, &none, 0, &mut []), &vec![states]))
    }
}

fn only(mut rows: Vec<Tensor<2>>) -> Tensor<2> {
    rows.swap_remove(0)
}

/// For the nodes of `tree` from `first` on.
struct Steps<'a> {
    tree: &'a TokenTree,
    first: usize,
    norm: RmsNorm,
    rotary: Rotary,
    attention: Attention,
    /// Each layer's keys and values; empty if none are kept.
    cache: &'a mut [[Growing; 2]],
}

impl<'a> Steps<'a> {
    fn new(
        config: &Config,
        tree: &'a TokenTree,
        first: usize,
        cache: &'a mut [[Growing; 2]],
    ) -> Self {
        let norm = RmsNorm { epsilon: config.rms_norm_eps as f32 };
        let (rotary, attention) =
            (Rotary::of(config, tree, first), Attention::of(config, tree, first));
        Self { tree, first, norm, rotary, attention, cache }
    }

    /// Normalises each stretch of `x` that is as long as `gain`: a whole row, or one head.
    fn normalise(&self, x: Tensor<2>, gain: &Tensor<2>) -> Tensor<2> {
        let ([rows, width], stretch) = (x.dims(), gain.dims()[1]);
        if stretch == width {
            return self.norm.apply([x, gain.clone()]);
        }
        let heads = x.reshape([rows * width / stretch, stretch]);
        self.norm.apply([heads, gain.clone()]).reshape([rows, width])
    }
}

impl Pass for Steps<'_> {
    type Gain = Tensor<2>;
    type Stack = Vec<Linear>;
    type Rows = Vec<Tensor<2>>;

    fn embed(&mut self, embedding: &Self::Stack) -> Self::Rows {
        vec![
            embedding[0]
                .rows((self.first..self.tree.size()).map(|at| self.tree.token(at) as usize)),
        ]
    }

    fn project(&mut self, x: &Self::Rows, gain: &Self::Gain, stack: &Self::Stack) -> Self::Rows {
        let normal = self.normalise(x[0].clone(), gain);
        stack.iter().map(|matrix| matrix.apply(normal.clone())).collect()
    }

    fn attend(
        &mut self,
        layer: usize,
        all: Self::Rows,
        gains: Option<&[Self::Gain; 2]>,
    ) -> Self::Rows {
        let [queries, keys, values] = all.try_into().expect("they are three");
        let place = |heads, which: usize| {
            let normal = gains.iter().fold(heads, |heads, it| self.normalise(heads, &it[which]));
            self.rotary.apply([normal])
        };
        let (queries, mut keys, mut values) = (place(queries, 0), place(keys, 1), values);
        if let Some([all_keys, all_values]) = self.cache.get_mut(layer) {
            (keys, values) =
                (all_keys.write(self.first, keys), all_values.write(self.first, values));
        }
        vec![self.attention.apply([queries, keys, values])]
    }

    fn gate(&mut self, both: Self::Rows) -> Self::Rows {
        vec![SwiGlu.apply(both.try_into().expect("they are two"))]
    }

    fn add_product(&mut self, sum: Self::Rows, x: Self::Rows, stack: &Self::Stack) -> Self::Rows {
        vec![stack[0].apply(only(x)) + only(sum)]
    }
}

/// A matrix with a row for each node, and room to grow.
#[derive(Clone, Default)]
struct Growing(Option<Tensor<2>>);

impl Growing {
    /// Writes `rows` from row `first` on, and gives the whole matrix.
    fn write(&mut self, first: usize, rows: Tensor<2>) -> Tensor<2> {
        let ([count, width], device) = (rows.dims(), rows.device());
        let room = || Tensor::zeros([(first + count).next_power_of_two().max(256), width], &device);
        let all = match self.0.take() {
            Some(all) if all.dims()[0] >= first + count => all,
            Some(all) => room().slice_assign([0..all.dims()[0], 0..width], all),
            None => room(),
        };
        self.0.insert(all.slice_assign([first..first + count, 0..width], rows)).clone()
    }
}

struct Kept {
    plain: Arc<Plain>,
    keys_and_values: Vec<[Growing; 2]>,
    states: Growing,
}

impl Cache for Kept {
    fn extend(&mut self, tree: &TokenTree, first: usize) {
        self.states.write(first, self.plain.states(tree, first, &mut self.keys_and_values));
    }

    fn logits(&mut self, nodes: &[Node], _: &mut Vec<f32>) -> Option<Pending> {
        Some(Box::pin(read(self.plain.head(self.states.0.clone()?, nodes))))
    }
}
