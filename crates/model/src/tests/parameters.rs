use burn::tensor::Device;
use futures::executor::block_on;
use mage_core::Seed;

use super::{assert_close, config, weights};
use crate::{
    Config, Decoder, Lora, Parameter,
    ParameterKind::{self, Embedding, LayerMatrix, LoraA, LoraB, NormWeight, OutputHead},
    Session, Weights,
};

fn untied() -> Config {
    Config { tie_word_embeddings: false, ..config("qwen3") }
}

fn assert_same_shapes(parameters: &[Parameter], weights: &Weights) {
    assert!(parameters.iter().map(|it| it.shape).eq(weights.0.iter().map(|it| it.shape)));
}

#[test]
fn each_parameter_has_the_kind_that_its_name_says() {
    for (config, heads) in [(config("llama"), 0), (untied(), 1)] {
        let parameters = config.named_parameters();
        assert_same_shapes(&parameters, &weights(&config));
        for Parameter { name, kind, .. } in &parameters {
            let expected = match name.as_str() {
                "model.embed_tokens.weight" => Embedding,
                "lm_head.weight" => OutputHead,
                name if name.ends_with("norm.weight") => NormWeight,
                _ => LayerMatrix,
            };
            assert_eq!(*kind, expected, "{name}");
        }
        let count = |kind: ParameterKind| parameters.iter().filter(|it| it.kind == kind).count();
        assert_eq!([Embedding, LayerMatrix, OutputHead].map(count), [1, 14, heads]);
        assert!(parameters.iter().any(|it| it.name == Parameter::FINAL_NORM));
    }
}

/// At rank 1, factor A has the shape of a norm weight.
#[test]
fn lora_starts_with_a_random_a_and_a_zero_b() {
    let (config, lora) = (config("llama"), Lora { rank: 1, alpha: 2.0 });
    let (parameters, factors) = (lora.named_parameters(&config), lora.init(&config, Seed(0)));
    assert_same_shapes(&parameters, &factors);
    assert_eq!(parameters.iter().map(|it| it.kind).collect::<Vec<_>>(), [LoraA, LoraB].repeat(14));
    for (parameter, factor) in parameters.iter().zip(&factors.0) {
        let is_zero = factor.floats().iter().all(|&value| value == 0.0);
        assert_eq!(is_zero, parameter.kind == LoraB, "{}", parameter.name);
    }
}

#[test]
fn an_untied_head_is_used_in_place_of_the_embedding() {
    let logits = |config: &Config, weights: &Weights| {
        let mut session = Session::new(&Decoder::load(config, weights, &Device::flex()));
        let nodes = session.tree().insert(&[3, 1, 4]);
        block_on(session.logits(&nodes)).unwrap()
    };
    let tied = weights(&config("qwen3"));
    let doubled = tied.0[0].floats().iter().map(|value| 2.0 * value).collect();
    let head = crate::Matrix::new(tied.0[0].shape, crate::matrix::Values::Float(doubled));
    let with_head = Weights([tied.0.clone(), vec![head]].concat());
    let expected: Vec<_> = logits(&config("qwen3"), &tied).iter().map(|it| 2.0 * it).collect();
    assert_close(&logits(&untied(), &with_head), &expected, 1e-5);
}
