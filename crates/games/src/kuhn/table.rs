//! An episode of several hands, and its text.

use mage_core::{Environment, Rng, Seat, Setup, Turn, TutorScript, Verdict};

use super::{
    note::{Deed, Facts, Note},
    rules::{Card, Hand, Move, Spot, Strategy},
    solver::{self, Values},
    tutor,
};

/// Seats alternate from hand to hand.
pub(super) fn seat_in_hand(first: Seat, hand: usize) -> Seat {
    if hand.is_multiple_of(2) { first } else { first.other() }
}

pub(super) fn say(made: Move) -> String {
    format!(" I {}.", made.verb())
}

pub(super) fn describe(spot: Spot, card: Card) -> String {
    match spot {
        Spot::Open => format!("\nI hold {card} and go first."),
        Spot::AfterCheck => format!("\nI hold {card} and they check."),
        Spot::AfterBet => format!("\nI hold {card} and they bet."),
        Spot::AfterCheckAndBet => format!(" They bet into my {card}."),
    }
}

pub struct Table {
    opponent: Strategy,
    setup: Setup,
    hands: Vec<Hand>,
    text: Vec<String>,
    seen: Facts,
}

impl Table {
    pub(super) fn new(opponent: Strategy, setup: Setup) -> Self {
        let mut table =
            Self { opponent, setup, hands: Vec::new(), text: Vec::new(), seen: Facts::default() };
        table.deal();
        table
    }

    /// The hands dealt so far, each with the agent's seat in it.
    pub fn hands(&self) -> impl Iterator<Item = (Hand, Seat)> {
        let seats = (0..).map(|index| seat_in_hand(self.setup.seat, index));
        self.hands.iter().copied().zip(seats)
    }

    /// To this episode's opponent. See [`Habits::best_response`](super::Habits::best_response).
    pub fn best_response(&self) -> Vec<Option<bool>> {
        super::habits::best_response(&self.opponent)
    }

    fn present(&self) -> (Hand, Seat) {
        let index = self.hands.len() - 1;
        (self.hands[index], seat_in_hand(self.setup.seat, index))
    }

    fn deal(&mut self) {
        let index = self.hands.len();
        let mut deck = Card::ALL;
        self.setup.chance.nth(index).rng().shuffle(&mut deck);
        self.hands.push(Hand::deal(seat_in_hand(self.setup.seat, index), deck[0], deck[1]));
        self.describe_decision();
    }

    fn describe_decision(&mut self) {
        let (hand, seat) = self.present();
        let card = hand.card(seat);
        self.text.extend(
            hand.spot().filter(|spot| spot.seat() == seat).map(|spot| describe(spot, card)),
        );
    }

    /// The opponent's card is named at a showdown only.
    fn describe_result(&mut self, payoff: i32) {
        let (hand, seat) = self.present();
        let (mine, theirs) = (hand.card(seat), hand.card(seat.other()));
        let their_moves: Vec<Move> =
            hand.moves().filter(|&(by, _)| by != seat).map(|(_, made)| made).collect();
        let (words, deeds, card): (_, &[Deed], _) = match (hand.folded(), &their_moves[..]) {
            (Some(by), _) if by == seat => ("made me fold", &[Deed::MadeMeFold], mine),
            (Some(_), _) => ("folded to my", &[Deed::FoldedTo], mine),
            (None, [Move::Bet]) => ("bet with", &[Deed::Bet], theirs),
            (None, [Move::Check]) => ("checked with", &[Deed::Checked], theirs),
            (None, [Move::Call]) => ("called with", &[Deed::Called], theirs),
            (None, _) => ("checked and called with", &[Deed::Checked, Deed::Called], theirs),
        };
        deeds.iter().for_each(|&deed| self.seen.insert(deed, card));
        self.text.push(format!(" (They {words} {card}: {payoff:+})"));
    }
}

impl Environment for Table {
    fn turn(&self) -> Turn {
        let (hand, seat) = self.present();
        match hand.spot() {
            None => Turn::Over,
            Some(spot) if spot.seat() == seat => Turn::Agent,
            Some(_) => Turn::Opponent,
        }
    }

    fn legal(&self) -> Vec<String> {
        self.present().0.spot().into_iter().flat_map(Spot::moves).map(say).collect()
    }

