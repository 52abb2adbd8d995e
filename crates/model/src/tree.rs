//! Many token sequences with their common beginnings stored once.
//!
//! The prompts of a meta-episode repeat each other, and so do those of a group. In a tree, a token
//! attends to its ancestors and its position is its depth, so each distinct prefix is computed once,
//! with no padding, whether it is for a rollout or for a gradient.

use std::{collections::HashMap, iter::successors};

use crate::Token;

/// A token together with all that comes before it. Nodes are numbered in the order added.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node(pub(crate) usize);

#[derive(Debug, Clone, Copy)]
struct Entry {
    token: Token,
    parent: Option<Node>,
    position: usize,
}

#[derive(Debug, Default)]
pub struct TokenTree {
    entries: Vec<Entry>,
    children: HashMap<(Option<Node>, Token), Node>,
}

impl TokenTree {
    /// The node for `token` after `parent`, or at the start of a sequence.
    pub fn child(&mut self, parent: Option<Node>, token: Token) -> Node {
        *self.children.entry((parent, token)).or_insert_with(|| {
            let position = parent.map_or(0, |parent| self.entries[parent.0].position + 1);
            self.entries.push(Entry { token, parent, position });
            Node(self.entries.len() - 1)
        })
    }

    /// Adds a sequence, and gives the node of each of its tokens.
    pub fn insert(&mut self, tokens: &[Token]) -> Vec<Node> {
        let mut parent = None;
        tokens.iter().map(|&token| *parent.insert(self.child(parent, token))).collect()
    }

    pub fn size(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn token(&self, node: usize) -> Token {
        self.entries[node].token
    }

    pub(crate) fn position(&self, node: usize) -> usize {
        self.entries[node].position
    }

    /// The node itself, then its ancestors.
    pub(crate) fn lineage(&self, node: usize) -> impl Iterator<Item = usize> {
        successors(Some(node), |&node| self.entries[node].parent.map(|parent| parent.0))
    }
}
