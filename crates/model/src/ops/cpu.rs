//! Runs an [`Op`]'s loops on burn's CPU tensors.

use burn::{
    backend::{Flex, flex::FlexTensor},
    tensor::{Tensor, TensorData},
};

use super::Op;

fn floats(tensor: &FlexTensor) -> &[f32] {
    tensor.as_slice().expect("the tensor is contiguous and f32")
}

fn dense(tensor: &FlexTensor) -> FlexTensor {
    if tensor.as_slice::<f32>().is_some() { tensor.clone() } else { tensor.to_contiguous() }
}

fn forward<const N: usize>(op: &impl Op<N>, inputs: &[FlexTensor; N]) -> FlexTensor {
    let [height, width] = inputs[0].layout().shape().dims();
    let shape = [height, op.width().unwrap_or(width)];
    FlexTensor::from_data(TensorData::new(op.forward(inputs.each_ref().map(floats)), shape))
}

pub(super) fn apply<const N: usize>(op: &impl Op<N>, inputs: [Tensor<2>; N]) -> Tensor<2> {
    #[cfg(feature = "autodiff")]
    if inputs[0].is_autodiff() {
        return tracked::apply(op, inputs);
    }
    let unwrap = |input: Tensor<2>| input.try_into_primitive::<Flex>().expect("it is on the CPU");
    Tensor::from_primitive::<Flex>(forward(op, &inputs.map(|input| dense(&unwrap(input)))))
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

    use super::{Flex, FlexTensor, Op, Tensor, TensorData, dense, floats, forward};

    #[derive(Debug)]
    struct Tracked<O>(O);

    impl<O: Op<N>, const N: usize> Backward<Flex, N> for Tracked<O> {
        type State = [FlexTensor; N];

        fn backward(self, ops: Ops<Self::State, N>, grads: &mut Gradients, _: &mut Checkpointer) {
            let gradient = dense(&grads.consume::<Flex>(&ops.node));
            let gradients = self.0.backward(ops.state.each_ref().map(floats), floats(&gradient));
            for ((parent, input), values) in ops.parents.into_iter().zip(&ops.state).zip(gradients)
            {
                if let Some(parent) = parent {
                    let data = TensorData::new(values, input.layout().shape().clone());
                    grads.register::<Flex>(parent.id, FlexTensor::from_data(data));
                }
            }
        }
    }

    pub(super) fn apply<const N: usize>(op: &impl Op<N>, inputs: [Tensor<2>; N]) -> Tensor<2> {
        let inputs = inputs
            .map(|input| input.try_into_primitive::<Autodiff<Flex>>().expect("it is on the CPU"));
        let values = inputs.each_ref().map(|input| dense(input.primitive()));
        let output = forward(op, &values);
        let nodes = inputs.each_ref().map(|input| input.node());
        let step = Tracked(op.clone()).prepare::<NoCheckpointing>(nodes).compute_bound();
        Tensor::from_primitive::<Autodiff<Flex>>(match step.stateful() {
            OpsKind::Tracked(step) => step.finish(values, output),
            OpsKind::UnTracked(step) => step.finish(output),
        })
    }
}
