//! What the bridge needs of whatever runs a game.

/// A program that answers each request with a reply: a child process, or a game inside Python.
pub trait Program: Send {
    /// Sends `request`, a JSON object whose `op` is `op`, and waits for the JSON of the reply. An error
    /// completes the sentence "the game's program …", and ends the conversation.
    fn exchange(&mut self, op: &str, request: String) -> Result<Vec<u8>, String>;
}
