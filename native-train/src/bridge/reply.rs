//! Parses and checks the replies of a game's program. `fuzz/` compiles this file too, so it must import
//! nothing from this crate.

use mage_core::Bounds;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

/// The most bytes in a reply.
pub const LONGEST_LINE: usize = 1 << 20;
const MAX_STEPS: usize = 1000;
const MAX_ACTIONS: usize = 1000;
/// The largest reward, either way. Training squares sums of rewards in float32, which ends at 3e38.
const MAX_REWARD: f64 = 1e15;
/// The keys that protocol 2 added to replies. A program of protocol 1 may use them for its own ends.
const KEYS_OF_PROTOCOL_2: [&str; 6] =
    ["unit", "opponents", "bounds", "playable", "opponent_turn", "opponent_text"];

/// Parses the reply to the request `op`, in this `protocol` unless the reply states its own. An error
/// completes the sentence "the game's program …".
pub fn parse<T: DeserializeOwned>(op: &str, line: &[u8], protocol: u32) -> Result<T, String> {
    if line.len() > LONGEST_LINE {
        return Err(format!("answered {op} with a line of over {LONGEST_LINE} bytes"));
    }
    // Nearly every reply is clean, and reading it straight into its type saves a game microseconds a step.
    let is_plain = |text: &&str| protocol > 1 && !text.contains("\"error\"");
    if let Some(Ok(reply)) = str::from_utf8(line).ok().filter(is_plain).map(serde_json::from_str) {
        return Ok(reply);
    }
    let text = mage_core::decode_text(line);
    let text = text.trim();
    let malformed = |error: serde_json::Error| {
        let start: String = text.chars().take(120).collect();
        format!("answered {op} with {start:?}, which is not the protocol's reply: {error}")
    };
    let mut reply: Value = serde_json::from_str(text).map_err(malformed)?;
    if let Some(cause) = reply["error"].as_str() {
        return Err(format!("failed at {op}: {cause}"));
    }
    let stated = reply["protocol"].as_u64().filter(|_| op == "hello");
    if let (1, Some(keys)) = (stated.unwrap_or(protocol.into()), reply.as_object_mut()) {
        keys.retain(|key, _| !KEYS_OF_PROTOCOL_2.contains(&key.as_str()));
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
    pub unit: Option<String>,
    #[serde(default)]
    pub opponents: Vec<OpponentEntry>,
    /// Whether the program answers the request `bounds`.
    #[serde(default)]
    pub bounds: bool,
    /// Whether a person can take the opponent's seat.
    #[serde(default)]
    pub playable: bool,
}

/// An opponent that a program names.
#[derive(Deserialize)]
pub struct OpponentEntry {
    pub name: String,
    #[serde(default)]
    pub about: String,
    #[serde(default)]
    pub held_out: bool,
}

/// The reply to `bounds`.
#[derive(Deserialize)]
pub struct BoundsReply {
    floor: Option<f64>,
    ceiling: Option<f64>,
}

impl BoundsReply {
    /// The bounds, if the program knows them, or else how the reply breaks the protocol.
    pub fn checked(self) -> Result<Option<Bounds>, String> {
        match (self.floor, self.ceiling) {
            (None, None) => Ok(None),
            // The two may be equal but for rounding, as against a single opponent.
            (Some(floor), Some(ceiling)) if floor <= ceiling + 1e-9 * (1.0 + ceiling.abs()) => {
                Ok(Some(Bounds { floor, ceiling }))
            }
            (Some(floor), Some(ceiling)) => {
                Err(format!("gave a floor of {floor}, which is above its ceiling of {ceiling}"))
            }
            _ => Err("gave only one of the floor and the ceiling; give both or neither".into()),
        }
    }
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
    #[serde(default)]
    pub opponent_turn: bool,
    #[serde(default)]
    pub opponent_text: String,
}

impl State {
    /// How this state, reached after `steps` actions, breaks the protocol, if it does.
    pub fn flaw(&self, steps: usize, has_person: bool) -> Option<String> {
        Some(match self.legal.len() {
            _ if self.reward.abs() > MAX_REWARD => {
                format!("gave a reward of {:e}; scale it to within ±{MAX_REWARD:e}", self.reward)
            }
            _ if self.done => return None,
            _ if self.opponent_turn && !has_person => {
                "asked for the opponent's move, though no person has that seat".into()
            }
            _ if steps >= MAX_STEPS => format!("let an episode go on past {MAX_STEPS} steps"),
            0 => "gave no legal action, though the episode is not done".into(),
            count if count > MAX_ACTIONS => format!("gave over {MAX_ACTIONS} legal actions"),
            _ if self.legal.iter().any(|action| action.contains('\n')) => {
                "gave an action with a line break in it".into()
            }
            _ => format!(
                "gave an action twice, or an open action that is a prefix of another: {:?}",
                self.ambiguous_action()?
            ),
        })
    }

    fn ambiguous_action(&self) -> Option<&str> {
        // In sorted order, whatever begins with an action comes straight after it.
        let mut sorted: Vec<&str> = self.legal.iter().map(String::as_str).collect();
        sorted.sort_unstable();
        let clashes = |one: &str, next: &str| one == next || is_open(one) && next.starts_with(one);
        sorted.windows(2).find(|pair| clashes(pair[0], pair[1])).map(|pair| pair[0])
    }
}

/// Whether the action is open, like `search[`: the agent completes it with free text.
pub fn is_open(action: &str) -> bool {
    action.ends_with('[')
}
