//! Ctrl-C, and the polite kill that a scheduler sends.

use std::sync::{
    Arc, LazyLock,
    atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
};

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag, low_level,
};

#[derive(Default)]
struct Flags {
    /// Whether a signal ends the process at once, as it would with no handler.
    is_fatal: Arc<AtomicBool>,
    /// The signal that was put off, or 0.
    signal: Arc<AtomicUsize>,
}

static FLAGS: LazyLock<Flags> = LazyLock::new(|| {
    let flags = Flags::default();
    for signal in [SIGINT, SIGTERM] {
        // Where there can be no handler, the run falls back on its last checkpoint.
        let _ = flag::register_conditional_default(signal, flags.is_fatal.clone())
            .and_then(|_| flag::register(signal, flags.is_fatal.clone()))
            .and_then(|_| flag::register_usize(signal, flags.signal.clone(), signal as usize));
    }
    flags
});

/// While it lives, the first signal is put off, and a second is not.
pub struct Deferred(());

impl Deferred {
    pub fn new() -> Self {
        FLAGS.is_fatal.store(false, SeqCst);
        Self(())
    }

    pub fn has_come(&self) -> bool {
        FLAGS.signal.load(SeqCst) != 0
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        FLAGS.is_fatal.store(true, SeqCst);
    }
}

/// Ends the process by the signal that was put off, if there is one, so that a shell's loop stops too.
pub fn resume(last_words: &str) {
    if let signal @ 1.. = FLAGS.signal.load(SeqCst) {
        eprintln!("{last_words}");
        let _ = low_level::emulate_default_handler(signal as i32);
    }
}
