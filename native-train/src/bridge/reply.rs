//! Parses and checks the replies of a game's program. `fuzz/` compiles this file too, so it must import
//! nothing from this crate.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

/// The most bytes in a reply.
pub const LONGEST_LINE: usize = 1 << 20;
const MAX_STEPS: usize = 1000;
const MAX_ACTIONS: usize = 1000;

/// Parses the reply to the request `op`. An error completes the sentence "the game's program …".
pub fn parse<T: DeserializeOwned>(op: &str, line: &[u8]) -> Result<T, String> {
    if line.len() > LONGEST_LINE {
        return Err(format!("answered {op} with a line of over {LONGEST_LINE} bytes"));
    }
    let text = mage_core::decode_text(line);
    let text = text.trim();
    let malformed = |error: serde_json::Error| {
        let start: String = text.chars().take(120).collect();
        format!("answered {op} with {start:?}, which is not the protocol's reply: {error}")
    };
    let reply: Value = serde_json::from_str(text).map_err(malformed)?;
    if let Some(cause) = reply["error"].as_str() {
        return Err(format!("failed at {op}: {cause}"));
    }
    serde_json::from_value(reply).map_err(malformed)
}

/// The reply to `hello`.
#[derive(Deserialize)]
pub struct Hello {
    pub protocol: u32,
    pub name: String,
    #[serde(default)]
    pub solo: bool,
    pub rules: Option<String>,
}

/// The reply to `reset` and to `step`.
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
    /// How this state, reached after `steps` actions, breaks the protocol, if it does.
    pub fn flaw(&self, steps: usize) -> Option<String> {
        let begins_another = |(at, one): (usize, &String)| {
            let clashes = |other: &String| other == one || is_open(one) && other.starts_with(one);
            self.legal.iter().enumerate().any(|(other_at, other)| other_at != at && clashes(other))
        };
        Some(match self.legal.len() {
            _ if self.done => return None,
            _ if steps >= MAX_STEPS => format!("let an episode go on past {MAX_STEPS} steps"),
            0 => "gave no legal action, though the episode is not done".into(),
            count if count > MAX_ACTIONS => format!("gave over {MAX_ACTIONS} legal actions"),
            _ if self.legal.iter().any(|action| action.contains('\n')) => {
                "gave an action with a line break in it".into()
            }
            _ if self.legal.iter().enumerate().any(begins_another) => {
                "gave an action twice, or an open action that is a prefix of another".into()
            }
            _ => return None,
        })
    }
}

/// Whether the action is open, like `search[`: the agent completes it with free text.
pub fn is_open(action: &str) -> bool {
    action.ends_with('[')
}
