//! Carries the bridge's requests to a game in this process. The game runs on a Python thread of its own,
//! so the trainer can give up on one that hangs, and still save its run.

use std::{
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc::{Receiver, RecvTimeoutError, Sender, channel},
    },
    thread,
    time::{Duration, Instant},
};

use mage_core::Game;
use native_train::{
    Result,
    internal::{Program, connect_game},
};
use pyo3::{exceptions::PyValueError, prelude::*};

/// How long either side polls before it sleeps. Requests come in bursts, and waking a thread takes
/// longer than most games' steps.
const POLLING: Duration = Duration::from_micros(50);

/// A line of JSON, or `None` once the channel is closed.
type Message = Option<String>;

fn receive(from: &Receiver<Message>, timeout: Duration) -> Result<Message, RecvTimeoutError> {
    let started = Instant::now();
    while started.elapsed() < POLLING {
        if let Ok(message) = from.try_recv() {
            return Ok(message);
        }
        thread::yield_now();
    }
    from.recv_timeout(timeout)
}

/// The trainer's end of the channel.
struct TrainerEnd {
    requests: Sender<Message>,
    replies: Receiver<Message>,
    timeout: Duration,
    timed_out: Arc<AtomicBool>,
}

impl Program for TrainerEnd {
    fn exchange(&mut self, op: &str, request: String) -> Result<Vec<u8>, String> {
        // If the game's end is gone, waiting for the reply says so.
        let _ = self.requests.send(Some(request));
        match receive(&self.replies, self.timeout) {
            Ok(Some(reply)) => Ok(reply.into_bytes()),
            Err(RecvTimeoutError::Timeout) => {
                self.timed_out.store(true, SeqCst);
                let seconds = self.timeout.as_secs_f64();
                Err(format!("did not answer {op} within {seconds} s (raise timeout if it is slow)"))
            }
            _ => Err(format!("stopped at {op}")),
        }
    }
}

/// The game's end of the channel, which also holds the trainer's end until that is connected.
#[pyclass(frozen)]
pub struct Channel {
    requests: Mutex<Receiver<Message>>,
    request_sender: Sender<Message>,
    replies: Sender<Message>,
    trainer_end: Mutex<Option<TrainerEnd>>,
    timed_out: Arc<AtomicBool>,
    /// The game, or `None` if its greeting failed.
    game: OnceLock<Option<&'static dyn Game>>,
}

impl Channel {
    /// Greets the game, whose thread must be running. A channel is connected only once.
    pub fn connect(&self) -> Result<&'static dyn Game> {
        let end = self.trainer_end.lock().expect("taking the end does not panic").take();
        let end = Box::new(end.expect("each call makes its own channel"));
        let game = connect_game("the game".into(), end);
        self.game.get_or_init(|| game.as_ref().ok().copied());
        game
    }
}

#[pymethods]
impl Channel {
    #[new]
    fn new(timeout: f64) -> PyResult<Self> {
        let cause = || format!("timeout is {timeout}; it must be a number of seconds above 0");
        let timeout = match Duration::try_from_secs_f64(timeout) {
            _ if timeout == f64::INFINITY => Duration::MAX,
            Ok(timeout) if !timeout.is_zero() => timeout,
            _ => return Err(PyValueError::new_err(cause())),
        };
        let ((request_sender, requests), (reply_sender, replies)) = (channel(), channel());
        let timed_out = Arc::<AtomicBool>::default();
        let end = TrainerEnd {
            requests: request_sender.clone(),
            replies,
            timeout,
            timed_out: timed_out.clone(),
        };
        Ok(Self {
            requests: Mutex::new(requests),
            request_sender,
            replies: reply_sender,
            trainer_end: Mutex::new(Some(end)),
            timed_out,
            game: OnceLock::new(),
        })
    }

    /// Sends the reply to the last request, if there was one, and waits for the next request.
    fn exchange(&self, py: Python<'_>, reply: Option<String>) -> Option<String> {
        py.detach(|| {
            if reply.is_some() {
                self.replies.send(reply).ok()?;
            }
            receive(&*self.requests.lock().ok()?, Duration::MAX).ok()?
        })
    }

    /// Wakes both sides. The game's loop ends, and the trainer takes the game to have failed.
    fn close(&self) {
        // A side that has gone needs no waking.
        let _ = (self.request_sender.send(None), self.replies.send(None));
    }

    /// Whether the trainer has found the game at fault. Ask this only after the trainer's call has ended.
    #[getter]
    fn failed(&self) -> bool {
        self.game.get().is_some_and(|game| game.is_none_or(|game| game.fault().is_some()))
    }

    /// Whether the trainer gave up waiting for a reply.
    #[getter]
    fn timed_out(&self) -> bool {
        self.timed_out.load(SeqCst)
    }
}
