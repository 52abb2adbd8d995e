//! Matrix products, a tile of the result at a time, with the tile's sums in registers.
#![expect(
    clippy::needless_range_loop,
    reason = "a closure might not be inlined, and lose the SIMD"
)]

use std::ops::Range;

use crate::{
    panels::{LANES, Panel, Panels},
    wide::{self, Lanes, Work},
};

/// This many rows of the left factor are multiplied by all the panels before the next rows are, so
/// that they stay in the processor's cache.
const ROWS: usize = 96;

impl Panels<'_> {
    /// Adds `left` times this matrix to `sum`.
    pub fn add_product(&self, left: &[f32], sum: &mut [f32]) {
        multiply(left, false, self, sum);
    }

    /// Adds the transpose of `left` times this matrix to `sum`.
    pub fn add_transposed_product(&self, left: &[f32], sum: &mut [f32]) {
        multiply(left, true, self, sum);
    }
}

fn multiply(left: &[f32], is_transposed: bool, right: &Panels, sum: &mut [f32]) {
    let height = sum.len() / right.width();
    assert_eq!(left.len(), height * right.depth(), "the factors fit the result");
    wide::dispatch(Job { left, right, is_transposed, height, sum });
}

struct Job<'a> {
    left: &'a [f32],
    right: &'a Panels<'a>,
    is_transposed: bool,
    height: usize,
    sum: &'a mut [f32],
}

impl Work for Job<'_> {
    /// Chooses the largest tile that fits in the registers.
    #[inline(always)]
    fn run<L: Lanes>(mut self, lanes: L) {
        match L::REGISTERS {
            32.. => self.tiled::<L, 8, 2, 4>(lanes),
            8.. => self.tiled::<L, 6, 1, 4>(lanes),
            _ => self.tiled::<L, 2, 1, 2>(lanes),
        }
    }
}

impl Job<'_> {
    /// A tile is `R` rows by `P` lines. A row that is left over takes `ALONE` lines at a time.
    #[inline(always)]
    fn tiled<L: Lanes, const R: usize, const P: usize, const ALONE: usize>(&mut self, lanes: L) {
        let (tiled, paired) = (self.height / R * R, self.height / 2 * 2);
        for first in (0..tiled).step_by(ROWS) {
            self.band::<L, R, P>(lanes, first..tiled.min(first + ROWS));
        }
        if R > 2 {
            self.band::<L, 2, P>(lanes, tiled..paired);
        }
        self.band::<L, 1, ALONE>(lanes, paired..self.height);
    }

    /// Computes `rows` of the result, in tiles of `R` rows by `P` lines.
    #[inline(always)]
    fn band<L: Lanes, const R: usize, const P: usize>(&mut self, lanes: L, rows: Range<usize>) {
        for panel in self.right.panels() {
            let (whole, all) = (panel.width / LANES / P * P, panel.width.div_ceil(LANES));
            for line in (0..whole).step_by(P) {
                for row in rows.clone().step_by(R) {
                    self.tile::<L, R, P>(lanes, row, panel, line);
                }
            }
            for line in whole..all {
                for row in rows.clone().step_by(R) {
                    self.tile::<L, R, 1>(lanes, row, panel, line);
                }
            }
        }
    }

    #[inline(always)]
    fn tile<L: Lanes, const R: usize, const P: usize>(
        &mut self,
        lanes: L,
        row: usize,
        panel: Panel,
        line: usize,
    ) {
        let (depth, width) = (self.right.depth(), self.right.width());
        // These assertions let the compiler drop the bounds checks from the loops.
        assert!(row < self.height && R <= self.height - row);
        assert!(line < panel.stride && P <= panel.stride - line);
        let (mut tile, mut rights) = ([[lanes.splat(0.0); P]; R], panel.lines);
        if self.is_transposed {
            let mut lefts = self.left;
            while let Some(left) = lefts.split_off(..self.height)
                && let Some(right) = rights.split_off(..panel.stride)
            {
                let left = &left[row..][..R];
                add_term(lanes, &mut tile, |at| left[at], &right[line..][..P]);
            }
        } else {
            let mut rows = [&[][..]; R];
            for at in 0..R {
                rows[at] = &self.left[(row + at) * depth..][..depth];
            }
            for term in 0..depth {
                let Some(right) = rights.split_off(..panel.stride) else { break };
                add_term(lanes, &mut tile, |at| rows[at][term], &right[line..][..P]);
            }
        }
        if P > 1 || (line + 1) * LANES <= panel.width {
            for at in 0..R {
                let sums =
                    &mut self.sum[(row + at) * width + panel.first + line * LANES..][..P * LANES];
                for (sums, line) in sums.as_chunks_mut().0.iter_mut().zip(tile[at]) {
                    *sums = lanes.array(lanes.add(lanes.load(sums), line));
                }
            }
        } else {
            let mut lines = [[0.0; LANES]; R];
            for at in 0..R {
                lines[at] = lanes.array(tile[at][0]);
            }
            add_some(&mut self.sum[row * width..], width, &lines);
        }
    }
}

