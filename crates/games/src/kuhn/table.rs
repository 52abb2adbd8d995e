//! An episode of several hands, and the text that describes it.

use mage_core::{Environment, Rng, Seat, Setup, Turn, TutorScript, Verdict};

use super::{
    note::{Facts, Note, Observed},
    rules::{Card, Decision, Hand, Move, Strategy},
    solver::{self, Values},
    strategies::NASH,
    tutor,
};

/// The agent's seat in the nth hand. The seats alternate from hand to hand.
pub(super) fn seat_in_hand(first: Seat, hand: usize) -> Seat {
    if hand.is_multiple_of(2) { first } else { first.other() }
}

pub(super) fn say(made: Move) -> String {
    format!(" I {}.", made.verb())
}

pub(super) fn describe(decision: Decision, card: Card) -> String {
    match decision {
        Decision::Open => format!("\nI hold {card} and go first."),
        Decision::AfterCheck => format!("\nI hold {card} and they check."),
        Decision::AfterBet => format!("\nI hold {card} and they bet."),
        Decision::AfterCheckAndBet => format!(" They bet into my {card}."),
    }
}

/// One episode of Kuhn poker.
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

    /// The best response to this episode's opponent. See
    /// [`Habits::best_response`](super::Habits::best_response).
    pub fn best_response(&self) -> Vec<Option<bool>> {
        solver::best_response(&self.opponent)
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
            hand.decision()
                .filter(|decision| decision.seat() == seat)
                .map(|decision| describe(decision, card)),
        );
    }

    /// Adds the result of the hand to the text. The opponent's card is named only at a showdown.
    fn describe_result(&mut self, payoff: i32) {
        let (hand, seat) = self.present();
        let (mine, theirs) = (hand.card(seat), hand.card(seat.other()));
        let their_moves: Vec<Move> =
            hand.moves().filter(|&(by, _)| by != seat).map(|(_, made)| made).collect();
        let (words, sightings, card): (_, &[Observed], _) = match (hand.folded(), &their_moves[..])
        {
            (Some(by), _) if by == seat => ("made me fold", &[Observed::MadeMeFold], mine),
            (Some(_), _) => ("folded to my", &[Observed::FoldedTo], mine),
            (None, [Move::Bet]) => ("bet with", &[Observed::Bet], theirs),
            (None, [Move::Check]) => ("checked with", &[Observed::Checked], theirs),
            (None, [Move::Call]) => ("called with", &[Observed::Called], theirs),
            (None, _) => {
                ("checked and called with", &[Observed::Checked, Observed::Called], theirs)
            }
        };
        sightings.iter().for_each(|&observed| self.seen.insert(observed, card));
        self.text.push(format!(" (They {words} {card}: {payoff:+})"));
    }
}

impl Environment for Table {
    fn turn(&self) -> Turn {
        let (hand, seat) = self.present();
        match hand.decision() {
            None => Turn::Over,
            Some(decision) if decision.seat() == seat => Turn::Agent,
            Some(_) => Turn::Opponent,
        }
    }

    fn legal(&self) -> Vec<String> {
        self.present().0.decision().into_iter().flat_map(Decision::moves).map(say).collect()
    }

    fn play(&mut self, action: usize) {
        let (hand, seat) = self.present();
        let decision = hand.decision().expect("the episode is not over");
        let made = decision.moves()[action];
        if decision.seat() == seat {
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
        let decision = hand.decision().expect("the episode is not over");
        // Each hand and decision has its own stream, so the draws do not depend on the agent's moves.
        let mut rng = self.setup.opponent.nth(self.hands.len()).nth(decision as usize).rng();
        usize::from(rng.chance(self.opponent.probability(decision, hand.card(seat.other()))))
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

    fn equilibrium(&self) -> Option<Vec<f64>> {
        let (hand, _) = self.present();
        let pays = hand.decision().map(|it| NASH.probability(it, hand.card(it.seat())));
        Some(pays.into_iter().flat_map(|pays| [1.0 - pays, pays]).collect())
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
        self.hands().filter(|(hand, _)| hand.decision().is_none()).map(fact).collect()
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
        let decision = hand.decision().expect("the episode is not over");
        let draw = |_| usize::from(tutor::puts_in_a_chip(decision, hand.card(seat), notes, rng));
        (0..count).map(draw).collect()
    }

    fn draw_note(&self, notes: &[&str], rng: &mut Rng) -> String {
        tutor::reflect(self.seen, notes, rng).to_string()
    }
}
