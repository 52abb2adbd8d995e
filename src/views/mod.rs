//! The tabs, and the parts that they share.

mod arena;
mod chart;
mod controls;
mod custom_model;
mod design;
mod episode_track;
mod evaluate;
mod fetched;
mod full_model;
mod lab;
mod lesson;
mod no_agent;
mod notebook;
mod play;
mod results;
mod solo_play;
mod status;
mod train;
mod versus;
mod watch;

pub use chart::Chart;
pub use controls::Menu;
pub use custom_model::{CustomModelBanner, CustomModelForm};
pub use design::Design;
pub use evaluate::Evaluate;
pub use full_model::FullModelOffer;
pub use lab::Lab;
pub use lesson::Lesson;
pub use no_agent::NoAgent;
pub use play::Play;
pub use results::Results;
pub use solo_play::SoloPlay;
pub use status::{Badge, Messages};
pub use train::Train;
pub use versus::Versus;
pub use watch::Watch;