#[inline(always)]
fn add_term<L: Lanes, const R: usize, const P: usize>(
    lanes: L,
    tile: &mut [[L::Vector; P]; R],
    left: impl Fn(usize) -> f32,
    right: &[[f32; LANES]],
) {
    for row in 0..R {
        let factor = lanes.splat(left(row));
        for line in 0..P {
            tile[row][line] = lanes.mul_add(factor, lanes.load(&right[line]), tile[row][line]);
        }
    }
}

/// Adds to the last columns, which do not fill a line.
#[inline(never)]
fn add_some(rows: &mut [f32], width: usize, lines: &[[f32; LANES]]) {
    for (row, line) in rows.chunks_exact_mut(width).zip(lines) {
        let sums = row.as_chunks_mut::<LANES>().1;
        sums.iter_mut().zip(line).for_each(|(sum, value)| *sum += value);
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    type Way<'a> = &'a dyn Fn(&mut [f32]);

    fn transposed(matrix: &[f32], width: usize) -> Vec<f32> {
        (0..width).flat_map(|column| matrix[column..].iter().step_by(width).copied()).collect()
    }

    /// The factors are small integers, whose sums are exact. The sizes leave every kind of
    /// remainder.
    #[test]
    fn every_shape_of_tile_gives_the_exact_product() {
        let numbers = |count: usize| -> Vec<f32> {
            (0..count).map(|at| ((at * at + count) % 23) as f32 - 11.0).collect()
        };
        for [height, depth, width] in
            [[1, 1, 1], [2, 7, 64], [11, 5, 95], [9, 12, 22], [5, 8, 112], [107, 36, 168]]
        {
            let (left, right) = (numbers(height * depth), numbers(depth * width));
            let cell = |at: usize| {
                let term =
                    |term| left[at / width * depth + term] * right[term * width + at % width];
                1.0 + (0..depth).map(term).sum::<f32>()
            };
            let expected: Vec<f32> = (0..height * width).map(cell).collect();
            let forms = [
                Panels::of_rows(&right, width),
                Panels::of_columns(&transposed(&right, width), depth),
            ];
            for (right, is_transposed) in forms.iter().flat_map(|it| [(it, false), (it, true)]) {
                let left = if is_transposed { transposed(&left, depth) } else { left.clone() };
                let job = |sum: &mut [f32], way: fn(&mut Job)| {
                    way(&mut Job { left: &left, right, is_transposed, height, sum })
                };
                let ways: [Way; 4] = [
                    &|sum| multiply(&left, is_transposed, right, sum),
                    &|sum| {
                        job(
                            sum,
                            |job| dispatch!(Level::baseline(), simd => job.tiled::<_, 8, 2, 4>(simd)),
                        )
                    },
                    &|sum| {
                        job(
                            sum,
                            |job| dispatch!(Level::baseline(), simd => job.tiled::<_, 6, 1, 4>(simd)),
                        )
                    },
                    &|sum| {
                        job(
                            sum,
                            |job| dispatch!(Level::baseline(), simd => job.tiled::<_, 2, 1, 2>(simd)),
                        )
                    },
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
