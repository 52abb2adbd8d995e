//! Lists of row numbers on the device, and sums of the rows that they name. No kernel adds into
//! memory that another thread writes, so every sum has one order and a run can be repeated.

use std::sync::{Arc, OnceLock};

use burn::tensor::{DType, Shape};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::{Kernel, arg, dims, matrix, threads};

/// The most terms that one thread adds up in the first pass of a long sum.
const STRETCH: usize = 128;

/// A matrix with rows of this width.
pub(crate) fn upload_rows(like: &CubeTensor, values: &[f32], width: usize) -> CubeTensor {
    let CubeTensor { client, device, handle, .. } = upload(like, values, DType::F32);
    let shape = Shape::new([values.len() / width, width]);
    CubeTensor::new_contiguous(client, device, shape, handle, DType::F32)
}

pub(crate) fn upload<T: CubeElement>(like: &CubeTensor, values: &[T], dtype: DType) -> CubeTensor {
    let handle = like.client.create_from_slice(T::as_bytes(values));
    let (client, device) = (like.client.clone(), like.device.clone());
    CubeTensor::new_contiguous(client, device, Shape::new([1, values.len()]), handle, dtype)
}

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

/// For each row, the lists that name it. A tree's root is in every list, so these are cut up.
#[derive(Debug)]
pub(super) struct Inverse {
    pub stretches: Lists,
    /// The row that each stretch belongs to.
    pub owners: CubeTensor,
    /// Each row's stretches.
    pub rows: Lists,
}

impl Inverse {
    pub fn new(like: &CubeTensor, lists: &[impl AsRef<[usize]>], rows: usize) -> Self {
        let mut next = vec![0; rows];
        lists.iter().flat_map(AsRef::as_ref).for_each(|&row| next[row] += 1);
        let (mut starts, mut owners, mut firsts, mut total) = (vec![], vec![], vec![0], 0);
        for (row, next) in next.iter_mut().enumerate() {
            let count = std::mem::replace(next, total);
            starts.extend((total..total + count).step_by(STRETCH).map(|start| start as u32));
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
            stretches: Lists::upload(like, &starts, &items),
            rows: Lists::upload(like, &firsts, &(0..owners.len() as u32).collect::<Vec<_>>()),
            owners: upload(like, &owners, DType::U32),
        }
    }
}

/// What an operation has sent to the device. Every layer of a pass uses the same.
#[derive(Debug, Clone, Default)]
pub(crate) struct Uploads {
    pub(super) table: Arc<OnceLock<CubeTensor>>,
    pub(super) lists: Arc<OnceLock<Lists>>,
    pub(super) inverse: Arc<OnceLock<Inverse>>,
}

/// Picks these rows of a matrix.
#[derive(Debug, Clone)]
pub(crate) struct Select(pub Arc<[[usize; 1]]>);

impl Kernel<1> for Select {
    fn launch(&self, [all]: &[CubeTensor; 1]) -> CubeTensor {
        Lists::new(all, self.0.iter()).sum(all)
    }

    fn launch_backward(&self, [all]: &[CubeTensor; 1], gradient: &CubeTensor) -> [CubeTensor; 1] {
        let inverse = Inverse::new(all, &self.0, dims(all)[0]);
        [inverse.rows.sum(&inverse.stretches.sum(gradient))]
    }
}

/// The sum of all rows, with this shape.
pub(super) fn total(mut rows: CubeTensor, shape: [usize; 2]) -> CubeTensor {
    let [mut height, width] = dims(&rows);
    loop {
        let left = height.div_ceil(STRETCH);
        let out = matrix(&rows, if left == 1 { shape } else { [left, width] });
        let (count, size) = threads(&rows, left * width);
        sum_stretches::launch(&out.client, count, size, arg(&rows), arg(&out), height, width);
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
fn sum_stretches(rows: &[f32], sums: &mut [f32], height: usize, width: usize) {
    let first = ABSOLUTE_POS / width * STRETCH;
    if first < height {
        let mut sum = 0.0f32;
        for row in first..min(first + STRETCH, height) {
            sum += rows[row * width + ABSOLUTE_POS % width];
        }
        sums[ABSOLUTE_POS] = sum;
    }
}
