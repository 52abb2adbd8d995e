//! The story on the front page.

mod memory;
mod opening;
mod page;
mod parts;
mod poker;
mod population;
mod progress;
mod prose;
mod reward;
mod verdict;

pub use page::Story;
