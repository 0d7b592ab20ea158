//! The properties that the seeded tests check.

#[path = "../../tests/rust/case.rs"]
mod case;
#[path = "../../tests/rust/files.rs"]
mod files;
#[path = "../../tests/rust/model.rs"]
mod model;
#[path = "../../tests/rust/properties.rs"]
mod properties;

pub use case::{on_large_map, on_small_map};
pub use files::*;
pub use properties::*;
