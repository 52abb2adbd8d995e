//! `mage-kernels`: each loop on inputs that are small enough to work out by hand.

use mage_kernels::{
    Attention, Blocks, Panels, all_finite, gate, gate_backward, int8_dots, normalise,
    normalise_backward, pick, turn, weigh,
};

use crate::common::assert_near;

#[test]
fn products() {
    let matrix = Panels::of_rows(&[1.0, 2.0, 3.0, 4.0], 2);
    let mut sum = [100.0; 2];
    matrix.add_product(&[1.0, 10.0], &mut sum);
    assert_eq!(sum, [131.0, 142.0]);

    let mut sum = [0.0; 4];
    matrix.add_turned_product(&[1.0, 10.0, 0.0, 100.0], &mut sum);
    assert_eq!(sum, [1.0, 2.0, 310.0, 420.0]);

    let same = Panels::of_columns(&[1.0, 3.0, 2.0, 4.0], 2);
    assert_eq!((same.width(), Vec::from_iter(same.column(1))), (2, vec![2.0, 4.0]));
    assert_eq!(int8_dots(&[1.0; 8], &[[2; 8], [-3; 8]].concat(), &[0.5, 2.0]), [8.0, -48.0]);
}

#[test]
fn rms_norm_rope_and_swiglu() {
    let mut row = [2.0; 8];
    normalise(&mut row, &[3.0; 8], 0.0);
    assert_near(&row, &[3.0; 8], 1e-6);
    // The norm ignores the row's scale, so there is no gradient along the row itself.
    let [of_row, of_weight] = normalise_backward(&[2.0; 8], &[3.0; 8], 0.0, &[1.0; 8]);
    assert_near(&of_row, &[0.0; 8], 1e-6);
    assert_near(&of_weight, &[1.0; 8], 1e-6);

    // A quarter of a turn takes (1, 2) to (−2, 1).
    let mut head = [[1.0; 4], [2.0; 4]].concat();
    turn(&mut head, &[[0.0; 4], [1.0; 4]].concat(), 1.0);
    assert_eq!(head, [[-2.0; 4], [1.0; 4]].concat());

    // SiLU(1) = 1 / (1 + e⁻¹), SiLU(0) = 0, and its slope at 0 is a half.
    let mut up = [2.0; 8];
    gate(&[1.0; 8], &mut up);
    assert_near(&up, &[2.0 / (1.0 + (-1.0f64).exp()); 8], 1e-4);
    let [of_gate, of_up] = gate_backward(&[0.0; 8], &[2.0; 8], &[1.0; 8]);
    assert_near(&of_gate, &[1.0; 8], 1e-4);
    assert_near(&of_up, &[0.0; 8], 1e-4);
}

#[test]
fn a_query_of_zeros_attends_evenly() {
    let visible = [vec![0], vec![0, 1]];
    let op = Attention { heads: 1, kv_heads: 1, head_size: 8, visible: &visible };
    let values = [[1.0; 8], [3.0; 8]].concat();
    let inputs: [&[f32]; 3] = [&[0.0; 16], &[1.0; 16], &values];
    let (mut out, blocks) = ([0.0; 16], Blocks::new(&visible));
    op.forward(inputs, &mut out, &mut Vec::new());
    let means = [[1.0; 8], [2.0; 8]].concat();
    assert_near(&out, &means, 1e-4);
    assert_near(&blocks.forward(op, inputs), &means, 1e-4);
    let [_, _, of_values] = blocks.backward(op, inputs, &[1.0; 16]);
    assert_near(&of_values, &[[1.5; 8], [0.5; 8]].concat(), 1e-4);
}

#[test]
fn sampling() {
    let mut row = [0.0, 4f32.ln()];
    assert_near(&[weigh(&mut row, 1.0)], &[1.25], 1e-4);
    assert_eq!([0.2, 0.3].map(|mark| pick(&row, mark)), [0, 1]);
    assert!(all_finite(&row) && !all_finite(&[f32::NAN]));
}
