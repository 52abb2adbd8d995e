//! A KV cache on the device, and the kernel that fills it.

use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::{arg, dims, matrix, threads};
use crate::ops::Rotary;

/// A matrix with a row for each node, and room to grow.
#[derive(Clone, Default)]
pub(crate) struct Growing(Option<CubeTensor>);

impl Growing {
    pub fn all(&self) -> CubeTensor {
        self.0.clone().expect("a row has been written")
    }

    /// The whole matrix, which has at least this shape.
    pub fn with_room(&mut self, like: &CubeTensor, [height, width]: [usize; 2]) -> CubeTensor {
        if self.0.as_ref().is_none_or(|all| dims(all)[0] < height) {
            let larger = matrix(like, [height.next_power_of_two().max(256), width]);
            self.0.replace(larger.clone()).inspect(|old| copy(old, &larger, 0));
        }
        self.all()
    }

    pub fn write(&mut self, first: usize, rows: &CubeTensor) {
        let [height, width] = dims(rows);
        copy(rows, &self.with_room(rows, [first + height, width]), first * width);
    }
}

fn copy(from: &CubeTensor, to: &CubeTensor, offset: usize) {
    let cells = from.meta.num_elements();
    let (count, size) = threads(from, cells);
    copy_cells::launch(&from.client, count, size, arg(from), arg(to), cells, offset);
}

#[cube(launch)]
fn copy_cells(from: &[f32], to: &mut [f32], cells: usize, offset: usize) {
    if ABSOLUTE_POS < cells {
        to[offset + ABSOLUTE_POS] = from[ABSOLUTE_POS];
    }
}

/// A kernel is compiled for one of these.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Layout {
    heads: usize,
    kv_heads: usize,
    size: usize,
    normalises: bool,
}

impl Rotary {
    /// From rows of queries, keys and values. It normalises and turns the first two, writes the last two
    /// to the cache from row `first` on, and gives the queries.
    pub fn place(
        &self,
        all: &CubeTensor,
        norm: Option<(&[CubeTensor; 2], f32)>,
        [keys, values]: [&CubeTensor; 2],
        first: usize,
    ) -> CubeTensor {
        let ([height, width], size) = (dims(all), self.head_size);
        let (kv_heads, table) = (dims(keys)[1] / size, self.table_on(all));
        let heads = width / size - 2 * kv_heads;
        let queries = matrix(all, [height, heads * size]);
        let (gains, epsilon) = norm.map_or_else(
            || ([(); 2].map(|()| matrix(all, [1, 1])), 0.0),
            |it| (it.0.clone(), it.1),
        );
        let (count, group) = threads(all, height * (heads + kv_heads));
        place::launch(
            &all.client,
            count,
            group,
            arg(all),
            arg(&gains[0]),
            arg(&gains[1]),
            arg(table),
            arg(&queries),
            arg(keys),
            arg(values),
            height,
            first,
            epsilon,
            Layout { heads, kv_heads, size, normalises: norm.is_some() },
        );
        queries
    }
}

/// A thread takes one head of a query, or one of a key with its value.
#[cube(launch)]
#[expect(clippy::too_many_arguments, reason = "a kernel takes plain values")]
fn place(
    all: &[f32],
    query_gain: &[f32],
    key_gain: &[f32],
    table: &[f32],
    queries: &mut [f32],
    keys: &mut [f32],
    values: &mut [f32],
    height: usize,
    first: usize,
    epsilon: f32,
    #[comptime] layout: Layout,
) {
    let (heads, kv_heads, size) = comptime!((layout.heads, layout.kv_heads, layout.size));
    let half = comptime!(layout.size / 2);
    let row = ABSOLUTE_POS / (heads + kv_heads);
    let head = ABSOLUTE_POS % (heads + kv_heads);
    if row < height {
        let start = (row * (heads + 2 * kv_heads) + head) * size;
        let mut scale = 1.0f32;
        if comptime!(layout.normalises) {
            let mut squares = 0.0f32;
            for at in start..start + size {
                squares += all[at] * all[at];
            }
            scale = 1.0f32 / (squares / size as f32 + epsilon).sqrt();
        }
        for pair in 0..half {
            let mut a = all[start + pair] * scale;
            let mut b = all[start + pair + half] * scale;
            if comptime!(layout.normalises) {
                a *= select(head < heads, query_gain[pair], key_gain[pair]);
                b *= select(head < heads, query_gain[pair + half], key_gain[pair + half]);
            }
            let cos = table[row * size + pair];
            let sin = table[row * size + pair + half];
            if head < heads {
                let at = (row * heads + head) * size + pair;
                queries[at] = a * cos - b * sin;
                queries[at + half] = b * cos + a * sin;
            } else {
                let at = ((first + row) * kv_heads + head - heads) * size + pair;
                keys[at] = a * cos - b * sin;
                keys[at + half] = b * cos + a * sin;
                values[at] = all[start + kv_heads * size + pair];
                values[at + half] = all[start + kv_heads * size + pair + half];
            }
        }
    }
}
