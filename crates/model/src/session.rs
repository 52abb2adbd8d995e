//! Decoding with a KV cache.

use burn::tensor::Tensor;

use crate::{Decoder, Error, Node, Result, TokenTree, ops::select_rows, read};

/// A matrix with a row for each node, and room to grow.
#[derive(Clone, Default)]
struct Rows(Option<Tensor<2>>);

impl Rows {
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

/// Any number of sequences, which share what they have in common. Add tokens to the
/// [`tree`](Self::tree), then ask for [`logits`](Self::logits): only new nodes are computed.
pub struct Session {
    decoder: Decoder,
    tree: TokenTree,
    computed: usize,
    keys_and_values: Vec<[Rows; 2]>,
    states: Rows,
}

impl Session {
    pub fn new(decoder: &Decoder) -> Self {
        Self {
            decoder: decoder.clone(),
            tree: TokenTree::default(),
            computed: 0,
            keys_and_values: vec![Default::default(); decoder.config().num_hidden_layers],
            states: Rows::default(),
        }
    }

    pub fn tree(&mut self) -> &mut TokenTree {
        &mut self.tree
    }

    /// The next-token logits after each of `nodes`, one row after another.
    pub async fn logits(&mut self, nodes: &[Node]) -> Result<Vec<f32>> {
        let first = std::mem::replace(&mut self.computed, self.tree.size());
        if first < self.computed {
            let states = self.decoder.states(&self.tree, first, |layer, [keys, values]| {
                let [all_keys, all_values] = &mut self.keys_and_values[layer];
                [all_keys.write(first, keys), all_values.write(first, values)]
            });
            self.states.write(first, states);
        }
        let Some(states) = self.states.0.clone().filter(|_| !nodes.is_empty()) else {
            return Ok(Vec::new());
        };
        let logits =
            read(self.decoder.head(select_rows(states, nodes.iter().map(|n| n.0)))).await?;
        if logits.iter().fold(true, |finite, logit| finite & logit.is_finite()) {
            Ok(logits)
        } else {
            Err(Error::Device("the logits are not finite".into()))
        }
    }
}
