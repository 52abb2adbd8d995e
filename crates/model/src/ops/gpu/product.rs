//! A linear layer: rows × weightᵀ.

use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::{
    lists::total,
    tensor::{arg, dims, matrix},
};
use crate::ops::{Kernel, Product};

/// A workgroup of 256 threads computes a square tile of the result with this side, each thread 4 ×
/// 4 cells.
const TILE: usize = 64;
/// A workgroup copies this many terms of its sums to shared memory at a time.
const DEPTH: usize = 16;
/// A weight's gradient is summed in parts of this many rows, which run in parallel.
const PART: usize = 512;

/// The axis of a factor that is summed over.
#[derive(Clone, Copy, PartialEq)]
enum Over {
    Rows,
    Columns,
}

/// Multiplies two matrices. If a sum has more than `part` terms, each part is summed into a matrix
/// of its own, and those are then added.
fn multiply(factors: [(&CubeTensor, Over); 2], part: usize) -> CubeTensor {
    let [[height, terms], [width, _]] = factors.map(|(factor, over)| {
        let [rows, columns] = dims(factor);
        if over == Over::Rows { [columns, rows] } else { [rows, columns] }
    });
    let ([(left, left_over), (right, right_over)], parts) = (factors, terms.div_ceil(part));
    let out = matrix(left, if parts == 1 { [height, width] } else { [parts, height * width] });
    let [down, across] = [height, width].map(|side| side.div_ceil(TILE) as u32);
    tiles::launch(
        &out.client,
        CubeCount::Static(down, across, parts as u32),
        CubeDim::new_1d(256),
        arg(left),
        arg(right),
        arg(&out),
        height,
        width,
        terms,
        part.min(terms),
        left_over == Over::Rows,
        right_over == Over::Rows,
    );
    if parts == 1 { out } else { total(out, [height, width]) }
}

impl Kernel<CubeTensor, 2> for Product {
    fn launch(&self, [x, weight]: &[CubeTensor; 2]) -> CubeTensor {
        multiply([(x, Over::Columns), (weight, Over::Columns)], usize::MAX)
    }

    fn launch_backward(&self, [x, weight]: &[CubeTensor; 2], d: &CubeTensor) -> [CubeTensor; 2] {
        [
            multiply([(d, Over::Columns), (weight, Over::Rows)], usize::MAX),
            multiply([(d, Over::Rows), (x, Over::Rows)], PART),
        ]
    }
}

/// Copies `DEPTH` terms of `TILE` rows or columns to shared memory. Adjacent threads read adjacent
/// cells.
#[cube]
#[expect(clippy::too_many_arguments, reason = "a kernel takes plain values")]
fn stage(
    factor: &[f32],
    staged: &mut [f32],
    first_line: usize,
    lines: usize,
    first_term: usize,
    end: usize,
    terms: usize,
    #[comptime] over_rows: bool,
) {
    #[unroll]
    for round in 0..4usize {
        let cell = round * 256 + UNIT_POS as usize;
        let line = if over_rows { cell % TILE } else { cell / DEPTH };
        let term = if over_rows { cell / TILE } else { cell % DEPTH };
        let mut value = 0.0f32;
        if first_line + line < lines && first_term + term < end {
            value = if over_rows {
                factor[(first_term + term) * lines + first_line + line]
            } else {
                factor[(first_line + line) * terms + first_term + term]
            };
        }
        staged[term * TILE + line] = value;
    }
}

#[cube(launch)]
#[expect(clippy::too_many_arguments, reason = "a kernel takes plain values")]
fn tiles(
    left: &[f32],
    right: &[f32],
    out: &mut [f32],
    height: usize,
    width: usize,
    terms: usize,
    part: usize,
    #[comptime] left_over_rows: bool,
    #[comptime] right_over_rows: bool,
) {
    let mut lefts = Shared::<[f32]>::new_slice(TILE * DEPTH);
    let mut rights = Shared::<[f32]>::new_slice(TILE * DEPTH);
    let top = CUBE_POS_X as usize * TILE;
    let side = CUBE_POS_Y as usize * TILE;
    let down = UNIT_POS as usize / 16;
    let across = UNIT_POS as usize % 16;
    let mut sums = Array::<f32>::new(16usize);
    #[unroll]
    for cell in 0..16usize {
        sums[cell] = 0.0;
    }

    let mut first = CUBE_POS_Z as usize * part;
    let end = min(first + part, terms);
    while first < end {
        stage(left, &mut lefts, top, height, first, end, terms, left_over_rows);
        stage(right, &mut rights, side, width, first, end, terms, right_over_rows);
        sync_cube();
        for term in 0..DEPTH {
            #[unroll]
            for cell in 0..16usize {
                sums[cell] += lefts[term * TILE + cell / 4 * 16 + down]
                    * rights[term * TILE + cell % 4 * 16 + across];
            }
        }
        sync_cube();
        first += DEPTH;
    }

    #[unroll]
    for cell in 0..16usize {
        let row = top + cell / 4 * 16 + down;
        let column = side + cell % 4 * 16 + across;
        if row < height && column < width {
            out[(CUBE_POS_Z as usize * height + row) * width + column] = sums[cell];
        }
    }
}
