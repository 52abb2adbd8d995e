//! Products with weights that stay in int8.

/// The dot product of `x` with each row of `quants`, times that row's scale. The number of rows
/// must be even: two are summed together, so that the processor can overlap their additions.
pub fn int8_dots(x: &[f32], quants: &[i8], scales: &[f32]) -> Vec<f32> {
    fearless_simd::dispatch!(fearless_simd::Level::new(), _simd => dots(x, quants, scales))
}

#[inline(always)]
fn dots(x: &[f32], quants: &[i8], scales: &[f32]) -> Vec<f32> {
    let mut lanes = Vec::with_capacity(scales.len());
    for pair in quants.chunks_exact(2 * x.len()) {
        let (first, second) = pair.split_at(x.len());
        let (mut one, mut other) = ([0f32; 8], [0f32; 8]);
        let weights = first.as_chunks::<8>().0.iter().zip(second.as_chunks::<8>().0);
        for (x, (first, second)) in x.as_chunks::<8>().0.iter().zip(weights) {
            one = std::array::from_fn(|lane| one[lane] + x[lane] * f32::from(first[lane]));
            other = std::array::from_fn(|lane| other[lane] + x[lane] * f32::from(second[lane]));
        }
        lanes.extend([one, other]);
    }
    lanes.iter().zip(scales).map(|(lanes, scale)| lanes.iter().sum::<f32>() * scale).collect()
}
