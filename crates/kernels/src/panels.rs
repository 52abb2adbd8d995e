//! The right factor of a matrix product, packed in the layout that the product reads fastest.

use std::borrow::Cow;

use fearless_simd::{Level, dispatch, f32x4, prelude::*};

/// The number of floats in a line, which is one cache line and one AVX-512 register.
pub(crate) const LANES: usize = 16;
/// The number of columns of a panel.
const PANEL: usize = 4 * LANES;

/// A view of one panel, in lines of [`LANES`] floats.
#[derive(Clone, Copy)]
pub(crate) struct Panel<'a> {
    pub lines: &'a [[f32; LANES]],
    /// The number of lines in one row of the panel.
    pub stride: usize,
    /// The index of the panel's first column in the whole matrix.
    pub first: usize,
    pub width: usize,
}

/// A matrix of any size, cut into narrow panels that stay in the processor's cache.
#[derive(Debug, Clone)]
pub struct Panels<'a> {
    /// The number of rows, which is the number of terms in each sum of a product.
    depth: usize,
    width: usize,
    /// The length of a row of a panel, which is padded with zeros.
    stride: usize,
    /// The offset of the first panel in `values`, which aligns it with a cache line.
    start: usize,
    values: Cow<'a, [f32]>,
}

impl<'a> Panels<'a> {
    fn zeros(depth: usize, width: usize) -> Self {
        let stride = width.next_multiple_of(LANES).min(PANEL);
        let values = vec![0.0; width.next_multiple_of(stride) * depth + LANES];
        let start = values.as_ptr().align_offset(size_of::<[f32; LANES]>()).min(LANES);
        Self { depth, width, stride, start, values: values.into() }
    }

    /// Packs a row-major matrix with `width` columns. A narrow matrix is borrowed, and serves as
    /// one panel.
    pub fn of_rows(rows: &'a [f32], width: usize) -> Self {
        let depth = rows.len() / width;
        if width.is_multiple_of(LANES) && width <= 2 * PANEL {
            return Self { depth, width, stride: width, start: 0, values: rows.into() };
        }
        let mut all = Self::zeros(depth, width);
        let (stride, values) = (all.stride, &mut all.values.to_mut()[all.start..]);
        for (term, row) in rows.chunks_exact(width).enumerate() {
            for (panel, part) in row.chunks(stride).enumerate() {
                values[(panel * depth + term) * stride..][..part.len()].copy_from_slice(part);
            }
        }
        all
    }

    /// Packs a matrix with `depth` rows from its transpose, which is how a linear layer's weight is
    /// stored.
    pub fn of_columns(columns: &[f32], depth: usize) -> Self {
        let mut all = Self::zeros(depth, columns.len() / depth);
        let (stride, values) = (all.stride, &mut all.values.to_mut()[all.start..]);
        for (panel, columns) in
            values.chunks_mut(stride * depth).zip(columns.chunks(stride * depth))
        {
            dispatch!(Level::baseline(), simd => transpose(simd, columns, depth, panel, stride));
        }
        all
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The values of one column, from top to bottom.
    pub fn column(&self, index: usize) -> impl Iterator<Item = f32> {
        self.panel_values(index / self.stride)[index % self.stride..]
            .iter()
            .step_by(self.stride)
            .copied()
    }

    #[inline(always)]
    fn panel_values(&self, index: usize) -> &[f32] {
        let size = self.depth * self.stride;
        &self.values[self.start + index * size..][..size]
    }

    #[inline(always)]
    pub(crate) fn depth(&self) -> usize {
        self.depth
    }

    #[inline(always)]
    pub(crate) fn panels(&self) -> impl Iterator<Item = Panel<'_>> {
        (0..self.width).step_by(self.stride).enumerate().map(|(index, first)| Panel {
            lines: self.panel_values(index).as_chunks().0,
            stride: self.stride / LANES,
            first,
            width: self.stride.min(self.width - first),
        })
    }
}

/// Transposes blocks of 4 × 4 with SIMD, and the rest one value at a time.
#[inline(always)]
fn transpose<S: Simd>(simd: S, columns: &[f32], depth: usize, rows: &mut [f32], stride: usize) {
    let count = columns.len() / depth;
    let whole = if depth.is_multiple_of(4) { count / 4 * 4 } else { 0 };
    for first in (0..whole).step_by(4) {
        let four = |nth: usize| columns[(first + nth) * depth..][..depth].as_chunks::<4>().0.iter();
        let blocks = four(0).zip(four(1)).zip(four(2).zip(four(3)));
        for (((a, b), (c, d)), rows) in blocks.zip(rows.chunks_exact_mut(4 * stride)) {
            let [a, b, c, d] = [a, b, c, d].map(|it| f32x4::load_array_ref(simd, it));
            let ((low, high), (other_low, other_high)) = (a.interleave(c), b.interleave(d));
            let ((a, b), (c, d)) = (low.interleave(other_low), high.interleave(other_high));
            for (nth, row) in [a, b, c, d].into_iter().enumerate() {
                row.store_slice(&mut rows[nth * stride + first..][..4]);
            }
        }
    }
    for (at, column) in columns.chunks_exact(depth).enumerate().skip(whole) {
        rows[at..].iter_mut().step_by(stride).zip(column).for_each(|(cell, value)| *cell = *value);
    }
}
