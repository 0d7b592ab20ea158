//! What one thread keeps from block to block.

use super::{Job, Report, Task};
use crate::query::Scrubber;
use crate::split::SpanList;

pub struct Worker<'a> {
    pub job: &'a Job<'a>,
    pub scrubber: Scrubber<'a, u8>,
    pub spans: SpanList,
    pub report: Report,
    /// The output of the block at hand.
    pub out: Vec<u8>,
}

impl<'a> Worker<'a> {
    pub fn new(job: &'a Job) -> Self {
        let replacement: &[u8] = if let Task::Scrub { replacement } = job.task { replacement } else { &[] };
        Self {
            job,
            scrubber: Scrubber::new(job.splitter, job.occurrences, replacement),
            spans: SpanList::new(),
            report: Report::new(job.splitter),
            out: Vec::new(),
        }
    }
}
