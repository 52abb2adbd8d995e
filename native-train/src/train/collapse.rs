//! Warns when reinforcement learning has collapsed, which the loss does not show.

use mage_learn::train::Progress;

/// The updates in a row for which a symptom must last before it is reported.
const PATIENCE: usize = 20;

/// Watches for three symptoms of a collapse, and reports each at most once.
pub struct CollapseDetector {
    /// Whether the fact checker can read the model's notes. A chat model writes in its own words.
    checks_notes: bool,
    /// For each symptom, the updates in a row that have shown it. A streak that has reached
    /// [`PATIENCE`] is never reset, so that its warning is not repeated.
    streaks: [usize; 3],
}

impl CollapseDetector {
    pub fn new(checks_notes: bool) -> Self {
        Self { checks_notes, streaks: [0; 3] }
    }

    /// Takes in a step, and gives a warning if a symptom has just lasted long enough.
    pub fn check(&mut self, progress: &Progress) -> Option<&'static str> {
        let mage = progress.mage.as_ref()?;
        let notes = mage.batch.reflections;
        let symptoms = [
            (
                mage.reward_spread == 0.0,
                "rewards are equal within every group, so nothing is learned",
            ),
            (
                mage.batch.episodes.iter().all(|episode| episode.entropy < 0.01),
                "the agent has stopped exploring; raise mage.entropy",
            ),
            (
                self.checks_notes && notes.count > 0 && notes.truthful < 0.8,
                "under 80% of the notes are true; raise warm_start.steps, or mage.truth_penalty \
                 (with a tutor, mage.stray_penalty)",
            ),
        ];
        let mut warning = None;
        for (streak, (is_present, text)) in self.streaks.iter_mut().zip(symptoms) {
            *streak = if is_present || *streak >= PATIENCE { *streak + 1 } else { 0 };
            warning = warning.or((*streak == PATIENCE).then_some(text));
        }
        warning
    }
}
