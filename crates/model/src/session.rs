//! Decoding with a KV cache.

use crate::{Decoder, Error, Node, Result, TokenTree, backend::kv_cache::KvCache};

/// Decodes any number of sequences, and computes their common prefixes once. Add tokens to the
/// [`tree`](Self::tree), then ask for [`logits`](Self::logits): only new nodes are computed.
pub struct Session {
    tree: TokenTree,
    /// The number of nodes that are in the cache.
    computed: usize,
    cache: Box<dyn KvCache>,
}

impl Session {
    /// A session with no tokens yet.
    pub fn new(decoder: &Decoder) -> Self {
        Self { tree: TokenTree::default(), computed: 0, cache: decoder.kv_cache() }
    }

    /// The tokens so far, to which more can be added.
    pub fn tree(&mut self) -> &mut TokenTree {
        &mut self.tree
    }

    /// The next-token logits after each of `nodes`, one row after another.
    pub async fn logits(&mut self, nodes: &[Node]) -> Result<Vec<f32>> {
        let mut logits = Vec::new();
        self.write_logits(nodes, &mut logits).await.map(|()| logits)
    }

    /// Like [`logits`](Self::logits), but replaces the contents of `logits`. The host back end
    /// reuses that buffer's memory.
    pub async fn write_logits(&mut self, nodes: &[Node], logits: &mut Vec<f32>) -> Result<()> {
        let first = std::mem::replace(&mut self.computed, self.tree.size());
        if first < self.computed {
            self.cache.extend(&self.tree, first);
        }
        if nodes.is_empty() {
            logits.clear();
        } else if let Some(pending) = self.cache.logits(nodes, logits) {
            *logits = pending.await?;
        }
        match mage_kernels::all_finite(logits) {
            true => Ok(()),
            false => Err(Error::Device("the logits are not finite".into())),
        }
    }
}
