//! The bridge: a game that another program runs. `docs/bridge.md` has the protocol.

mod child;
mod connection;
mod episode;
mod game;
mod reply;
mod tutor;

pub use connection::Connection;
pub use game::BridgedGame;
