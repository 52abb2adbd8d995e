//! The facts that a note may state: which counts over the recent rounds stood out.
//!
//! The counts reach back before the episode, and the agent reads only its last note. So it can get
//! them right only by joining that note with the episode, and that is how its memory lasts.

use super::rules::Round;

/// The counts cover this many of the last rounds.
const WINDOW: usize = 100;
/// A count stands out if it is this many standard deviations from a third of the total.
const DEVIATIONS: f64 = 2.5;
/// The share from which something happened "nearly always".
const NEARLY_ALWAYS: f64 = 0.85;
const FREQUENCIES: [&str; 3] = ["nearly always", "often", "seldom"];

/// One way of sorting rounds into three cases.
struct Tally {
    subject: &'static str,
    cases: [&'static str; 3],
    /// The case of a round, given the round before it. A round with no case is not counted.
    case: fn(Option<Round>, Round) -> Option<usize>,
}

const SHIFTS: [&str; 3] = ["repeated their throw", "moved up", "moved down"];

/// How the opponent's throw changed, if the round before had one of these payoffs for the agent.
fn shift(before: Option<Round>, round: Round, payoffs: &[i32]) -> Option<usize> {
    let before = before.filter(|before| payoffs.contains(&before.payoff()))?;
    Some(round.opponent.above(before.opponent))
}

const TALLIES: [Tally; 6] = [
    Tally {
        subject: "They",
        cases: ["threw rock", "threw paper", "threw scissors"],
        case: |_, round| Some(round.opponent as usize),
    },
    Tally { subject: "They", cases: SHIFTS, case: |before, it| shift(before, it, &[-1, 0, 1]) },
    Tally {
        subject: "They",
        cases: ["copied my last throw", "beat my last throw", "lost to my last throw"],
        case: |before, round| Some(round.opponent.above(before?.agent)),
    },
    Tally {
        subject: "After winning they",
        cases: SHIFTS,
        case: |before, it| shift(before, it, &[-1]),
    },
    Tally {
        subject: "After losing they",
        cases: SHIFTS,
        case: |before, it| shift(before, it, &[1]),
    },
    Tally {
        subject: "I",
        cases: ["tied", "won", "lost"],
        case: |_, round| Some(round.agent.above(round.opponent)),
    },
];

impl Tally {
    fn sentence(&self, frequency: usize, case: usize) -> String {
        format!("\n{} {} {}.", self.subject, FREQUENCIES[frequency], self.cases[case])
    }

    /// The sentence on the count that is furthest from a third, if that count stands out.
    fn fact(&self, rounds: &[Round]) -> Option<String> {
        let mut counts = [0.0f64; 3];
        for index in rounds.len().saturating_sub(WINDOW)..rounds.len() {
            let case = (self.case)(rounds[..index].last().copied(), rounds[index]);
            case.into_iter().for_each(|case| counts[case] += 1.0);
        }
        let total: f64 = counts.iter().sum();
        // Three times a count's distance from a third is a whole number, so ties are exact.
        let excess = counts.map(|count| 3.0 * count - total);
        let case = (0..3).max_by(|&a, &b| excess[a].abs().total_cmp(&excess[b].abs()))?;
        let frequency = match excess[case] > 0.0 {
            true => usize::from(counts[case] < NEARLY_ALWAYS * total),
            false => 2,
        };
        (excess[case].abs() > DEVIATIONS * (2.0 * total).sqrt())
            .then(|| self.sentence(frequency, case))
    }
}

/// The facts about a match that has had these rounds.
pub(super) fn facts(rounds: &[Round]) -> impl Iterator<Item = String> {
    TALLIES.iter().filter_map(|tally| tally.fact(rounds))
}

/// Every sentence that [`facts`] can give.
pub(super) fn phrases() -> impl Iterator<Item = String> {
    TALLIES.iter().flat_map(|tally| (0..9).map(|index| tally.sentence(index / 3, index % 3)))
}
