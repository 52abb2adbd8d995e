//! The CPU kernels of `mage-model`'s decoder, on plain slices of row-major floats. Use that crate
//! rather than this one, which is separate so that the page can optimise it alone for speed.
//!
//! Each kernel is written once, and runs on the SIMD that the processor has: AVX2, NEON or WebAssembly
//! SIMD, and for matrix products AVX-512. Except in [`Blocks`], a row's result never depends on which
//! other rows are computed with it. A row's length must be a multiple of 8, unless a function says
//! otherwise.
//!
//! ```
//! let right = mage_kernels::Panels::of_rows(&[1.0, 2.0, 3.0, 4.0], 2);
//! let mut sum = [100.0; 2];
//! right.add_product(&[1.0, 10.0], &mut sum);
//! assert_eq!(sum, [131.0, 142.0]);
//! ```

mod attention;
mod blocks;
mod compat;
mod dots;
mod lanes;
mod panels;
mod probabilities;
mod product;
mod row_major;
mod rows;
mod tall;
mod wide;

pub use attention::Attention;
pub use blocks::Blocks;
pub use compat::*;
pub use panels::Panels;
pub use probabilities::{all_finite, pick, softmax_numerators};
pub use row_major::RowMajor;
pub use rows::{rms_norm, rms_norm_backward, rope, swiglu, swiglu_backward};
