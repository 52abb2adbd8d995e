//! The connection to a game's program, which all the game's episodes share.

use std::sync::{Mutex, MutexGuard, PoisonError};

use mage_core::InputError;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{child::Child, reply::Hello};

/// The version of the protocol.
const PROTOCOL: u32 = 1;

/// A running program, and what it has said about its game.
pub struct Connection {
    command: String,
    pub(super) name: &'static str,
    pub(super) is_solo: bool,
    pub(super) rules: Option<String>,
    /// The child process, or the cause of its failure.
    child: Mutex<Result<Child, String>>,
}

/// Completes a cause like "cannot be started" to a message that names the program.
fn describe(command: &str, cause: &str) -> String {
    format!("the game's program, `{command}`, {cause}")
}

impl Connection {
    /// Starts the program, and checks that it speaks our version of the protocol.
    pub fn start(command: &str) -> Result<Self, InputError> {
        let greet = || {
            let mut child = Child::start(command)?;
            let hello: Hello = child.ask(&json!({ "op": "hello", "protocol": PROTOCOL }))?;
            match hello.protocol {
                PROTOCOL => Ok((child, hello)),
                other => Err(format!("speaks protocol {other}, and mage speaks {PROTOCOL}")),
            }
        };
        let (child, hello) = greet().map_err(|cause| InputError(describe(command, &cause)))?;
        Ok(Self {
            command: command.to_owned(),
            name: hello.name.leak(),
            is_solo: hello.solo,
            rules: hello.rules,
            child: Mutex::new(Ok(child)),
        })
    }

    fn child(&self) -> MutexGuard<'_, Result<Child, String>> {
        self.child.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends a request and gives the reply, or `None` once the program has failed.
    pub(super) fn ask<T: DeserializeOwned>(&self, request: &Value) -> Option<T> {
        let mut child = self.child();
        let reply = child.as_mut().ok()?.ask(request);
        reply.map_err(|cause| *child = Err(cause)).ok()
    }

    /// Stops the program for this cause, unless it has already failed for another.
    pub(super) fn fail(&self, cause: String) {
        let mut child = self.child();
        if child.is_ok() {
            *child = Err(cause);
        }
    }

    /// The message that says why the program has failed, if it has.
    pub(super) fn fault(&self) -> Option<String> {
        self.child().as_ref().err().map(|cause| describe(&self.command, cause))
    }
}
