//! The rules of one hand.

use std::fmt;

use mage_core::Seat;

/// A card. J is the lowest and K the highest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Card {
    J,
    Q,
    K,
}

impl Card {
    pub(super) const ALL: [Self; 3] = [Self::J, Self::Q, Self::K];

    pub(super) fn others(self) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(move |&other| other != self)
    }
}

impl fmt::Display for Card {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// A player's move.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Move {
    Check,
    Bet,
    Fold,
    Call,
}

impl Move {
    /// The move as a word in lower case.
    pub fn verb(self) -> &'static str {
        ["check", "bet", "fold", "call"][self as usize]
    }

    /// Whether the move is a bet or a call.
    pub fn puts_in_a_chip(self) -> bool {
        matches!(self, Self::Bet | Self::Call)
    }
}

/// The four points of a hand at which a player decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Decision {
    Open,
    AfterCheck,
    AfterBet,
    AfterCheckAndBet,
}

impl Decision {
    pub const ALL: [Self; 4] =
        [Self::Open, Self::AfterCheck, Self::AfterBet, Self::AfterCheckAndBet];

    pub fn seat(self) -> Seat {
        match self {
            Self::Open | Self::AfterCheckAndBet => Seat::First,
            Self::AfterCheck | Self::AfterBet => Seat::Second,
        }
    }

    pub fn faces_bet(self) -> bool {
        matches!(self, Self::AfterBet | Self::AfterCheckAndBet)
    }

    /// The two legal moves: first the check or fold, and then the bet or call.
    pub fn moves(self) -> [Move; 2] {
        if self.faces_bet() { [Move::Fold, Move::Call] } else { [Move::Check, Move::Bet] }
    }
}

/// One hand: the two cards, and the moves so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hand {
    cards: [Card; 2],
    moves: [Option<Move>; 3],
}

impl Hand {
    /// `seat` holds `card`, and the other player `other`.
    pub(super) fn deal(seat: Seat, card: Card, other: Card) -> Self {
        let cards = if seat == Seat::First { [card, other] } else { [other, card] };
        Self { cards, moves: [None; 3] }
    }

    /// The card that `seat` holds.
    pub fn card(&self, seat: Seat) -> Card {
        self.cards[seat as usize]
    }

    /// The moves so far, each with the seat that made it.
    pub fn moves(&self) -> impl Iterator<Item = (Seat, Move)> + use<> {
        [Seat::First, Seat::Second, Seat::First].into_iter().zip(self.moves.into_iter().flatten())
    }

    /// The chips that `seat` has in the pot.
    pub fn stake(&self, seat: Seat) -> i32 {
        1 + i32::from(self.moves().any(|(by, made)| by == seat && made.puts_in_a_chip()))
    }

    /// What `seat` won, once the hand is over.
    pub fn payoff(&self, seat: Seat) -> Option<i32> {
        if self.decision().is_some() {
            return None;
        }
        let won = match self.folded() {
            Some(folded) => folded != seat,
            None => self.card(seat) > self.card(seat.other()),
        };
        Some(if won { self.stake(seat.other()) } else { -self.stake(seat) })
    }

    /// The seat that folded, if either did.
    pub fn folded(&self) -> Option<Seat> {
        self.moves().find(|&(_, made)| made == Move::Fold).map(|(seat, _)| seat)
    }

    pub(super) fn decision(&self) -> Option<Decision> {
        match self.moves {
            [None, ..] => Some(Decision::Open),
            [Some(Move::Check), None, _] => Some(Decision::AfterCheck),
            [Some(Move::Bet), None, _] => Some(Decision::AfterBet),
            [Some(Move::Check), Some(Move::Bet), None] => Some(Decision::AfterCheckAndBet),
            _ => None,
        }
    }

    pub(super) fn after(mut self, made: Move) -> Self {
        self.moves[self.moves().count()] = Some(made);
        self
    }
}

/// The probability of betting or calling, for each decision and card.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Strategy(pub [[f64; 3]; 4]);

impl Strategy {
    /// A strategy that is the same in both seats.
    pub const fn simple(bet: [f64; 3], call: [f64; 3]) -> Self {
        Self([bet, bet, call, call])
    }

    pub fn probability(&self, decision: Decision, card: Card) -> f64 {
        self.0[decision as usize][card as usize]
    }
}
