//! The exact win probability of optimal exploration.
//!
//! Opening an empty chest rules out only that chest, so a plan loses nothing by opening all its
//! chests after its last room. The only choice left is when to stop visiting rooms.

use super::chest::Chest;

/// The probability of finding the treasure within `steps`. It is equally likely to be in any of
/// `chests`. The clues marked in `read` are known, and the others lie among `rooms` unvisited
/// rooms.
pub(super) fn best_win_probability(
    chests: &[Chest],
    read: [bool; 3],
    rooms: usize,
    steps: usize,
) -> f64 {
    let by_opening = (steps as f64 / chests.len() as f64).min(1.0);
    let unread: Vec<usize> = (0..3).filter(|&row| !read[row]).collect();
    if by_opening == 1.0 || steps == 0 || unread.is_empty() {
        return by_opening;
    }
    let mut sum = 0.0;
    if rooms > unread.len() {
        sum += (rooms - unread.len()) as f64
            * best_win_probability(chests, read, rooms - 1, steps - 1);
    }
    for (&row, word) in unread.iter().flat_map(|row| (0..3).map(move |word| (row, word))) {
        let left: Vec<_> = chests.iter().copied().filter(|c| c.looks()[row] == word).collect();
        if !left.is_empty() {
            let read = std::array::from_fn(|other| read[other] || other == row);
            let share = left.len() as f64 / chests.len() as f64;
            sum += share * best_win_probability(&left, read, rooms - 1, steps - 1);
        }
    }
    by_opening.max(sum / rooms as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The number of `worlds` that the best of all plans wins, including plans that open chests
    /// early. A world is a treasure and the rooms of its clues.
    fn by_trying_every_plan(worlds: &[(Chest, [usize; 3])], rooms: usize, steps: usize) -> usize {
        if steps == 0 || worlds.is_empty() {
            return 0;
        }
        let open = |&(chest, _): &(Chest, [usize; 3])| {
            let rest: Vec<_> = worlds.iter().copied().filter(|world| world.0 != chest).collect();
            worlds.len() - rest.len() + by_trying_every_plan(&rest, rooms, steps - 1)
        };
        let visit = |room: usize| {
            let mut told = std::collections::BTreeMap::<_, Vec<_>>::new();
            for &(chest, clues) in worlds {
                let row = clues.iter().position(|&other| other == room);
                told.entry(row.map(|row| (row, chest.looks()[row])))
                    .or_default()
                    .push((chest, clues));
            }
            told.values().map(|part| by_trying_every_plan(part, rooms, steps - 1)).sum()
        };
        let mut chests = worlds.to_vec();
        chests.dedup_by_key(|world| world.0);
        chests.iter().map(open).chain((0..rooms).map(visit)).max().unwrap()
    }

    #[test]
    fn it_agrees_with_a_search_of_all_plans() {
        let (chests, rooms) = ([0, 1, 5, 9, 13, 14, 20, 25].map(Chest), 4);
        let places = (0..64).map(|n| [n / 16, n / 4 % 4, n % 4]);
        let places = places.filter(|[a, b, c]| a != b && b != c && a != c);
        let worlds: Vec<_> =
            chests.iter().flat_map(|&chest| places.clone().map(move |at| (chest, at))).collect();
        for steps in 0..=4 {
            let expected = by_trying_every_plan(&worlds, rooms, steps) as f64 / worlds.len() as f64;
            assert!(
                (best_win_probability(&chests, [false; 3], rooms, steps) - expected).abs() < 1e-12
            );
        }
    }
}
