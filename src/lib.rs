//! The core of toksplit. Each module uses only those above it in this list; `docs/design.md` gives the reasons.

pub mod error;
pub mod stop;
pub mod text;
pub mod token;
pub mod vector;

pub mod json;
pub mod narrow;

pub mod search;
pub mod vocabulary;

pub mod split;

pub mod guard;
pub mod parallel;

pub mod arrow;
pub mod corpus;

#[cfg(feature = "python")]
mod python;
