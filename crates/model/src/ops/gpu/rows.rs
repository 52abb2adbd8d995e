//! The operations that treat each row on its own: RMSNorm, RoPE and SwiGLU.

use burn::tensor::DType;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::{
    lists::total,
    tensor::{arg, dims, matrix, threads, upload},
};
use crate::ops::{Kernel, RmsNorm, Rope, SwiGlu};

impl Kernel<CubeTensor, 2> for RmsNorm {
    fn launch(&self, [x, weight]: &[CubeTensor; 2]) -> CubeTensor {
        let ([height, width], out) = (dims(x), matrix(x, dims(x)));
        let ((count, size), [x, weight, y]) = (threads(x, height), [x, weight, &out].map(arg));
        rms_norm::launch(&out.client, count, size, x, weight, y, height, width, self.epsilon);
        out
    }

    fn launch_backward(&self, [x, weight]: &[CubeTensor; 2], d: &CubeTensor) -> [CubeTensor; 2] {
        let ([height, width], [d_x, d_weights]) = (dims(x), [(); 2].map(|()| matrix(x, dims(x))));
        let (count, size) = threads(x, height);
        rms_norm_backward::launch(
            &x.client,
            count,
            size,
            arg(x),
            arg(weight),
            arg(d),
            arg(&d_x),
            arg(&d_weights),
            height,
            width,
            self.epsilon,
        );
        [d_x, total(d_weights, [1, width])]
    }
}

#[cube]
fn inverse_rms(x: &[f32], start: usize, width: usize, epsilon: f32) -> f32 {
    let mut squares = 0.0f32;
    for at in start..start + width {
        squares += x[at] * x[at];
    }
    1.0f32 / (squares / width as f32 + epsilon).sqrt()
}

#[cube(launch)]
fn rms_norm(x: &[f32], weight: &[f32], y: &mut [f32], height: usize, width: usize, epsilon: f32) {
    if ABSOLUTE_POS < height {
        let start = ABSOLUTE_POS * width;
        let scale = inverse_rms(x, start, width, epsilon);
        for at in 0..width {
            y[start + at] = x[start + at] * scale * weight[at];
        }
    }
}

#[cube(launch)]
#[expect(clippy::too_many_arguments, reason = "a kernel takes plain values")]
fn rms_norm_backward(
    x: &[f32],
    weight: &[f32],
    d: &[f32],
    d_x: &mut [f32],
    d_weights: &mut [f32],
    height: usize,
    width: usize,
    epsilon: f32,
) {
    if ABSOLUTE_POS < height {
        let start = ABSOLUTE_POS * width;
        let scale = inverse_rms(x, start, width, epsilon);
        let mut along = 0.0f32;
        for at in 0..width {
            along += d[start + at] * weight[at] * x[start + at];
        }
        along *= scale * scale / width as f32;
        for at in 0..width {
            d_x[start + at] = scale * (d[start + at] * weight[at] - along * x[start + at]);
            d_weights[start + at] = scale * d[start + at] * x[start + at];
        }
    }
}

impl Rope {
    pub(super) fn table_on(&self, like: &CubeTensor) -> &CubeTensor {
        self.uploads.table.get_or_init(|| upload(like, &self.table, DType::F32))
    }

    fn launch_rotation(&self, x: &CubeTensor, direction: f32) -> CubeTensor {
        let table = self.table_on(x);
        let ([height, width], out) = (dims(x), matrix(x, dims(x)));
        let (pairs, half) = (height * width / 2, self.head_size / 2);
        let ((count, size), [x, table, y]) = (threads(x, pairs), [x, table, &out].map(arg));
        rope::launch(&out.client, count, size, x, table, y, pairs, width, half, direction);
        out
    }
}

impl Kernel<CubeTensor, 1> for Rope {
    fn launch(&self, [x]: &[CubeTensor; 1]) -> CubeTensor {
        self.launch_rotation(x, 1.0)
    }

    fn launch_backward(&self, _: &[CubeTensor; 1], gradient: &CubeTensor) -> [CubeTensor; 1] {
        [self.launch_rotation(gradient, -1.0)]
    }
}

#[cube(launch)]
fn rope(
    x: &[f32],
    table: &[f32],
    y: &mut [f32],
    pairs: usize,
    width: usize,
    half: usize,
    direction: f32,
) {
    if ABSOLUTE_POS < pairs {
        let pair = ABSOLUTE_POS % half;
        let first = 2 * ABSOLUTE_POS - pair;
        let angle = first / width * 2 * half + pair;
        let cos = table[angle];
        let sin = direction * table[angle + half];
        y[first] = x[first] * cos - x[first + half] * sin;
        y[first + half] = x[first + half] * cos + x[first] * sin;
    }
}

impl Kernel<CubeTensor, 2> for SwiGlu {
    fn launch(&self, [gate, up]: &[CubeTensor; 2]) -> CubeTensor {
        let (cells, out) = (gate.meta.num_elements(), matrix(gate, dims(gate)));
        let (count, size) = threads(gate, cells);
        swiglu::launch(&out.client, count, size, arg(gate), arg(up), arg(&out), cells);
        out
    }

    fn launch_backward(&self, [gate, up]: &[CubeTensor; 2], d: &CubeTensor) -> [CubeTensor; 2] {
        let (cells, out) = (gate.meta.num_elements(), [(); 2].map(|()| matrix(gate, dims(gate))));
        let (count, size) = threads(gate, cells);
        let [gate, up, d, d_gate, d_up] = [gate, up, d, &out[0], &out[1]].map(arg);
        swiglu_backward::launch(&out[0].client, count, size, gate, up, d, d_gate, d_up, cells);
        out
    }
}

/// SwiGLU of rows whose first half is the gate projection, and whose second half is the up
/// projection.
pub(crate) fn swiglu_of_halves(gate_up: &CubeTensor) -> CubeTensor {
    let [height, width] = dims(gate_up);
    let (half, out) = (width / 2, matrix(gate_up, [height, width / 2]));
    let (count, size) = threads(gate_up, height * half);
    swiglu_halves::launch(&out.client, count, size, arg(gate_up), arg(&out), height * half, half);
    out
}

#[cube(launch)]
fn swiglu_halves(gate_up: &[f32], y: &mut [f32], cells: usize, half: usize) {
    if ABSOLUTE_POS < cells {
        let at = ABSOLUTE_POS + ABSOLUTE_POS / half * half;
        y[ABSOLUTE_POS] = sigmoid(gate_up[at]) * gate_up[at] * gate_up[at + half];
    }
}

#[cube]
fn sigmoid(x: f32) -> f32 {
    1.0f32 / (1.0f32 + min(-x, 40.0f32).exp())
}

#[cube(launch)]
fn swiglu(gate: &[f32], up: &[f32], y: &mut [f32], cells: usize) {
    let at = ABSOLUTE_POS;
    if at < cells {
        y[at] = sigmoid(gate[at]) * gate[at] * up[at];
    }
}

#[cube(launch)]
fn swiglu_backward(
    gate: &[f32],
    up: &[f32],
    d: &[f32],
    d_gate: &mut [f32],
    d_up: &mut [f32],
    cells: usize,
) {
    let at = ABSOLUTE_POS;
    if at < cells {
        let open = sigmoid(gate[at]);
        d_gate[at] = d[at] * up[at] * open * (1.0f32 + gate[at] * (1.0f32 - open));
        d_up[at] = d[at] * gate[at] * open;
    }
}
