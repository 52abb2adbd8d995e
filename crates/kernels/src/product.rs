//! Matrix products, a tile of the result at a time, with the tile's sums in registers.
//!
//! These are plain arrays, which the compiler vectorises: `fearless_simd` takes AVX-512 only from Ice
//! Lake on.

use std::array::from_fn;

use multiversion::{multiversion, target::match_target};

const LANES: usize = 16;
/// So many rows go through all the panels before the next do, and stay in the cache meanwhile.
const ROWS: usize = 96;

/// One line of the cache.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
struct Line([f32; LANES]);

/// The right factor of a product, of any size, cut into panels of 16 columns.
#[derive(Debug, Clone, Default)]
pub struct Panels {
    depth: usize,
    width: usize,
    /// `depth` of them for each panel.
    lines: Vec<Line>,
}

impl Panels {
    /// From a matrix with rows of this width.
    pub fn of_rows(rows: &[f32], width: usize) -> Self {
        let depth = rows.len() / width;
        let mut lines = Vec::with_capacity(width.div_ceil(LANES) * depth);
        for first in (0..width).step_by(LANES) {
            lines.extend(rows.chunks_exact(width).map(|row| match row[first..].first_chunk() {
                Some(whole) => Line(*whole),
                None => Line(from_fn(|lane| row.get(first + lane).copied().unwrap_or(0.0))),
            }));
        }
        Self { depth, width, lines }
    }

    /// From its transpose, which is how a linear layer's weight is stored.
    pub fn of_columns(columns: &[f32], depth: usize) -> Self {
        let width = columns.len() / depth;
        let mut lines = vec![Line::default(); width.div_ceil(LANES) * depth];
        for (panel, columns) in lines.chunks_exact_mut(depth).zip(columns.chunks(LANES * depth)) {
            for (lane, column) in (0..LANES).zip(columns.chunks_exact(depth)) {
                panel.iter_mut().zip(column).for_each(|(line, value)| line.0[lane] = *value);
            }
        }
        Self { depth, width, lines }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn column(&self, index: usize) -> impl Iterator<Item = f32> {
        self.panel(index / LANES).iter().map(move |line| line.0[index % LANES])
    }

    /// Adds `left` times this matrix to `sum`.
    pub fn add_product(&self, left: &[f32], sum: &mut [f32]) {
        multiply(self, left, false, sum);
    }

    /// Adds the transpose of `left` times this matrix to `sum`.
    pub fn add_turned_product(&self, left: &[f32], sum: &mut [f32]) {
        multiply(self, left, true, sum);
    }

    #[inline(always)]
    fn panel(&self, index: usize) -> &[Line] {
        &self.lines[index * self.depth..][..self.depth]
    }
}

/// A tile is as large as the registers allow.
#[multiversion(targets("x86_64+avx512f+avx512vl+fma", "x86_64+avx2+fma"))]
fn multiply(right: &Panels, left: &[f32], is_turned: bool, sum: &mut [f32]) {
    let height = sum.len() / right.width;
    assert_eq!(left.len(), height * right.depth, "the factors fit the result");
    let job = Job { left, right, is_turned, height };
    match_target! {
        "x86_64+avx512f" => job.run::<6, 4, 4, true>(sum),
        "x86_64+fma" => job.run::<6, 1, 4, true>(sum),
        "aarch64+neon" => job.run::<4, 1, 4, true>(sum),
        _ => job.run::<2, 1, 2, false>(sum),
    }
}

#[derive(Clone, Copy)]
struct Job<'a> {
    left: &'a [f32],
    right: &'a Panels,
    is_turned: bool,
    height: usize,
}

