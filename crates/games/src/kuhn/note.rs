//! The grammar of a reflection: what I saw, what it means, what I will do.
//!
//! > They bet J and K, checked Q, and folded to my J. I think they bluff and give up easily. I will
//! > bluff with J, check Q, call with Q, and trap with K.
//!
//! The first sentence makes claims that can be checked. The others are an opinion and an intention.

use std::fmt;

use super::rules::{Card, Spot};
use crate::reader::Reader;

/// Something that the opponent did. The card is theirs for the first three, which need a showdown,
/// and the agent's for the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Deed {
    Bet,
    Checked,
    Called,
    FoldedTo,
    MadeMeFold,
}

const DEEDS: [Deed; 5] = [Deed::Bet, Deed::Checked, Deed::Called, Deed::FoldedTo, Deed::MadeMeFold];
const DEED_WORDS: [&str; 5] =
    [" bet ", " checked ", " called with ", " folded to my ", " made me fold "];
/// Indexed by a set of cards as bits, less one.
const CARD_SETS: [&str; 7] = ["J", "Q", "J and Q", "K", "J and K", "Q and K", "every card"];
const BETTING: [&str; 3] =
    [" I think they rarely bet", " I think they bet only good cards", " I think they bluff"];
const CALLING: [&str; 3] =
    [" and give up easily.", " and call with Q or better.", " and call with anything."];
const PLAN: [[&str; 2]; 4] = [
    [" I will not bluff with J", " I will bluff with J"],
    [", check Q", ", bet Q"],
    [", fold Q to a bet", ", call with Q"],
    [", and trap with K.", ", and bet K."],
];

/// For each deed, the set of cards that it was seen with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Facts([usize; 5]);

impl Facts {
    pub fn insert(&mut self, deed: Deed, card: Card) {
        self.0[deed as usize] |= 1 << card as usize;
    }

    pub fn has(self, deed: Deed, card: Card) -> bool {
        self.0[deed as usize] & (1 << card as usize) != 0
    }

    pub fn each(self) -> impl Iterator<Item = (Deed, Card)> {
        let all = DEEDS.into_iter().flat_map(|deed| Card::ALL.map(|card| (deed, card)));
        all.filter(move |&(deed, card)| self.has(deed, card))
    }
}

/// Whether to bet J, to bet Q, to call with Q, and to open the betting with K.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Plan(pub [bool; 4]);

impl Plan {
    pub fn puts_in_a_chip(self, spot: Spot, card: Card) -> bool {
        let [bet_j, bet_q, call_q, open_k] = self.0;
        match (card, spot.faces_bet()) {
            (Card::J, faces_bet) => bet_j && !faces_bet,
            (Card::Q, false) => bet_q,
            (Card::Q, true) => call_q,
            (Card::K, _) => open_k || spot != Spot::Open,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Note {
    pub facts: Facts,
    /// From passive to wild, 0 to 2.
    pub betting: usize,
    /// From tight to loose, 0 to 2.
    pub calling: usize,
    pub plan: Plan,
}

impl Note {
    pub fn parse(text: &str) -> Option<Self> {
        let mut reader = Reader(text);
        let mut facts = Facts::default();
        reader.expect("They")?;
        loop {
            let deed = reader.one_of(&DEED_WORDS)?;
            facts.0[deed] = reader.one_of(&CARD_SETS)? + 1;
            if reader.one_of(&[".", ",", ", and"])? == 0 {
                break;
            }
        }
        let (betting, calling) = (reader.one_of(&BETTING)?, reader.one_of(&CALLING)?);
        let mut plan = Plan([false; 4]);
        for (item, words) in plan.0.iter_mut().zip(PLAN) {
            *item = reader.one_of(&words)? == 1;
        }
        // Writing it again catches a repeated deed or a misplaced "and".
        Some(Self { facts, betting, calling, plan }).filter(|note| note.to_string() == text)
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seen: Vec<_> =
            DEED_WORDS.iter().zip(self.facts.0).filter(|(_, set)| *set > 0).collect();
        for (index, (words, set)) in seen.iter().enumerate() {
            let joint = match index {
                0 => "They",
                _ if index + 1 == seen.len() => ", and",
                _ => ",",
            };
            write!(f, "{joint}{words}{}", CARD_SETS[set - 1])?;
        }
        write!(f, ".{}{}", BETTING[self.betting], CALLING[self.calling])?;
        PLAN.iter()
            .zip(self.plan.0)
            .try_for_each(|(words, item)| f.write_str(words[usize::from(item)]))
    }
}
