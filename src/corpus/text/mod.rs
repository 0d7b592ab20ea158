//! A file that is one text.

mod cuts;
mod segmenter;

pub use cuts::Cuts;
pub use segmenter::{Segment, Segmenter, write_segments};

use super::io::{Block, LineCounter};
use super::worker::Worker;
use super::{Result, Task};

/// Scans or scrubs a block that [`Cuts`] ended.
pub fn process(worker: &mut Worker, block: &Block) -> Result<()> {
    let text = block.utf8()?.as_bytes();
    if let Task::Scrub { .. } = worker.job.task {
        worker.job.occurrences.find(text, &mut worker.spans)?;
        return Ok(worker.scrubber.rewrite(text, &worker.spans, &mut worker.out)?);
    }

    let Worker { job, spans, report, .. } = worker;
    job.occurrences.find(text, spans)?;
    let (Some(first), Some(last)) = (spans.first(), spans.last()) else { return Ok(()) };
    let mut lines = LineCounter::new(block);
    let first_line = lines.line_at(first.start);
    let mut next_line = 0;
    for span in spans.iter() {
        if span.start >= next_line {
            report.affected += 1;
            next_line = memchr::memchr(b'\n', &text[span.start..]).map_or(text.len(), |at| span.start + at + 1);
        }
        report.add(text, span, block.offset + span.start as u64, || lines.line_at(span.start));
    }
    report.line_ranges.push((first_line, lines.line_at(last.start)));
    Ok(())
}