    fn play(&mut self, action: usize) {
        let (hand, seat) = self.present();
        let spot = hand.spot().expect("the episode is not over");
        let made = spot.moves()[action];
        if spot.seat() == seat {
            self.text.push(say(made));
        }
        let index = self.hands.len() - 1;
        self.hands[index] = hand.after(made);
        match self.hands[index].payoff(seat) {
            None => self.describe_decision(),
            Some(payoff) => {
                self.describe_result(payoff);
                if self.hands.len() < self.setup.rounds {
                    self.deal();
                }
            }
        }
    }

    fn opponent_move(&self) -> usize {
        let (hand, seat) = self.present();
        let spot = hand.spot().expect("the episode is not over");
        // A die of its own for each hand and spot: the luck stays the same whatever the agent did.
        let mut rng = self.setup.opponent.nth(self.hands.len()).nth(spot as usize).rng();
        usize::from(rng.chance(self.opponent.chance(spot, hand.card(seat.other()))))
    }

    fn text(&self) -> &[String] {
        &self.text
    }

    fn opponent_text(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (number, (hand, agent)) in (1..).zip(self.hands()) {
            lines.push(format!("Hand {number}: you hold {}.", hand.card(agent.other())));
            let moves = hand.moves().filter(|&(by, _)| by == agent);
            lines.extend(moves.map(|(_, made)| format!("  The agent {}s.", made.verb())));
            if let Some(chips) = hand.payoff(agent.other()) {
                let shown = format!("It shows {}. ", hand.card(agent));
                let shown = if hand.folded().is_none() { &shown } else { "" };
                let verb = if chips > 0 { "win" } else { "lose" };
                lines.push(format!("  {shown}You {verb} {}.", chips.abs()));
            }
        }
        lines
    }

    fn observation(&self) -> String {
        let situation = self.situation();
        format!("Episode {}, hand {}. {situation}", self.setup.episode + 1, self.hands.len())
    }

    fn situation(&self) -> String {
        self.text.last().map_or("", |piece| piece.trim()).to_owned()
    }

    fn regret(&self) -> Option<f64> {
        let values = Values::against(&self.opponent);
        let regrets =
            self.hands().map(|(hand, seat)| solver::regret(hand, seat, &self.opponent, &values));
        Some(regrets.sum::<f64>() / self.setup.rounds as f64)
    }

    fn round_rewards(&self) -> Vec<f64> {
        let payoffs = self.hands().filter_map(|(hand, seat)| hand.payoff(seat));
        payoffs.map(|chips| f64::from(chips) / self.setup.rounds as f64).collect()
    }

    /// For each hand that is over, what the opponent did, with its card if that was shown.
    fn facts(&self) -> Vec<String> {
        let fact = |(hand, seat): (Hand, Seat)| {
            let (mine, theirs) = (hand.card(seat), hand.card(seat.other()));
            let their_moves = hand.moves().filter(|&(by, _)| by != seat).map(|(_, made)| made);
            match (hand.folded(), &their_moves.collect::<Vec<_>>()[..]) {
                (Some(by), _) if by == seat => format!("\nThey bet and I folded {mine}."),
                (Some(_), [_]) => format!("\nThey folded to my {mine}."),
                (Some(_), _) => format!("\nThey checked and folded to my {mine}."),
                (None, [Move::Bet]) => format!("\nThey bet with {theirs}."),
                (None, [Move::Check]) => format!("\nThey checked with {theirs}."),
                (None, [Move::Call]) => format!("\nThey called with {theirs}."),
                (None, _) => format!("\nThey checked and called with {theirs}."),
            }
        };
        self.hands().filter(|(hand, _)| hand.spot().is_none()).map(fact).collect()
    }

    fn tutor(&self) -> Option<&dyn TutorScript> {
        Some(self)
    }
}

impl TutorScript for Table {
    fn check_note(&self, reflection: &str) -> Verdict {
        match Note::parse(reflection) {
            None => Verdict::Malformed,
            Some(note) if note.facts.each().all(|(d, card)| self.seen.has(d, card)) => {
                Verdict::True
            }
            Some(_) => Verdict::False,
        }
    }

    fn draw_moves(&self, notes: &[&str], rng: &mut Rng, count: usize) -> Vec<usize> {
        let (hand, seat) = self.present();
        let spot = hand.spot().expect("the episode is not over");
        let draw = |_| usize::from(tutor::puts_in_a_chip(spot, hand.card(seat), notes, rng));
        (0..count).map(draw).collect()
    }

    fn draw_note(&self, notes: &[&str], rng: &mut Rng) -> String {
        tutor::reflect(self.seen, notes, rng).to_string()
    }
}
