//! The ways through the [`Network`](crate::network::Network), each with its own KV cache.

#[cfg(feature = "gpu")]
pub(crate) mod fused;
pub(crate) mod host;
pub(crate) mod plain;

use std::{future::Future, pin::Pin};

use crate::{Node, Result, TokenTree};

/// Logits that are still on their way from a device.
pub(crate) type Pending = Pin<Box<dyn Future<Output = Result<Vec<f32>>> + Send>>;

/// What a session keeps of the nodes that have been computed.
pub(crate) trait Cache: Send + Sync {
    /// Computes the nodes from `first` on.
    fn extend(&mut self, tree: &TokenTree, first: usize);

    /// Puts the logits of `nodes` in `out`, or else promises them.
    fn logits(&mut self, nodes: &[Node], out: &mut Vec<f32>) -> Option<Pending>;
}
