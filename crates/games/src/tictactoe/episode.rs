//! One game, and the text that describes it. The text lists the moves and never draws the board,
//! because that gives the same information in a fifth of the tokens.

use mage_core::{Environment, Rng, Seat, Setup, Turn, TutorScript, Verdict};

use super::{
    board::{Board, Cell},
    note::{Facts, Note},
    strategy::Strategy,
    tutor,
};

fn say(cell: Cell) -> String {
    format!(" I take {cell}.")
}

/// One episode, which is one game of tic-tac-toe.
pub struct Match {
    opponent: Strategy,
    setup: Setup,
    board: Board,
    moves: Vec<Cell>,
    text: Vec<String>,
}

impl Match {
    pub(super) fn new(opponent: Strategy, setup: Setup) -> Self {
        let opening = ["\nI go first.", "\nThey go first."][setup.seat as usize];
        Self {
            opponent,
            setup,
            board: Board::default(),
            moves: Vec::new(),
            text: vec![opening.into()],
        }
    }

    /// The present position.
    pub fn board(&self) -> Board {
        self.board
    }

    /// Both players' moves, in order.
    pub fn moves(&self) -> &[Cell] {
        &self.moves
    }

    fn moves_of(&self, seat: Seat) -> Vec<Cell> {
        self.moves.iter().copied().filter(|&cell| self.board.owner(cell) == Some(seat)).collect()
    }

    fn action(&self, cell: Cell) -> usize {
        self.board.free().position(|free| free == cell).expect("scripted players take free cells")
    }

    fn tutor_facts(&self) -> Option<Facts> {
        let seat = self.setup.seat;
        Some(Facts {
            theirs: self.moves_of(seat.other()),
            began_at: *self.moves_of(seat).first()?,
            score: self.board.score(seat)?,
        })
    }
}

impl Environment for Match {
    fn turn(&self) -> Turn {
        match self.board.score(self.setup.seat) {
            Some(_) => Turn::Over,
            None if self.board.to_move() == self.setup.seat => Turn::Agent,
            None => Turn::Opponent,
        }
    }

    fn legal(&self) -> Vec<String> {
        self.board.free().filter(|_| self.turn() != Turn::Over).map(say).collect()
    }

    fn play(&mut self, action: usize) {
        let cell = self.board.free().nth(action).expect("the move is legal");
        let mine = self.board.to_move() == self.setup.seat;
        self.text.push(if mine { say(cell) } else { format!(" They take {cell}.") });
        self.board = self.board.after(cell);
        self.moves.push(cell);
        if let Some(score) = self.board.score(self.setup.seat) {
            self.text
                .push([" They win.", " It is a draw.", " I win."][(score + 1) as usize].into());
        }
    }

    fn opponent_move(&self) -> usize {
        let mut rng = self.setup.opponent.nth(self.moves.len()).rng();
        self.action(self.opponent.choose(self.board, &mut rng))
    }

    fn text(&self) -> &[String] {
        &self.text
    }

    fn opponent_text(&self) -> Vec<String> {
        let person = self.setup.seat.other();
        let mut board = Board::default();
        let mut lines = vec![format!("You are {}.", ["X", "O"][person as usize])];
        lines.extend((person == Seat::First).then(|| board.grid()));
        for &cell in &self.moves {
            let by_agent = board.to_move() != person;
            board = board.after(cell);
            lines.extend(by_agent.then(|| format!("The agent takes {cell}.\n{}", board.grid())));
        }
        let endings = ["The agent wins.", "It is a draw.", "You win."];
        lines.extend(board.score(person).map(|score| endings[(score + 1) as usize].to_owned()));
        lines
    }

    fn observation(&self) -> String {
        self.board.to_string()
    }

    fn round_rewards(&self) -> Vec<f64> {
        self.board.score(self.setup.seat).map(f64::from).into_iter().collect()
    }

    fn tutor(&self) -> Option<&dyn TutorScript> {
        Some(self)
    }
}

impl TutorScript for Match {
    fn check_note(&self, reflection: &str) -> Verdict {
        match Note::parse(reflection) {
            None => Verdict::Malformed,
            Some(note) if Some(&note.facts) == self.tutor_facts().as_ref() => Verdict::True,
            Some(_) => Verdict::False,
        }
    }

    fn draw_moves(&self, notes: &[&str], rng: &mut Rng, count: usize) -> Vec<usize> {
        let draw = |_| self.action(tutor::choose(self.board, self.moves.len() / 2, notes, rng));
        (0..count).map(draw).collect()
    }

    fn draw_note(&self, _: &[&str], rng: &mut Rng) -> String {
        let facts = self.tutor_facts().expect("the game is over");
        tutor::reflect(facts, &self.moves_of(self.setup.seat), self.setup.seat, rng).to_string()
    }
}
