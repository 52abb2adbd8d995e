//! The transformer, written once: RMSNorm, rotary grouped-query attention and SwiGLU. A [`Pass`] does
//! its steps, on tensors, on the host or in a GPU's kernels.

use crate::Config;

/// The steps are as large as one fused kernel. Each works on a row for each token.
pub(crate) trait Pass {
    type Gain;
    /// Matrices that take the same input, and whose results lie side by side.
    type Stack;
    type Rows;

    fn embed(&mut self, embedding: &Self::Stack) -> Self::Rows;

    /// Normalises `x`, and multiplies that.
    fn project(&mut self, x: &Self::Rows, gain: &Self::Gain, stack: &Self::Stack) -> Self::Rows;

    /// From queries, keys and values. The first two are normalised head by head if they have `gains`,
    /// and turned by their positions. Each query then attends to its token's lineage.
    fn attend(
        &mut self,
        layer: usize,
        all: Self::Rows,
        gains: Option<&[Self::Gain; 2]>,
    ) -> Self::Rows;

    /// From a gate, and what goes through it.
    fn gate(&mut self, both: Self::Rows) -> Self::Rows;

    fn add_product(&mut self, sum: Self::Rows, x: Self::Rows, stack: &Self::Stack) -> Self::Rows;
}

struct Layer<G, S> {
    attention_gain: G,
    query_key_value: S,
    output: S,
    mlp_gain: G,
    gate_up: S,
    down: S,
    head_gains: Option<[G; 2]>,
}

/// The weights, as one kind of pass keeps them.
pub(crate) struct Network<G, S> {
    embedding: S,
    layers: Vec<Layer<G, S>>,
    final_gain: G,
    /// None if it is the embedding.
    head: Option<S>,
}

impl<G, S> Network<G, S> {
    /// From `parts` in the order of [`Config::named_parameters`].
    pub fn assemble<T>(
        config: &Config,
        mut parts: &[T],
        gain: impl Fn(&T) -> G,
        stack: impl Fn(&[T]) -> S,
    ) -> Self {
        let mut next = |count| parts.split_off(..count).expect("the weights fit the config");
        let embedding = stack(next(1));
        let layer = |_| Layer {
            attention_gain: gain(&next(1)[0]),
            query_key_value: stack(next(3)),
            output: stack(next(1)),
            mlp_gain: gain(&next(1)[0]),
            gate_up: stack(next(2)),
            down: stack(next(1)),
            head_gains: config.has_qk_norm().then(|| [(); 2].map(|()| gain(&next(1)[0]))),
        };
        let layers = (0..config.num_hidden_layers).map(layer).collect();
        let final_gain = gain(&next(1)[0]);
        let head = (!config.tie_word_embeddings).then(|| stack(next(1)));
        Self { embedding, layers, final_gain, head }
    }

    /// The last layer's output.
    pub fn states<P: Pass<Gain = G, Stack = S>>(&self, pass: &mut P) -> P::Rows {
        let mut x = pass.embed(&self.embedding);
        for (index, layer) in self.layers.iter().enumerate() {
            let all = pass.project(&x, &layer.attention_gain, &layer.query_key_value);
            let mixed = pass.attend(index, all, layer.head_gains.as_ref());
            x = pass.add_product(x, mixed, &layer.output);

            let both = pass.project(&x, &layer.mlp_gain, &layer.gate_up);
            let hidden = pass.gate(both);
            x = pass.add_product(x, hidden, &layer.down);
        }
        x
    }

    pub fn logits<P: Pass<Gain = G, Stack = S>>(&self, pass: &mut P, states: &P::Rows) -> P::Rows {
        pass.project(states, &self.final_gain, self.head.as_ref().unwrap_or(&self.embedding))
    }
}
