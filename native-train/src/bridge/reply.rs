//! What a game's program may answer. It needs nothing else of the command, so `fuzz/` compiles it too.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

pub const LONGEST_LINE: usize = 1 << 20;
const MOST_STEPS: usize = 1000;
const MOST_ACTIONS: usize = 1000;

/// The answer to `op`. An error goes on from "the game's program …".
pub fn parse<T: DeserializeOwned>(op: &str, line: &[u8]) -> Result<T, String> {
    if line.len() > LONGEST_LINE {
        return Err(format!("answered {op} with a line of over {LONGEST_LINE} bytes"));
    }
    let text = String::from_utf8_lossy(line);
    let text = text.trim_start_matches('\u{feff}').trim();
    let nonsense = |error: serde_json::Error| {
        let start: String = text.chars().take(120).collect();
        format!("answered {op} with {start:?}, which is not the protocol's reply: {error}")
    };
    let reply: Value = serde_json::from_str(text).map_err(nonsense)?;
    if let Some(cause) = reply["error"].as_str() {
        return Err(format!("failed at {op}: {cause}"));
    }
    serde_json::from_value(reply).map_err(nonsense)
}

#[derive(Deserialize)]
pub struct Hello {
    pub protocol: u32,
    pub name: String,
    #[serde(default)]
    pub solo: bool,
    pub rules: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct State {
    pub text: String,
    #[serde(default)]
    pub legal: Vec<String>,
    #[serde(default)]
    pub reward: f64,
    pub done: bool,
    pub won: Option<bool>,
}

impl State {
    /// What is wrong with it as the state after so many steps.
    pub fn flaw(&self, steps: usize) -> Option<String> {
        let begins_another = |(at, one): (usize, &String)| {
            let clashes = |other: &String| other == one || is_open(one) && other.starts_with(one);
            self.legal.iter().enumerate().any(|(other_at, other)| other_at != at && clashes(other))
        };
        Some(match self.legal.len() {
            _ if self.done => return None,
            _ if steps >= MOST_STEPS => format!("let an episode go on past {MOST_STEPS} steps"),
            0 => "gave no legal action, though the episode is not done".into(),
            count if count > MOST_ACTIONS => format!("gave over {MOST_ACTIONS} legal actions"),
            _ if self.legal.iter().any(|action| action.contains('\n')) => {
                "gave an action with a line break in it".into()
            }
            _ if self.legal.iter().enumerate().any(begins_another) => {
                "gave an action twice, or an open one with which another begins".into()
            }
            _ => return None,
        })
    }
}

/// Whether the agent goes on in its own words.
pub fn is_open(action: &str) -> bool {
    action.ends_with('[')
}
