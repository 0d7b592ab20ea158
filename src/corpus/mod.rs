//! Whole files: every format times every operation, on all cores, in flat memory and in order.
//!
//! A format yields a record's texts to an `Examiner`, and writes what it is told. An operation sees one text with its
//! tokens, and answers what becomes of it. Neither knows the other.

mod examiner;
mod fault;
mod fields;
mod file;
pub mod formats;
mod hits;
pub mod io;
mod job;
pub mod operations;
mod partitions;
mod pipeline;
mod segment;
mod sieve;
mod tally;
pub mod terminal;

pub use fault::{Fault, Remedy, Result};
pub use fields::Fields;
pub use job::{Control, Failure, Finished, Job, Task};
pub use tally::Tally;
