//! Many token sequences with their common beginnings stored once.
//!
//! The prompts of a meta-episode repeat each other, and so do those of a group. In a tree, a token
//! attends to its ancestors and its position is its depth, so each distinct prefix is computed once,
//! with no padding, whether it is for a rollout or for a gradient.

use crate::Token;

/// A token together with all that comes before it. Nodes are numbered in the order added.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node(pub(crate) usize);

/// A node's children are a list, which starts at the youngest.
#[derive(Debug, Clone, Copy)]
struct Entry {
    token: Token,
    position: u32,
    youngest_child: Option<u32>,
    elder_sibling: Option<u32>,
}

#[derive(Debug, Default)]
pub struct TokenTree {
    entries: Vec<Entry>,
    /// Apart, since attention walks them for every token. A root is its own.
    parents: Vec<u32>,
    youngest_root: Option<u32>,
}

impl TokenTree {
    /// The node for `token` after `parent`, or at the start of a sequence.
    pub fn child(&mut self, parent: Option<Node>, token: Token) -> Node {
        let mut next = *self.youngest(parent);
        while let Some(node) = next.map(|node| node as usize) {
            if self.entries[node].token == token {
                return Node(node);
            }
            next = self.entries[node].elder_sibling;
        }
        let node = self.entries.len();
        let position = parent.map_or(0, |parent| self.entries[parent.0].position + 1);
        let elder_sibling = self.youngest(parent).replace(node as u32);
        self.entries.push(Entry { token, position, youngest_child: None, elder_sibling });
        self.parents.push(parent.map_or(node, |parent| parent.0) as u32);
        Node(node)
    }

    fn youngest(&mut self, parent: Option<Node>) -> &mut Option<u32> {
        parent.map_or(&mut self.youngest_root, |parent| &mut self.entries[parent.0].youngest_child)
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
        self.entries[node].position as usize
    }

    /// The node itself, then its ancestors.
    pub(crate) fn lineage(&self, mut node: usize) -> impl Iterator<Item = usize> {
        (0..self.position(node) + 1).map(move |_| {
            let parent = self.parents[node] as usize;
            std::mem::replace(&mut node, parent)
        })
    }
}
