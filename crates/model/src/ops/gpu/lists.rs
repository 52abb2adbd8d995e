//! Lists of row numbers on the device, and sums of the rows that they name. No kernel adds into
//! memory that another thread writes, so every sum has one order and a run can be repeated.

use std::sync::{Arc, OnceLock};

use burn::tensor::DType;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::tensor::{arg, dims, matrix, threads, upload};
use crate::ops::Kernel;

/// A long sum is split into chunks of at most this many terms, and one thread adds up each chunk.
const CHUNK: usize = 128;

/// List `n` is `items[starts[n]..starts[n + 1]]`.
#[derive(Debug)]
pub(super) struct Lists {
    pub count: usize,
    pub starts: CubeTensor,
    pub items: CubeTensor,
}

impl Lists {
    fn upload(like: &CubeTensor, starts: &[u32], items: &[u32]) -> Self {
        let count = starts.len() - 1;
        let [starts, items] = [starts, items].map(|values| upload(like, values, DType::U32));
        Self { count, starts, items }
    }

    pub fn new(like: &CubeTensor, lists: impl Iterator<Item = impl AsRef<[usize]>>) -> Self {
        let (mut starts, mut items) = (vec![0], Vec::new());
        for list in lists {
            items.extend(list.as_ref().iter().map(|&item| item as u32));
            starts.push(items.len() as u32);
        }
        Self::upload(like, &starts, &items)
    }

    /// A row for each list: the sum of the rows that it names.
    pub fn sum(&self, rows: &CubeTensor) -> CubeTensor {
        let width = dims(rows)[1];
        let (out, cells) = (matrix(rows, [self.count, width]), self.count * width);
        let (count, size) = threads(rows, cells);
        let [rows, starts, items, sums] = [rows, &self.starts, &self.items, &out].map(arg);
        sum_listed::launch(&out.client, count, size, rows, starts, items, sums, cells, width);
        out
    }
}

/// For each row, the indices of the lists that name it. A tree's root is in every list, so each
/// row's indices are split into chunks.
#[derive(Debug)]
pub(super) struct InverseLists {
    pub chunks: Lists,
    /// The row that each chunk belongs to.
    pub owners: CubeTensor,
    /// For each row, the indices of its chunks.
    pub rows: Lists,
}

impl InverseLists {
    pub fn new(like: &CubeTensor, lists: &[impl AsRef<[usize]>], rows: usize) -> Self {
        let mut next = vec![0; rows];
        lists.iter().flat_map(AsRef::as_ref).for_each(|&row| next[row] += 1);
        let (mut starts, mut owners, mut firsts, mut total) = (vec![], vec![], vec![0], 0);
        for (row, next) in next.iter_mut().enumerate() {
            let count = std::mem::replace(next, total);
            starts.extend((total..total + count).step_by(CHUNK).map(|start| start as u32));
            owners.resize(starts.len(), row as u32);
            firsts.push(starts.len() as u32);
            total += count;
        }
        starts.push(total as u32);
        let mut items = vec![0; total];
        for (index, list) in (0..).zip(lists) {
            for &row in list.as_ref() {
                items[next[row]] = index;
                next[row] += 1;
            }
        }
        Self {
            chunks: Lists::upload(like, &starts, &items),
            rows: Lists::upload(like, &firsts, &(0..owners.len() as u32).collect::<Vec<_>>()),
            owners: upload(like, &owners, DType::U32),
        }
    }
}

/// The tables that an operation has uploaded, which all the layers of a forward pass share.
#[derive(Debug, Clone, Default)]
pub(crate) struct Uploads {
    pub(super) table: Arc<OnceLock<CubeTensor>>,
    pub(super) lists: Arc<OnceLock<Lists>>,
    pub(super) inverse: Arc<OnceLock<InverseLists>>,
}

/// Looks up these rows of a matrix.
#[derive(Debug, Clone)]
pub(crate) struct Select(pub Arc<[[usize; 1]]>);

impl Kernel<CubeTensor, 1> for Select {
    fn launch(&self, [all]: &[CubeTensor; 1]) -> CubeTensor {
        Lists::new(all, self.0.iter()).sum(all)
    }

    fn launch_backward(&self, [all]: &[CubeTensor; 1], gradient: &CubeTensor) -> [CubeTensor; 1] {
        let inverse = InverseLists::new(all, &self.0, dims(all)[0]);
        [inverse.rows.sum(&inverse.chunks.sum(gradient))]
    }
}

/// Sums all the rows, and gives the sum as a matrix of `shape`.
pub(super) fn total(mut rows: CubeTensor, shape: [usize; 2]) -> CubeTensor {
    let [mut height, width] = dims(&rows);
    loop {
        let left = height.div_ceil(CHUNK);
        let out = matrix(&rows, if left == 1 { shape } else { [left, width] });
        let (count, size) = threads(&rows, left * width);
        sum_chunks::launch(&out.client, count, size, arg(&rows), arg(&out), height, width);
        if left == 1 {
            return out;
        }
        (rows, height) = (out, left);
    }
}

#[cube(launch)]
fn sum_listed(
    rows: &[f32],
    starts: &[u32],
    items: &[u32],
    sums: &mut [f32],
    cells: usize,
    width: usize,
) {
    if ABSOLUTE_POS < cells {
        let list = ABSOLUTE_POS / width;
        let mut sum = 0.0f32;
        for at in starts[list] as usize..starts[list + 1] as usize {
            sum += rows[items[at] as usize * width + ABSOLUTE_POS % width];
        }
        sums[ABSOLUTE_POS] = sum;
    }
}

#[cube(launch)]
fn sum_chunks(rows: &[f32], sums: &mut [f32], height: usize, width: usize) {
    let first = ABSOLUTE_POS / width * CHUNK;
    if first < height {
        let mut sum = 0.0f32;
        for row in first..min(first + CHUNK, height) {
            sum += rows[row * width + ABSOLUTE_POS % width];
        }
        sums[ABSOLUTE_POS] = sum;
    }
}
