//! The pass that plays on the CPU: loops over plain slices, with no tensor. Its buffers go round, so
//! once they have grown a token costs no allocation.

use std::{ops::Range, sync::Arc};

use mage_kernels::{Attention, gate, normalise, turn};

use super::{Cache, Pending};
use crate::{
    Config, Matrix, Node, TokenTree,
    network::{Network, Pass},
    ops::angles,
};

type Panels = mage_kernels::Panels<'static>;

/// So many tokens go through all the layers before the next do, and stay in the processor's cache.
const TOKENS: usize = 48;

pub(crate) struct Host {
    config: Config,
    speeds: Vec<f64>,
    network: Network<Vec<f32>, Panels>,
}

impl Host {
    /// At a pocket model's size floats are the faster, so int8 weights become floats here.
    pub fn new(config: &Config, parts: &[Matrix]) -> Self {
        let stack = |matrices: &[Matrix]| {
            let rows: Vec<_> = matrices.iter().map(Matrix::floats).collect();
            Panels::of_columns(&rows.concat(), matrices[0].shape[1])
        };
        let network = Network::assemble(config, parts, Matrix::floats, stack);
        Self { config: config.clone(), speeds: config.rope_speeds(), network }
    }

    pub fn cache(self: Arc<Self>) -> Box<dyn Cache> {
        let keys_and_values = vec![Default::default(); self.config.num_hidden_layers];
        let memory = Memory { keys_and_values, ..Memory::default() };
        Box::new(Kept { host: self, memory, states: Vec::new() })
    }
}

#[derive(Default)]
struct Memory {
    keys_and_values: Vec<[Vec<f32>; 2]>,
    /// A row of [`angles`] for each position so far.
    angles: Vec<f32>,
    visible: Vec<Vec<usize>>,
    weights: Vec<[f32; 4]>,
    spare: Vec<Vec<f32>>,
}

impl Memory {
    /// An empty buffer.
    fn take(&mut self) -> Vec<f32> {
        let mut buffer = self.spare.pop().unwrap_or_default();
        buffer.clear();
        buffer
    }
}

struct Steps<'a> {
    config: &'a Config,
    tree: &'a TokenTree,
    nodes: Range<usize>,
    memory: &'a mut Memory,
}

impl Pass for Steps<'_> {
    type Gain = Vec<f32>;
    type Stack = Panels;
    type Rows = Vec<f32>;

    fn embed(&mut self, embedding: &Panels) -> Vec<f32> {
        let mut x = self.memory.take();
        self.nodes.clone().for_each(|at| x.extend(embedding.column(self.tree.token(at) as usize)));
        x
    }

    fn project(&mut self, x: &Vec<f32>, gain: &Vec<f32>, stack: &Panels) -> Vec<f32> {
        let (mut out, mut normal) = (self.memory.take(), self.memory.take());
        normal.extend_from_slice(x);
        normalise(&mut normal, gain, self.config.rms_norm_eps as f32);
        out.resize(x.len() / gain.len() * stack.width(), 0.0);
        stack.add_product(&normal, &mut out);
        self.memory.spare.push(normal);
        out
    }

    fn attend(
        &mut self,
        layer: usize,
        mut all: Vec<f32>,
        gains: Option<&[Vec<f32>; 2]>,
    ) -> Vec<f32> {
        let (config, mut queries, count) = (self.config, self.memory.take(), self.nodes.len());
        let (heads, kv_heads) = (config.num_attention_heads, config.num_key_value_heads);
        let (head_size, epsilon) = (config.head_size(), config.rms_norm_eps as f32);
        let Memory { keys_and_values, angles, visible, weights, spare } = self.memory;
        let [keys, values] = &mut keys_and_values[layer];
        let rows = all.chunks_exact_mut((heads + 2 * kv_heads) * head_size);
        for (row, node) in rows.zip(self.nodes.clone()) {
            let (placed, value) = row.split_at_mut((heads + kv_heads) * head_size);
            if let Some([query_gain, key_gain]) = gains {
                normalise(&mut placed[..heads * head_size], query_gain, epsilon);
                normalise(&mut placed[heads * head_size..], key_gain, epsilon);
            }
            turn(placed, &angles[self.tree.position(node) * head_size..][..head_size], 1.0);
            queries.extend_from_slice(&placed[..heads * head_size]);
            keys.extend_from_slice(&placed[heads * head_size..]);
            values.extend_from_slice(value);
        }
        all.truncate(queries.len());
        let attention = Attention { heads, kv_heads, head_size, visible: &visible[..count] };
        attention.forward([&queries, keys, values], &mut all, weights);
        spare.push(queries);
        all
    }

    fn gate(&mut self, mut both: Vec<f32>) -> Vec<f32> {
        let (width, mut hidden) = (self.config.intermediate_size, self.memory.take());
        for row in both.chunks_exact_mut(2 * width) {
            let (gates, up) = row.split_at_mut(width);
            gate(gates, up);
            hidden.extend_from_slice(up);
        }
        self.memory.spare.push(both);
        hidden
    }

    fn add_product(&mut self, mut sum: Vec<f32>, x: Vec<f32>, stack: &Panels) -> Vec<f32> {
        stack.add_product(&x, &mut sum);
        self.memory.spare.push(x);
        sum
    }
}

struct Kept {
    host: Arc<Host>,
    memory: Memory,
    states: Vec<f32>,
}

impl Cache for Kept {
    fn extend(&mut self, tree: &TokenTree, first: usize) {
        let (Host { config, speeds, network }, memory) = (&*self.host, &mut self.memory);
        memory.visible.resize_with(TOKENS, Vec::new);
        for first in (first..tree.size()).step_by(TOKENS) {
            let nodes = first..tree.size().min(first + TOKENS);
            for (visible, node) in memory.visible.iter_mut().zip(nodes.clone()) {
                visible.clear();
                visible.extend(tree.lineage(node));
                // A node's parent came before it, so at most this one position is new.
                if memory.angles.len() == tree.position(node) * config.head_size() {
                    memory.angles.extend(angles(tree.position(node), speeds));
                }
            }
            let states = network.states(&mut Steps { config, tree, nodes, memory });
            self.states.extend_from_slice(&states);
            memory.spare.push(states);
        }
    }

    fn logits(&mut self, nodes: &[Node], out: &mut Vec<f32>) -> Option<Pending> {
        let (Host { config, network, .. }, memory) = (&*self.host, &mut self.memory);
        let (width, mut states) = (config.hidden_size, memory.take());
        for node in nodes {
            states.extend_from_slice(&self.states[node.0 * width..][..width]);
        }
        // The next buffer to be taken is the one that the logits are written to.
        memory.spare.push(std::mem::take(out));
        let mut steps = Steps { config, tree: &TokenTree::default(), nodes: 0..0, memory };
        *out = network.logits(&mut steps, &states);
        memory.spare.push(states);
        None
    }
}
