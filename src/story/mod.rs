//! The story on the front page.

mod memory;
mod page;
mod parts;
mod population;
mod prose;
mod reward;

pub use page::Story;
