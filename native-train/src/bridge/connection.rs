//! The connection to a game's program, which all the game's episodes share.

use std::sync::{Mutex, MutexGuard, PoisonError};

use mage_core::InputError;
use serde::de::DeserializeOwned;

use super::{
    child::Child,
    opponents::Opponents,
    program::Program,
    reply::{Hello, parse},
    request::Request,
};

/// The versions of the protocol that a program may answer in.
const PROTOCOLS: [u32; 2] = [1, 2];

/// A running program, and what it has said about its game.
pub struct Connection {
    /// How messages name the program, as the subject of a sentence.
    subject: String,
    pub(super) hello: Hello,
    pub(super) opponents: Opponents,
    /// The program, or the cause of its failure.
    program: Mutex<Result<Box<dyn Program>, String>>,
    /// The meta-episodes that were dropped, and that the program has yet to be told of.
    closed: Mutex<Vec<u64>>,
}

fn ask<T: DeserializeOwned>(
    program: &mut dyn Program,
    request: &Request,
    protocol: u32,
) -> Result<T, String> {
    let line = serde_json::to_string(request).expect("a request can be written as JSON");
    parse(request.op(), &program.exchange(request.op(), line)?, protocol)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Connection {
    /// Starts `command` as a child process, and greets it.
    pub fn start(command: &str) -> Result<Self, InputError> {
        let subject = format!("the game's program, `{command}`,");
        let child = Child::start(command).map_err(|cause| InputError(format!("{subject} {cause}")));
        Self::greet(subject, Box::new(child?))
    }

    /// Asks the program about its game, and checks that it speaks a protocol of ours.
    pub fn greet(subject: String, mut program: Box<dyn Program>) -> Result<Self, InputError> {
        let mut greet = || {
            let request = Request::Hello { protocol: 1, protocols: &PROTOCOLS };
            let mut hello: Hello = ask(&mut *program, &request, 1)?;
            if !PROTOCOLS.contains(&hello.protocol) {
                return Err(format!("speaks protocol {}, and mage speaks 1 and 2", hello.protocol));
            }
            let opponents = Opponents::new(std::mem::take(&mut hello.opponents))?;
            Ok((hello, opponents))
        };
        let (hello, opponents) =
            greet().map_err(|cause| InputError(format!("{subject} {cause}")))?;
        let (program, closed) = (Mutex::new(Ok(program)), Mutex::default());
        Ok(Self { subject, hello, opponents, program, closed })
    }

    /// Sends a request and gives the reply, or `None` once the program has failed.
    pub(super) fn ask<T: DeserializeOwned>(&self, request: &Request) -> Option<T> {
        let mut program = lock(&self.program);
        let reply = ask(&mut **program.as_mut().ok()?, request, self.hello.protocol);
        reply.map_err(|cause| *program = Err(cause)).ok()
    }

    /// Stops the program for this cause, unless it has already failed for another.
    pub(super) fn fail(&self, cause: String) {
        let mut program = lock(&self.program);
        if program.is_ok() {
            *program = Err(cause);
        }
    }

    /// The message that says why the program has failed, if it has.
    pub(super) fn fault(&self) -> Option<String> {
        lock(&self.program).as_ref().err().map(|cause| format!("{} {cause}", self.subject))
    }

    /// Notes that the program may forget this meta-episode.
    pub(super) fn close(&self, meta: u64) {
        if self.hello.protocol > 1 {
            lock(&self.closed).push(meta);
        }
    }

    pub(super) fn take_closed(&self) -> Vec<u64> {
        std::mem::take(&mut lock(&self.closed))
    }
}
