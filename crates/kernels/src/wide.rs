//! Sixteen floats at a time, in the widest registers that the processor has. `fearless_simd` uses
//! AVX-512 only from Ice Lake on, so on x86 burn's SIMD crate, `macerator`, is tried first.

use fearless_simd::{Level, f32x16, prelude::*};

/// An instruction set's operations on vectors of sixteen floats.
pub(crate) trait Lanes: Copy {
    type Vector: Copy;
    /// How many such vectors the registers hold.
    const REGISTERS: usize;

    fn splat(self, value: f32) -> Self::Vector;
    fn load(self, values: &[f32; 16]) -> Self::Vector;
    fn array(self, vector: Self::Vector) -> [f32; 16];
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `a` × `b` + `sum`, as one fused operation where the processor has it.
    fn mul_add(self, a: Self::Vector, b: Self::Vector, sum: Self::Vector) -> Self::Vector;
}

/// A computation that can run on any instruction set.
pub(crate) trait Work {
    /// An implementation must be inlined, with all that it calls on `lanes`, to be compiled for the
    /// chosen instruction set.
    fn run<L: Lanes>(self, lanes: L);
}

/// Runs `work` on the widest instruction set that the processor has.
pub(crate) fn dispatch(work: impl Work) {
    #[cfg(target_arch = "x86_64")]
    let Some(work) = macerator::AutoArch::new().dispatch(avx512::Offer(work)) else { return };
    fearless_simd::dispatch!(Level::new(), simd => work.run(simd));
}

impl<S: Simd> Lanes for S {
    type Vector = f32x16<S>;
    const REGISTERS: usize = {
        let registers = if cfg!(target_arch = "aarch64") || S::f32s::LEN == 16 { 32 } else { 16 };
        registers * S::f32s::LEN / 16
    };

    #[inline(always)]
    fn splat(self, value: f32) -> f32x16<S> {
        f32x16::splat(self, value)
    }

    #[inline(always)]
    fn load(self, values: &[f32; 16]) -> f32x16<S> {
        f32x16::load_array_ref(self, values)
    }

    #[inline(always)]
    fn array(self, vector: f32x16<S>) -> [f32; 16] {
        vector.to_array()
    }

    #[inline(always)]
    fn add(self, a: f32x16<S>, b: f32x16<S>) -> f32x16<S> {
        a + b
    }

    #[inline(always)]
    fn mul_add(self, a: f32x16<S>, b: f32x16<S>, sum: f32x16<S>) -> f32x16<S> {
        a.mul_add(b, sum)
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::marker::PhantomData;

    use macerator::{Scalar, Simd, Vector, WithSimd};

    use super::{Lanes, Work};

    /// Runs the work if a register holds sixteen floats, and otherwise gives it back.
    pub(super) struct Offer<W>(pub W);

    impl<W: Work> WithSimd for Offer<W> {
        type Output = Option<W>;

        #[inline(always)]
        fn with_simd<S: Simd>(self) -> Option<W> {
            if size_of::<Vector<S, f32>>() != size_of::<[f32; 16]>() {
                return Some(self.0);
            }
            self.0.run(Wide::<S>(PhantomData));
            None
        }
    }

    struct Wide<S>(PhantomData<S>);

    impl<S> Clone for Wide<S> {
        fn clone(&self) -> Self {
            *self
        }
    }

    impl<S> Copy for Wide<S> {}

    impl<S: Simd> Lanes for Wide<S> {
        type Vector = Vector<S, f32>;
        const REGISTERS: usize = 32;

        #[inline(always)]
        fn splat(self, value: f32) -> Self::Vector {
            value.splat()
        }

        #[inline(always)]
        fn load(self, values: &[f32; 16]) -> Self::Vector {
            bytemuck::cast(*values)
        }

        #[inline(always)]
        fn array(self, vector: Self::Vector) -> [f32; 16] {
            bytemuck::cast(vector)
        }

        #[inline(always)]
        fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
            a + b
        }

        #[inline(always)]
        fn mul_add(self, a: Self::Vector, b: Self::Vector, sum: Self::Vector) -> Self::Vector {
            a.mul_add(b, sum)
        }
    }
}
