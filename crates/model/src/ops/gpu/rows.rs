//! The operations in which each row keeps to itself.

use burn::tensor::DType;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::{
    Kernel, arg, dims,
    lists::{total, upload},
    matrix, threads,
};
use crate::ops::{RmsNorm, Rotary, SwiGlu};

impl Kernel<2> for RmsNorm {
    fn launch(&self, [x, gain]: &[CubeTensor; 2]) -> CubeTensor {
        let ([height, width], out) = (dims(x), matrix(x, dims(x)));
        let ((count, size), [x, gain, y]) = (threads(x, height), [x, gain, &out].map(arg));
        normalise::launch(&out.client, count, size, x, gain, y, height, width, self.epsilon);
        out
    }

    fn launch_backward(&self, [x, gain]: &[CubeTensor; 2], d: &CubeTensor) -> [CubeTensor; 2] {
        let ([height, width], [d_x, d_gains]) = (dims(x), [(); 2].map(|()| matrix(x, dims(x))));
        let (count, size) = threads(x, height);
        normalise_backward::launch(
            &x.client,
            count,
            size,
            arg(x),
            arg(gain),
            arg(d),
            arg(&d_x),
            arg(&d_gains),
            height,
            width,
            self.epsilon,
        );
        [d_x, total(d_gains, [1, width])]
    }
}

#[cube]
fn scale_of(x: &[f32], start: usize, width: usize, epsilon: f32) -> f32 {
    let mut squares = 0.0f32;
    for at in start..start + width {
        squares += x[at] * x[at];
    }
    1.0f32 / (squares / width as f32 + epsilon).sqrt()
}

#[cube(launch)]
fn normalise(x: &[f32], gain: &[f32], y: &mut [f32], height: usize, width: usize, epsilon: f32) {
    if ABSOLUTE_POS < height {
        let start = ABSOLUTE_POS * width;
        let scale = scale_of(x, start, width, epsilon);
        for at in 0..width {
            y[start + at] = x[start + at] * scale * gain[at];
        }
    }
}

#[cube(launch)]
#[expect(clippy::too_many_arguments, reason = "a kernel takes plain values")]
fn normalise_backward(
    x: &[f32],
    gain: &[f32],
    d: &[f32],
    d_x: &mut [f32],
    d_gains: &mut [f32],
    height: usize,
    width: usize,
    epsilon: f32,
) {
    if ABSOLUTE_POS < height {
        let start = ABSOLUTE_POS * width;
        let scale = scale_of(x, start, width, epsilon);
        let mut along = 0.0f32;
        for at in 0..width {
            along += d[start + at] * gain[at] * x[start + at];
        }
        along *= scale * scale / width as f32;
        for at in 0..width {
            d_x[start + at] = scale * (d[start + at] * gain[at] - along * x[start + at]);
            d_gains[start + at] = scale * d[start + at] * x[start + at];
        }
    }
}

impl Rotary {
    pub(super) fn table_on(&self, like: &CubeTensor) -> &CubeTensor {
        self.uploads.table.get_or_init(|| upload(like, &self.table, DType::F32))
    }

    fn launch_turn(&self, x: &CubeTensor, direction: f32) -> CubeTensor {
        let table = self.table_on(x);
        let ([height, width], out) = (dims(x), matrix(x, dims(x)));
        let (pairs, half) = (height * width / 2, self.head_size / 2);
        let ((count, size), [x, table, y]) = (threads(x, pairs), [x, table, &out].map(arg));
        turn::launch(&out.client, count, size, x, table, y, pairs, width, half, direction);
        out
    }
}

impl Kernel<1> for Rotary {
    fn launch(&self, [x]: &[CubeTensor; 1]) -> CubeTensor {
        self.launch_turn(x, 1.0)
    }

    fn launch_backward(&self, _: &[CubeTensor; 1], gradient: &CubeTensor) -> [CubeTensor; 1] {
        [self.launch_turn(gradient, -1.0)]
    }
}

#[cube(launch)]
fn turn(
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

impl Kernel<2> for SwiGlu {
    fn launch(&self, [gate, up]: &[CubeTensor; 2]) -> CubeTensor {
        let (cells, out) = (gate.meta.num_elements(), matrix(gate, dims(gate)));
        let (count, size) = threads(gate, cells);
        gated::launch(&out.client, count, size, arg(gate), arg(up), arg(&out), cells);
        out
    }

    fn launch_backward(&self, [gate, up]: &[CubeTensor; 2], d: &CubeTensor) -> [CubeTensor; 2] {
        let (cells, out) = (gate.meta.num_elements(), [(); 2].map(|()| matrix(gate, dims(gate))));
        let (count, size) = threads(gate, cells);
        let [gate, up, d, d_gate, d_up] = [gate, up, d, &out[0], &out[1]].map(arg);
        gated_backward::launch(&out[0].client, count, size, gate, up, d, d_gate, d_up, cells);
        out
    }
}

/// SwiGLU of rows whose first half is the gate.
pub(crate) fn gate_halves(both: &CubeTensor) -> CubeTensor {
    let [height, width] = dims(both);
    let (half, out) = (width / 2, matrix(both, [height, width / 2]));
    let (count, size) = threads(both, height * half);
    gated_halves::launch(&out.client, count, size, arg(both), arg(&out), height * half, half);
    out
}

#[cube(launch)]
fn gated_halves(both: &[f32], y: &mut [f32], cells: usize, half: usize) {
    if ABSOLUTE_POS < cells {
        let at = ABSOLUTE_POS + ABSOLUTE_POS / half * half;
        y[ABSOLUTE_POS] = sigmoid(both[at]) * both[at] * both[at + half];
    }
}

#[cube]
fn sigmoid(x: f32) -> f32 {
    1.0f32 / (1.0f32 + min(-x, 40.0f32).exp())
}

#[cube(launch)]
fn gated(gate: &[f32], up: &[f32], y: &mut [f32], cells: usize) {
    let at = ABSOLUTE_POS;
    if at < cells {
        y[at] = sigmoid(gate[at]) * gate[at] * up[at];
    }
}

#[cube(launch)]
fn gated_backward(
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
