//! The bridge: a game that another program runs. `docs/bridge.md` has the protocol.

mod child;
mod connection;
mod episode;
mod game;
mod opponents;
mod population;
mod program;
mod reply;
mod request;
mod tutor;

pub use connection::Connection;
pub use episode::Variant;
pub use game::BridgedGame;
pub use program::Program;
