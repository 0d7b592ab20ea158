//! What one thread keeps from block to block.

use super::{Job, Report, Task};
use crate::guard::{Edit, Rewriter};
use crate::split::SpanList;
use crate::text::Text;

pub struct Worker<'a> {
    pub job: &'a Job<'a>,
    pub scrubber: Rewriter<'a, u8>,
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
            scrubber: Rewriter::new(job.occurrences, Edit::Scrub(Text::Bytes(replacement))),
            spans: SpanList::new(),
            report: Report::new(job.splitter),
            out: Vec::new(),
        }
    }
}
