//! Code that the fuzz targets share. A target goes on to use whatever its parser accepts, because
//! accepted input must be safe to use.

#[path = "../native-train/src/bridge/reply.rs"]
pub mod reply;
#[path = "../src/share/mod.rs"]
pub mod share;

use mage_core::{Game, Opponent, Replay, Rules, Seat, Seed, Uniform, play_out};

/// Reads `bytes` as a level file or an opponent file and, if the game accepts it, plays an episode.
pub fn play_file(game: &dyn Game, bytes: &[u8]) {
    let file = Opponent::File { name: "file".into(), text: mage_core::decode_text(bytes) };
    let rules = Rules { episodes: 1, protocol: game.default_protocol(), ..Rules::default() };
    match Replay::new(game, Some(file), rules, Seat::First, Seed(0)).start(game) {
        Ok(mut meta) => play_out(&mut meta, &mut Uniform(Seed(0).rng())).unwrap(),
        Err(error) => assert!(error.to_string().starts_with("file"), "{error}"),
    }
}
