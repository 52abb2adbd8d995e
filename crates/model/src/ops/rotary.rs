//! Rotary position embedding. As in Hugging Face's Llama, a head's first half pairs with its second.

use std::sync::Arc;

use burn::tensor::{Tensor, TensorData};

use super::Op;
use crate::{Config, TokenTree};

/// A row for each token: the cosines of a head's pairs, then their sines. They are computed on the
/// host, because a GPU's sine is inexact for large angles.
#[derive(Debug, Clone)]
pub(crate) struct Rotary {
    pub(super) head_size: usize,
    pub(super) table: Arc<[f32]>,
    #[cfg(feature = "gpu")]
    pub(super) uploads: super::gpu::Uploads,
}

/// One position's row of the table. A speed is the angle by which one pair of a head turns from a
/// position to the next.
pub(crate) fn angles(position: usize, speeds: &[f64]) -> impl Iterator<Item = f32> {
    let angles = speeds.iter().map(move |speed| speed * position as f64);
    angles.clone().map(f64::cos).chain(angles.map(f64::sin)).map(|x| x as f32)
}

impl Rotary {
    /// For the nodes of `tree` from `first` on.
    pub fn of(config: &Config, tree: &TokenTree, first: usize) -> Self {
        let positions: Vec<_> = (first..tree.size()).map(|node| tree.position(node)).collect();
        Self::new(&positions, &config.rope_speeds())
    }

    pub fn new(positions: &[usize], speeds: &[f64]) -> Self {
        let head_size = 2 * speeds.len();
        let row = |position: usize| -> Vec<f32> { angles(position, speeds).collect() };
        let mut rows = std::collections::BTreeMap::new();
        let mut table = Vec::with_capacity(positions.len() * head_size);
        for &position in positions {
            table.extend_from_slice(rows.entry(position).or_insert_with(|| row(position)));
        }
        Self {
            head_size,
            table: table.into(),
            #[cfg(feature = "gpu")]
            uploads: Default::default(),
        }
    }

    #[cfg(feature = "cpu")]
    fn turn(&self, x: &[f32], direction: f32) -> Vec<f32> {
        let (size, mut out) = (self.head_size, x.to_vec());
        let width = x.len() / (self.table.len() / size);
        for (row, angles) in out.chunks_exact_mut(width).zip(self.table.chunks_exact(size)) {
            mage_kernels::turn(row, angles, direction);
        }
        out
    }
}

impl Op<1> for Rotary {
    fn portable(&self, [x]: [Tensor<2>; 1]) -> Tensor<2> {
        let ([tokens, width], size) = (x.dims(), self.head_size);
        let (mut cosines, mut sines) = (Vec::new(), Vec::new());
        for (cos, sin) in self.table.chunks_exact(size).map(|row| row.split_at(size / 2)) {
            cosines.extend(cos.iter().chain(cos));
            sines.extend(sin.iter().map(|sin| -sin).chain(sin.iter().copied()));
        }
        let [cosines, sines] = [cosines, sines].map(|values: Vec<f32>| {
            Tensor::<4>::from_data(TensorData::new(values, [tokens, 1, 2, size / 2]), &x.device())
        });
        let x = x.reshape([tokens, width / size, 2, size / 2]);
        (x.clone() * cosines + x.flip([2]) * sines).reshape([tokens, width])
    }

    #[cfg(feature = "cpu")]
    fn forward(&self, [x]: [&[f32]; 1]) -> Vec<f32> {
        self.turn(x, 1.0)
    }

    #[cfg(all(feature = "cpu", feature = "autodiff"))]
    fn backward(&self, _: [&[f32]; 1], gradient: &[f32]) -> [Vec<f32>; 1] {
        [self.turn(gradient, -1.0)]
    }
}