impl Job<'_> {
    /// A tile is `R` rows by `P` panels. A row that is left over takes `ALONE` panels at a time.
    #[inline(always)]
    fn run<const R: usize, const P: usize, const ALONE: usize, const FUSED: bool>(
        self,
        sum: &mut [f32],
    ) {
        let tiled = self.height / R * R;
        for first in (0..tiled).step_by(ROWS) {
            self.band::<R, P, FUSED>(first..tiled.min(first + ROWS), sum);
        }
        let paired = self.height / 2 * 2;
        if R > 2 {
            self.band::<2, P, FUSED>(tiled..paired, sum);
        }
        self.band::<1, ALONE, FUSED>(paired..self.height, sum);
    }

    #[inline(always)]
    fn band<const R: usize, const P: usize, const FUSED: bool>(
        self,
        rows: std::ops::Range<usize>,
        sum: &mut [f32],
    ) {
        let panels = self.right.width.div_ceil(LANES);
        for panel in (0..panels / P * P).step_by(P) {
            for row in rows.clone().step_by(R) {
                self.tile::<R, P, FUSED>(row, panel, sum);
            }
        }
        for panel in panels / P * P..panels {
            for row in rows.clone().step_by(R) {
                self.tile::<R, 1, FUSED>(row, panel, sum);
            }
        }
    }

    #[inline(always)]
    fn tile<const R: usize, const P: usize, const FUSED: bool>(
        self,
        row: usize,
        panel: usize,
        sum: &mut [f32],
    ) {
        let (depth, width) = (self.right.depth, self.right.width);
        let panels: [&[Line]; P] = from_fn(|at| self.right.panel(panel + at));
        let mut tile = [[[0f32; LANES]; P]; R];
        if self.is_turned {
            for (term, left) in (0..depth).zip(self.left.chunks_exact(self.height)) {
                let left = *left[row..].first_chunk().expect("the tile is within the result");
                add_term::<R, P, FUSED>(&mut tile, left, from_fn(|at| &panels[at][term]));
            }
        } else {
            let rows: [&[f32]; R] = from_fn(|at| &self.left[(row + at) * depth..][..depth]);
            for term in 0..depth {
                let left = from_fn(|at| rows[at][term]);
                add_term::<R, P, FUSED>(&mut tile, left, from_fn(|at| &panels[at][term]));
            }
        }
        for (at, lines) in tile.into_iter().enumerate() {
            let sums = &mut sum[(row + at) * width..][panel * LANES..width];
            match sums.as_chunks_mut::<LANES>().0.first_chunk_mut::<P>() {
                Some(sums) => {
                    *sums = from_fn(|at| from_fn(|lane| sums[at][lane] + lines[at][lane]))
                }
                None => add_some(sums, lines),
            }
        }
    }
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "one index goes through several arrays")]
fn add_term<const R: usize, const P: usize, const FUSED: bool>(
    tile: &mut [[[f32; LANES]; P]; R],
    left: [f32; R],
    right: [&Line; P],
) {
    for row in 0..R {
        for panel in 0..P {
            for lane in 0..LANES {
                let (a, b, sum) = (left[row], right[panel].0[lane], &mut tile[row][panel][lane]);
                *sum = if FUSED { a.mul_add(b, *sum) } else { a * b + *sum };
            }
        }
    }
}

/// Out of line, so that the tile needs no address and stays in registers.
#[inline(never)]
fn add_some<const P: usize>(sums: &mut [f32], lines: [[f32; LANES]; P]) {
    sums.iter_mut().zip(lines.as_flattened()).for_each(|(sum, value)| *sum += value);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turned(matrix: &[f32], width: usize) -> Vec<f32> {
        (0..width).flat_map(|column| matrix[column..].iter().step_by(width).copied()).collect()
    }

    /// Small integers, whose sums are exact. The sizes leave every kind of remainder.
    #[test]
    fn every_shape_of_tile_gives_the_exact_product() {
        let numbers = |count: usize| -> Vec<f32> {
            (0..count).map(|at| ((at * at + count) % 23) as f32 - 11.0).collect()
        };
        for [height, depth, width] in [[1, 1, 1], [2, 7, 64], [11, 5, 95], [107, 33, 168]] {
            let (left, right) = (numbers(height * depth), numbers(depth * width));
            let cell = |at: usize| {
                let term =
                    |term| left[at / width * depth + term] * right[term * width + at % width];
                1.0 + (0..depth).map(term).sum::<f32>()
            };
            let expected: Vec<f32> = (0..height * width).map(cell).collect();
            let forms =
                [Panels::of_rows(&right, width), Panels::of_columns(&turned(&right, width), depth)];
            for (right, is_turned) in forms.iter().flat_map(|it| [(it, false), (it, true)]) {
                let left = if is_turned { turned(&left, depth) } else { left.clone() };
                let job = Job { left: &left, right, is_turned, height };
                let ways: [&dyn Fn(&mut [f32]); 5] = [
                    &|sum| multiply(right, &left, is_turned, sum),
                    &|sum| job.run::<6, 4, 4, false>(sum),
                    &|sum| job.run::<6, 1, 4, false>(sum),
                    &|sum| job.run::<4, 1, 4, false>(sum),
                    &|sum| job.run::<2, 1, 2, false>(sum),
                ];
                for way in ways {
                    let mut sum = vec![1.0; height * width];
                    way(&mut sum);
                    assert_eq!(sum, expected);
                }
            }
        }
    }
}
