//! The guards: finding every occurrence of some tokens, and rewriting a text around them.

mod between;
mod joints;
mod occurrences;
mod rewrite;

pub use between::{Between, Delimiter, Edges};
pub use occurrences::{Occurrences, Targets};
pub use rewrite::{Edit, Rewriter};
