//! The `mage` command: files, devices and progress around the `mage-learn` crate.

mod agent;
mod bench;
mod bridge;
mod device;
mod distill;
mod endpoint;
mod estimate;
mod eval;
mod export;
mod files;
mod games;
mod http;
mod interrupt;
mod logits;
mod memory;
mod models;
mod play;
mod recipe;
mod run_folder;
mod serve;
mod study;
mod tensorboard;
mod train;
mod transcripts;

use std::{io::Write, process::ExitCode};

use clap::{CommandFactory, Parser};
use futures::executor::block_on;
use mage_core::InputError;

// The system allocator hands large tensors back to the kernel, and training pays in page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Train, evaluate and play small language models that learn their opponent by taking notes.
#[derive(Parser)]
#[command(name = "mage", version)]
enum Command {
    /// Warm-start a model and train it with MAGE. The same command resumes a run that was stopped
    Train(train::Args),
    /// Train a pocket model on a teacher's meta-episodes. The same command resumes
    Distill(distill::Args),
    /// Score a model over many meta-episodes
    Eval(eval::Args),
    /// In the terminal: take the opponent's seat, or try a world's task before the agent does
    Play(play::Args),
    /// Write a model in int8, or merge an adapter
    Export(export::Args),
    /// Print the tokens and logits of the text, or the chat, that is given as JSON on standard input
    Logits(logits::Args),
    /// Train and score a grid of settings × seeds, and tabulate it. The same command resumes
    Study(study::Args),
    /// Time a training step and batched rollouts, or the worlds, and print the figures as JSON
    Bench(bench::Args),
    /// Serve the page to this machine, and open it
    Serve(serve::Args),
    /// Print the script that completes this command in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Train(args) => block_on(train::run(args)),
        Command::Distill(args) => block_on(distill::run(args)),
        Command::Logits(args) => block_on(logits::run(args)),
        Command::Eval(args) => block_on(eval::run(args)),
        Command::Play(args) => block_on(play::run(args)),
        Command::Export(args) => block_on(export::run(args)),
        Command::Study(args) => block_on(study::run(args)),
        Command::Bench(args) => block_on(bench::run(args)),
        Command::Serve(args) => serve::run(args),
        Command::Completions { shell } => completions(shell),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    // Whoever read our output has had enough, as `head` does.
    if error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|e| e.kind() == std::io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    let _ = writeln!(std::io::stderr(), "error: {error:#}");
    ExitCode::from(if is_bad_input(&error) { 2 } else { 1 })
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "mage", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

fn is_bad_input(error: &anyhow::Error) -> bool {
    use mage_learn::Error::{Input, Model};
    use mage_model::Error::ContextFull;
    error.is::<InputError>()
        || error.is::<mage_core::UnknownChoice>()
        || matches!(error.downcast_ref(), Some(Input(_) | Model(ContextFull { .. })))
}

/// An error for input that the user got wrong.
fn refuse(message: impl Into<String>) -> anyhow::Error {
    InputError(message.into()).into()
}

/// Draws on standard error, and only if that is a terminal.
fn progress_bar(length: usize) -> indicatif::ProgressBar {
    let template = "{bar:30} {pos}/{len}, {eta} left  {wide_msg}";
    let style = indicatif::ProgressStyle::with_template(template).expect("the template is valid");
    indicatif::ProgressBar::new(length as u64)
        .with_style(style)
        .with_finish(indicatif::ProgressFinish::AndClear)
}
