//! The grammar of the tutor's note: what I saw, what it means, what I will do.
//!
//! > They bet J and K, checked Q, and folded to my J. I think they bluff and give up easily. I will
//! > bluff with J, check Q, call with Q, and trap with K.
//!
//! The first sentence makes claims that can be checked. The others are an opinion and an intention.

use std::fmt;

use super::rules::{Card, Decision};
use crate::reader::Reader;

/// Something that the opponent was seen to do. The first three need a showdown and go with the
/// opponent's card. The other two go with the agent's card.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Observed {
    Bet,
    Checked,
    Called,
    FoldedTo,
    MadeMeFold,
}

const ALL_OBSERVED: [Observed; 5] =
    [Observed::Bet, Observed::Checked, Observed::Called, Observed::FoldedTo, Observed::MadeMeFold];
const OBSERVED_WORDS: [&str; 5] =
    [" bet ", " checked ", " called with ", " folded to my ", " made me fold "];
/// The words for each set of cards. The index is the set's bit mask minus one.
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

/// For each kind of observation, the bit mask of the cards that it was seen with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Facts([usize; 5]);

impl Facts {
    pub fn insert(&mut self, observed: Observed, card: Card) {
        self.0[observed as usize] |= 1 << card as usize;
    }

    pub fn has(self, observed: Observed, card: Card) -> bool {
        self.0[observed as usize] & (1 << card as usize) != 0
    }

    pub fn each(self) -> impl Iterator<Item = (Observed, Card)> {
        let all =
            ALL_OBSERVED.into_iter().flat_map(|observed| Card::ALL.map(|card| (observed, card)));
        all.filter(move |&(observed, card)| self.has(observed, card))
    }
}

/// Whether to bet J, to bet Q, to call with Q, and to open the betting with K.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Plan(pub [bool; 4]);

impl Plan {
    pub fn puts_in_a_chip(self, decision: Decision, card: Card) -> bool {
        let [bet_j, bet_q, call_q, open_k] = self.0;
        match (card, decision.faces_bet()) {
            (Card::J, faces_bet) => bet_j && !faces_bet,
            (Card::Q, false) => bet_q,
            (Card::Q, true) => call_q,
            (Card::K, _) => open_k || decision != Decision::Open,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Note {
    pub facts: Facts,
    /// The tutor's opinion of the opponent's betting, from 0 (passive) to 2 (bluffs).
    pub betting: usize,
    /// The tutor's opinion of the opponent's calling, from 0 (tight) to 2 (loose).
    pub calling: usize,
    pub plan: Plan,
}

impl Note {
    pub fn parse(text: &str) -> Option<Self> {
        let mut reader = Reader(text);
        let mut facts = Facts::default();
        reader.expect("They")?;
        loop {
            let observed = reader.one_of(&OBSERVED_WORDS)?;
            facts.0[observed] = reader.one_of(&CARD_SETS)? + 1;
            if reader.one_of(&[".", ",", ", and"])? == 0 {
                break;
            }
        }
        let (betting, calling) = (reader.one_of(&BETTING)?, reader.one_of(&CALLING)?);
        let mut plan = Plan([false; 4]);
        for (item, words) in plan.0.iter_mut().zip(PLAN) {
            *item = reader.one_of(&words)? == 1;
        }
        // Writing it again catches a repeated observation or a misplaced "and".
        Some(Self { facts, betting, calling, plan }).filter(|note| note.to_string() == text)
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seen: Vec<_> =
            OBSERVED_WORDS.iter().zip(self.facts.0).filter(|(_, set)| *set > 0).collect();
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
