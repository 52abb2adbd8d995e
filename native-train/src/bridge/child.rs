//! A child process that must answer each line of JSON with a line of JSON, within a time limit.

use std::{
    io::{BufRead, BufReader, Read, Write},
    process::{Command, Stdio},
    sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel, sync_channel},
    thread,
    time::Duration,
};

use super::{program::Program, reply::LONGEST_LINE};

const TIMEOUT_VARIABLE: &str = "MAGE_BRIDGE_TIMEOUT";
const TIMEOUT_SECONDS: f64 = 60.0;

/// The process, which is killed when this is dropped. Each error text completes the sentence "the game's
/// program …".
pub(super) struct Child {
    process: std::process::Child,
    requests: Sender<String>,
    replies: Receiver<Vec<u8>>,
    timeout: Duration,
}

fn timeout() -> Result<Duration, String> {
    let Ok(text) = std::env::var(TIMEOUT_VARIABLE) else {
        return Ok(Duration::from_secs_f64(TIMEOUT_SECONDS));
    };
    let seconds = text.trim().parse().ok().filter(|seconds| (0.001..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| {
        format!(
            "was not started: {TIMEOUT_VARIABLE} is {text:?}, not seconds from 0.001 to 1000000"
        )
    })
}

impl Child {
    /// `command` is split into words as a shell would, but no shell runs it.
    pub fn start(command: &str) -> Result<Self, String> {
        let (words, timeout) = (shlex::split(command).ok_or("has an unclosed quote")?, timeout()?);
        let (program, arguments) = words.split_first().ok_or("is empty; write bridge:COMMAND")?;
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().map_err(|error| format!("cannot be started: {error}"))?;

        // A pipe cannot be read or written with a time limit, so a thread waits on each.
        let ((requests, unsent), (read, replies)) = (channel::<String>(), sync_channel(1));
        let mut input = process.stdin.take().expect("the stream is piped");
        thread::spawn(move || unsent.iter().try_for_each(|line| input.write_all(line.as_bytes())));
        let mut output = BufReader::new(process.stdout.take().expect("the stream is piped"));
        thread::spawn(move || {
            loop {
                let mut line = Vec::new();
                let length =
                    (&mut output).take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut line);
                if !matches!(length, Ok(1..)) || read.send(line).is_err() {
                    return;
                }
            }
        });
        Ok(Self { process, requests, replies, timeout })
    }

    fn next_line(&mut self, op: &str) -> Result<Vec<u8>, String> {
        let deadline = std::time::Instant::now() + self.timeout;
        loop {
            let left = deadline.checked_duration_since(std::time::Instant::now());
            match left
                .map_or(Err(RecvTimeoutError::Timeout), |left| self.replies.recv_timeout(left))
            {
                Ok(line) if line.len() <= LONGEST_LINE && line.trim_ascii().is_empty() => {}
                Ok(line) => return Ok(line),
                Err(RecvTimeoutError::Timeout) => {
                    return Err(format!(
                        "did not answer {op} within {} s (flush after each line, or raise \
                         {TIMEOUT_VARIABLE})",
                        self.timeout.as_secs_f64()
                    ));
                }
                Err(RecvTimeoutError::Disconnected) => return Err(self.describe_exit(op)),
            }
        }
    }

    /// Describes why the child's output ended before it answered `op`.
    fn describe_exit(&mut self, op: &str) -> String {
        // A process closes its output a moment before its exit status can be read.
        for _ in 0..100 {
            if let Ok(Some(status)) = self.process.try_wait() {
                return format!("ended without answering {op} ({status})");
            }
            thread::sleep(Duration::from_millis(10));
        }
        format!("closed its output without answering {op}")
    }
}

impl Program for Child {
    fn exchange(&mut self, op: &str, request: String) -> Result<Vec<u8>, String> {
        // If the child has closed its input, waiting for the reply gives a better error than this would.
        let _ = self.requests.send(request + "\n");
        self.next_line(op)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // The process may have ended already.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
