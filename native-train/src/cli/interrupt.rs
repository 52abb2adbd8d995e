//! Defers SIGINT (Ctrl-C) and SIGTERM, so that training can save a checkpoint before the process ends.

use std::{
    io::Write,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag, low_level,
};

#[derive(Default)]
struct Flags {
    /// Whether a signal ends the process at once, as it would with no handler.
    is_fatal: Arc<AtomicBool>,
    /// The number of the signal that was deferred, or 0.
    signal: Arc<AtomicUsize>,
}

static FLAGS: LazyLock<Flags> = LazyLock::new(|| {
    let flags = Flags::default();
    for signal in [SIGINT, SIGTERM] {
        // If a handler cannot be installed, a signal ends the run at once, and its last checkpoint stays.
        let _ = flag::register_conditional_default(signal, flags.is_fatal.clone())
            .and_then(|_| flag::register(signal, flags.is_fatal.clone()))
            .and_then(|_| flag::register_usize(signal, flags.signal.clone(), signal as usize));
    }
    flags
});

/// While this exists, the first signal is only recorded. A second one ends the process at once.
pub struct DeferredSignals(());

impl DeferredSignals {
    pub fn new() -> Self {
        FLAGS.is_fatal.store(false, SeqCst);
        Self(())
    }

    pub fn has_arrived(&self) -> bool {
        FLAGS.signal.load(SeqCst) != 0
    }
}

impl Drop for DeferredSignals {
    fn drop(&mut self) {
        FLAGS.is_fatal.store(true, SeqCst);
    }
}

/// If a signal was deferred, prints `message` and ends the process by that signal. Unlike a plain exit,
/// that also stops a shell loop that runs the command.
pub fn raise_deferred(message: &str) {
    if let signal @ 1.. = FLAGS.signal.load(SeqCst) {
        let _ = writeln!(std::io::stderr(), "{message}");
        let _ = low_level::emulate_default_handler(signal as i32);
    }
}
