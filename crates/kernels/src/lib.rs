//! The loops behind `mage-model`'s decoder, on plain slices of row-major floats. Use that crate,
//! not this one, which is apart so that it alone is optimised for speed in the page.
//!
//! Each loop is written once, and runs on the vectors that the processor has: AVX2, NEON or WebAssembly
//! SIMD, and for products AVX-512. A row's result never depends on which other rows are computed with
//! it. Unless it says otherwise, a row's length is a multiple of 8.
//!
//! ```
//! let right = mage_kernels::Panels::of_rows(&[1.0, 2.0, 3.0, 4.0], 2);
//! let mut sum = [100.0; 2];
//! right.add_product(&[1.0, 10.0], &mut sum);
//! assert_eq!(sum, [131.0, 142.0]);
//! ```

mod attention;
mod blocks;
mod int8;
mod lanes;
mod panels;
mod probabilities;
mod product;
mod rows;
mod wide;

pub use attention::Attention;
pub use blocks::Blocks;
pub use int8::int8_dots;
pub use panels::Panels;
pub use probabilities::{all_finite, pick, weigh};
pub use rows::{gate, gate_backward, normalise, normalise_backward, turn};
