//! What a [`Session`](crate::Session) needs from a back end.

use std::{future::Future, pin::Pin};

use crate::{Node, Result, TokenTree};

/// Logits that are still being copied from a device.
pub(crate) type PendingLogits = Pin<Box<dyn Future<Output = Result<Vec<f32>>> + Send>>;

/// The keys, values and last hidden states of the nodes of a token tree that have been computed.
pub(crate) trait KvCache: Send + Sync {
    /// Computes the nodes of `tree` from index `first` on, and adds them to the cache.
    fn extend(&mut self, tree: &TokenTree, first: usize);

    /// Either writes the logits of `nodes` to `out` and gives `None`, or gives a future of them.
    fn logits(&mut self, nodes: &[Node], out: &mut Vec<f32>) -> Option<PendingLogits>;
}
