//! Exact values, computed by walking the whole game tree.

use std::{collections::HashMap, sync::LazyLock};

use mage_core::Seat;

use super::board::{Board, Cell};

/// The probability of taking each cell.
pub(super) type Probabilities = [f64; 9];

/// Every position that play can reach, with its value to the player to move under perfect play.
pub(super) static MINIMAX: LazyLock<HashMap<Board, i32>> = LazyLock::new(|| {
    fn solve(board: Board, known: &mut HashMap<Board, i32>) -> i32 {
        if let Some(&value) = known.get(&board) {
            return value;
        }
        let value = (board.score(board.to_move()))
            .or_else(|| board.free().map(|cell| -solve(board.after(cell), known)).max())
            .expect("a game that is not over has a free cell");
        known.insert(board, value);
        value
    }
    let mut known = HashMap::new();
    solve(Board::default(), &mut known);
    known
});

pub(super) fn is_perfect(board: Board, cell: Cell) -> bool {
    -MINIMAX[&board.after(cell)] == MINIMAX[&board]
}

/// The highest expected `utility(score)` that `seat` can reach against an opponent whose moves have
/// these probabilities. The utility must be at most 1.
pub(super) fn best_response(
    seat: Seat,
    probabilities: &impl Fn(Board) -> Probabilities,
    utility: &impl Fn(i32) -> f64,
) -> f64 {
    fn solve(
        board: Board,
        seat: Seat,
        probabilities: &impl Fn(Board) -> Probabilities,
        utility: &impl Fn(i32) -> f64,
        known: &mut HashMap<Board, f64>,
    ) -> f64 {
        if let Some(value) = board.score(seat).map(utility).or_else(|| known.get(&board).copied()) {
            return value;
        }
        let mut after = |cell| solve(board.after(cell), seat, probabilities, utility, known);
        let value = if board.to_move() == seat {
            board
                .free()
                .fold(f64::MIN, |best, cell| if best < 1.0 { best.max(after(cell)) } else { best })
        } else {
            let replies =
                Cell::ALL.into_iter().zip(probabilities(board)).filter(|&(_, chance)| chance > 0.0);
            replies.map(|(cell, chance)| chance * after(cell)).sum()
        };
        known.insert(board, value);
        value
    }
    solve(Board::default(), seat, probabilities, utility, &mut HashMap::new())
}
