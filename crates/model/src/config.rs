//! The shape of a decoder: Hugging Face's `config.json`.

use serde::{Deserialize, Serialize};

use crate::Token;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Config {
    /// `llama`, or `qwen3`, which also normalises queries and keys.
    pub model_type: String,
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub num_key_value_heads: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head_dim: Option<usize>,
    pub max_position_embeddings: usize,
    pub rms_norm_eps: f64,
    pub rope_theta: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rope_scaling: Option<serde_json::Value>,
    pub tie_word_embeddings: bool,
    pub bos_token_id: Token,
    pub eos_token_id: Token,
}

/// A tensor's name in `model.safetensors`, and its shape. A norm's gain is one row.
pub(crate) struct Slot {
    pub name: String,
    pub shape: [usize; 2],
}

impl Slot {
    pub fn is_gain(&self) -> bool {
        self.shape[0] == 1
    }
}

impl Config {
    pub fn head_size(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads.max(1))
    }

    pub(crate) fn has_qk_norm(&self) -> bool {
        self.model_type == "qwen3"
    }

    pub fn parameters(&self) -> usize {
        self.slots().iter().map(|slot| slot.shape[0] * slot.shape[1]).sum()
    }

    /// Says why this decoder cannot be run, if it cannot.
    pub fn validate(&self) -> Result<(), String> {
        // The CPU kernels work on eight lanes, and a GPU packs int8 weights in fours.
        let sizes = [
            ("vocab_size", self.vocab_size, 8, 1 << 20),
            ("hidden_size", self.hidden_size, 8, 1 << 14),
            ("intermediate_size", self.intermediate_size, 8, 1 << 16),
            ("num_hidden_layers", self.num_hidden_layers, 1, 256),
            ("num_attention_heads", self.num_attention_heads, 1, 256),
            ("num_key_value_heads", self.num_key_value_heads, 1, 256),
            ("head_dim", self.head_size(), 8, 512),
            ("max_position_embeddings", self.max_position_embeddings, 8, 1 << 20),
        ];
        for (name, size, step, most) in sizes {
            if !(step..=most).contains(&size) || !size.is_multiple_of(step) {
                return Err(format!(
                    "{name} is {size}; it must be from {step} to {most}, in steps of {step}"
                ));
            }
        }
        let rules = [
            (matches!(&*self.model_type, "llama" | "qwen3"), "model_type must be llama or qwen3"),
            (self.tie_word_embeddings, "tie_word_embeddings must be true"),
            (self.rope_scaling.is_none(), "rope_scaling must be null"),
            (self.rope_theta >= 1.0, "rope_theta must be at least 1"),
            (self.rms_norm_eps > 0.0, "rms_norm_eps must be above 0"),
            (
                self.num_attention_heads.is_multiple_of(self.num_key_value_heads),
                "num_key_value_heads must divide num_attention_heads",
            ),
            (
                (self.bos_token_id.max(self.eos_token_id) as usize) < self.vocab_size,
                "bos_token_id and eos_token_id must be below vocab_size",
            ),
        ];
        rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err((*rule).to_owned()))
    }

    /// Every tensor, in the order in which the decoder takes them.
    pub(crate) fn slots(&self) -> Vec<Slot> {
        let (width, hidden, head) = (self.hidden_size, self.intermediate_size, self.head_size());
        let (queries, keys) = (self.num_attention_heads * head, self.num_key_value_heads * head);
        let mut layer = vec![
            ("input_layernorm", [1, width]),
            ("self_attn.q_proj", [queries, width]),
            ("self_attn.k_proj", [keys, width]),
            ("self_attn.v_proj", [keys, width]),
            ("self_attn.o_proj", [width, queries]),
            ("post_attention_layernorm", [1, width]),
            ("mlp.gate_proj", [hidden, width]),
            ("mlp.up_proj", [hidden, width]),
            ("mlp.down_proj", [width, hidden]),
        ];
        if self.has_qk_norm() {
            layer.extend([("self_attn.q_norm", [1, head]), ("self_attn.k_norm", [1, head])]);
        }
        let slot = |name: &str, shape| Slot { name: format!("model.{name}.weight"), shape };
        let mut slots = vec![slot("embed_tokens", [self.vocab_size, width])];
        for index in 0..self.num_hidden_layers {
            slots.extend(
                layer.iter().map(|(name, shape)| slot(&format!("layers.{index}.{name}"), *shape)),
            );
        }
        slots.push(slot("norm", [1, width]));
        slots
    }
}
