//! The decoder's operations as GPU kernels, each with its own gradient. They are written in CubeCL,
//! so the same source serves wgpu and CUDA.
//!
//! A token tree is tall and narrow: tens of thousands of rows, of a hundred columns. burn's own
//! kernels sum a weight's gradient, and that of a row look-up, over all those rows in one thread.
#![expect(clippy::needless_range_loop, reason = "a kernel has no iterators")]

mod attention;
mod cache;
mod int8;
mod lists;
mod product;
mod rows;

use burn::{
    backend::Cube,
    tensor::{DType, Shape, Tensor},
};
use burn_cubecl::{
    kernel::into_contiguous, ops::numeric::empty_device_contiguous_dtype, tensor::CubeTensor,
};
pub(crate) use cache::Growing;
use cubecl::prelude::{BufferArg, CubeCount, CubeDim};
pub(crate) use int8::Int8;
pub(crate) use lists::{Select, Uploads, upload, upload_rows};
pub(crate) use rows::gate_halves;

pub(crate) trait Kernel<const N: usize>: Clone + Send + std::fmt::Debug + 'static {
    fn launch(&self, inputs: &[CubeTensor; N]) -> CubeTensor;

    /// The gradient of each input, from that of the result.
    #[cfg_attr(not(feature = "autodiff"), expect(dead_code, reason = "nothing is trained"))]
    fn launch_backward(&self, inputs: &[CubeTensor; N], gradient: &CubeTensor) -> [CubeTensor; N];
}

fn dims(matrix: &CubeTensor) -> [usize; 2] {
    matrix.meta.shape().dims()
}

fn arg(tensor: &CubeTensor) -> BufferArg {
    tensor.clone().into_buffer_arg()
}

/// An unwritten matrix on the device of `neighbour`.
fn matrix(neighbour: &CubeTensor, shape: [usize; 2]) -> CubeTensor {
    let (client, device) = (neighbour.client.clone(), neighbour.device.clone());
    empty_device_contiguous_dtype(client, device, Shape::new(shape), DType::F32)
}

/// At least `count` threads.
fn threads(neighbour: &CubeTensor, count: usize) -> (CubeCount, CubeDim) {
    let size = CubeDim::new_1d(64);
    (cubecl::calculate_cube_count_elemwise(&neighbour.client, count, size), size)
}

pub(crate) fn apply<const N: usize>(op: &impl Kernel<N>, inputs: [Tensor<2>; N]) -> Tensor<2> {
    #[cfg(feature = "autodiff")]
    if inputs[0].is_autodiff() {
        return tracked::apply(op, inputs);
    }
    let unwrap = |input: Tensor<2>| input.try_into_primitive::<Cube>().expect("it is on a GPU");
    Tensor::from_primitive::<Cube>(op.launch(&inputs.map(|input| into_contiguous(unwrap(input)))))
}

#[cfg(feature = "autodiff")]
mod tracked {
    use burn::backend::{
        Autodiff,
        autodiff::{
            checkpoint::{base::Checkpointer, strategy::NoCheckpointing},
            grads::Gradients,
            ops::{Backward, Ops, OpsKind},
        },
    };

    use super::{Cube, CubeTensor, Kernel, Tensor, into_contiguous};

    #[derive(Debug)]
    struct Tracked<K>(K);

    impl<K: Kernel<N>, const N: usize> Backward<Cube, N> for Tracked<K> {
        type State = [CubeTensor; N];

        fn backward(self, ops: Ops<Self::State, N>, grads: &mut Gradients, _: &mut Checkpointer) {
            let gradient = into_contiguous(grads.consume::<Cube>(&ops.node));
            let gradients = self.0.launch_backward(&ops.state, &gradient);
            for (parent, gradient) in ops.parents.into_iter().zip(gradients) {
                if let Some(parent) = parent {
                    grads.register::<Cube>(parent.id, gradient);
                }
            }
        }
    }

    pub(super) fn apply<const N: usize>(op: &impl Kernel<N>, inputs: [Tensor<2>; N]) -> Tensor<2> {
        let inputs = inputs
            .map(|input| input.try_into_primitive::<Autodiff<Cube>>().expect("it is on a GPU"));
        let values = inputs.each_ref().map(|input| into_contiguous(input.primitive().clone()));
        let output = op.launch(&values);
        let nodes = inputs.each_ref().map(|input| input.node());
        let step = Tracked(op.clone()).prepare::<NoCheckpointing>(nodes).compute_bound();
        Tensor::from_primitive::<Autodiff<Cube>>(match step.stateful() {
            OpsKind::Tracked(step) => step.finish(values, output),
            OpsKind::UnTracked(step) => step.finish(output),
        })
    }
}
