//! Shows the library's events on standard error, and stops training at Ctrl-C.

use std::{fmt::Display, io::Write, ops::ControlFlow};

use crate::{Event, Progress, TrainOutcome};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mage_learn::train::Stage;

use crate::cli::interrupt::{self, DeferredSignals};

const COUNT_BAR: &str = "{bar:30} {pos}/{len}, {eta} left  {wide_msg}";
const BYTES_BAR: &str = "{bar:30} {bytes}/{total_bytes}, {eta} left  {wide_msg}";

/// Writes a line to standard error. Unlike `eprintln!`, this does not panic if standard error is closed
/// or full: the work and its results matter more than the line.
pub fn say(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// The `on_event` callback for one call of the library.
pub fn reporter() -> impl FnMut(Event<'_>) -> ControlFlow<()> {
    let mut console = Console::default();
    move |event| console.show(event)
}

/// Says how a run ended. If a signal stopped the run, this ends the process by that signal.
pub fn report_outcome(outcome: &TrainOutcome) {
    interrupt::raise_deferred(&format!(
        "Stopped at step {}; the same command resumes",
        outcome.steps_done
    ));
    if let Some((step, score)) = outcome.best {
        say(format_args!(
            "The weights of step {step} are kept. Their validation score, {score:.3}, was the best"
        ));
    }
    let state = if outcome.is_finished { "Done" } else { "Stopped; the same command resumes" };
    let written = if outcome.is_adapter { "The adapter is" } else { "The models are" };
    let folders: Vec<_> = outcome.folders.iter().map(|path| path.display().to_string()).collect();
    say(format_args!("{state}. {written} in {}", folders.join(" and ")));
}

#[derive(Default)]
struct Console {
    /// The bar of the work in hand. It is erased when it is dropped.
    bar: Option<ProgressBar>,
    /// The stage of the last training step.
    stage: Option<Stage>,
    /// Present while training steps are being taken, which is when a signal must wait for a checkpoint.
    signals: Option<DeferredSignals>,
}

impl Console {
    fn show(&mut self, event: Event<'_>) -> ControlFlow<()> {
        match event {
            Event::Info(text) => self.print(text),
            Event::Warning(text) => self.print(&format!("warning: {text}")),
            Event::Download { file, done, total, .. } => {
                self.advance(BYTES_BAR, file, done, total);
            }
            Event::Played { done, total, .. } => {
                self.advance(COUNT_BAR, "", done as u64, Some(total as u64));
            }
            Event::TrainingStarted { parameters, steps_done, steps, .. } => {
                say(format_args!(
                    "Training {parameters} parameters: {steps_done} of {steps} steps done"
                ));
                self.signals = Some(DeferredSignals::new());
                self.bar = Some(new_bar(COUNT_BAR, steps_done as u64, steps as u64));
            }
            Event::Step(progress) => self.show_step(progress),
            Event::CheckpointSaved => {
                // A log file has no bar, so it gets a line at each checkpoint instead.
                if let Some(bar) = self.bar.as_ref().filter(|bar| bar.is_hidden()) {
                    let (step, steps) = (bar.position(), bar.length().unwrap_or(0));
                    say(format_args!("step {step}/{steps}, {}", bar.message()));
                }
            }
            Event::TrainingEnded => (self.bar, self.signals) = (None, None),
            _ => {}
        }
        match self.signals.as_ref().is_some_and(DeferredSignals::has_arrived) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }

    fn print(&self, line: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| say(line)),
            None => say(line),
        }
    }

    /// Moves the bar to `done`, making it first if need be, and erases it once it is full.
    fn advance(&mut self, template: &str, message: &str, done: u64, total: Option<u64>) {
        let make = || new_bar(template, done, total.unwrap_or(0)).with_message(message.to_owned());
        self.bar.get_or_insert_with(make).set_position(done);
        if total == Some(done) {
            self.bar = None;
        }
    }

    fn show_step(&mut self, progress: &Progress) {
        let Some(bar) = &self.bar else { return };
        bar.inc(1);
        bar.set_message(summary(progress));
        // The two stages differ in speed, so the first says nothing of the second's time.
        if self.stage.replace(progress.stage).is_some_and(|last| last != progress.stage) {
            bar.reset_eta();
        }
    }
}

/// The bar draws on standard error, and only if that is a terminal.
fn new_bar(template: &str, done: u64, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    ProgressBar::new(total)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear)
        .with_position(done)
}

fn summary(progress: &Progress) -> String {
    let Some(mage) = &progress.mage else {
        return format!("warm start: loss {:.3}", progress.loss);
    };
    let rewards: Vec<_> = mage.batch.episodes.iter().map(|e| format!("{:+.2}", e.mean)).collect();
    let won = 100.0 * mage.batch.pass_at_k;
    format!("MAGE: rewards by episode {}, Pass@k {won:.0}%", rewards.join(" "))
}
