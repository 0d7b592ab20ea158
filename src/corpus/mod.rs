//! Whole files: scanned, scrubbed or split on all cores, in flat memory and in order.

mod error;
pub mod io;
mod pipeline;
mod records;
mod report;
mod segment;
pub mod terminal;
mod text;
mod worker;

use std::sync::atomic::{AtomicBool, Ordering};

use crate::guard::Occurrences;
use crate::split::Splitter;
pub use error::{CorpusError, Result};
use io::{Block, Output, Reader};
pub use records::Fields;
use records::{Nesting, Records};
pub use report::{Example, Report};
use text::{Cuts, Segmenter};
use worker::Worker;

pub enum Task {
    Scan,
    Scrub {
        replacement: Vec<u8>,
    },
    /// Writes the segments as JSON Lines.
    Split,
    /// Writes the texts for a terminal, with their tokens highlighted.
    Show {
        color: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    JsonLines,
    Json,
    /// Text, unless it looks like records: their escaped tokens would be missed.
    Unnamed,
}

pub struct Job<'a> {
    pub splitter: &'a Splitter,
    pub occurrences: &'a Occurrences,
    pub task: &'a Task,
    pub fields: &'a Fields,
    pub threads: usize,
    pub is_cancelled: &'a AtomicBool,
}

impl Job<'_> {
    pub fn run(&self, mut reader: Reader, format: Format, output: Output) -> Result<Report> {
        if format == Format::Unnamed && reader.peek(records::starts_with_record)? {
            let cause =
                "this starts with a JSON record, but its name does not say so. Pass --format jsonl, json or text";
            return Err(CorpusError::at(1, cause));
        }
        if matches!(format, Format::Text | Format::Unnamed) {
            return self.run_text(reader, output);
        }
        let mut nesting = reader.peek(|head, is_whole| Nesting::of(head, is_whole, format == Format::Json))?;
        let records = Records { fields: self.fields, is_lines: nesting.is_none() };
        let read = |block: &mut Block| match &mut nesting {
            Some(nesting) => nesting.read(&mut reader, block),
            None => reader.read(block, |bytes, seen| Some(seen + memchr::memrchr(b'\n', &bytes[seen..])? + 1)),
        };
        let report = self.pipeline(read, |worker, block| records.process(worker, block), output)?;
        report.check_fields(self.fields).map(|()| report)
    }

    fn run_text(&self, mut reader: Reader, output: Output) -> Result<Report> {
        let mut report = if let Task::Split | Task::Show { .. } = self.task {
            let mut segmenter = Segmenter::new(self.splitter);
            self.pipeline(|block| segmenter.read(&mut reader, self.task, block), text::write_segments, output)
        } else {
            let cuts = Cuts::new(self.splitter, self.occurrences, matches!(self.task, Task::Scrub { .. }));
            self.pipeline(|block| reader.read(block, |bytes, seen| cuts.last(bytes, seen)), text::process, output)
        }?;
        report.records = reader.lines();
        Ok(report)
    }

    fn pipeline(
        &self,
        mut read: impl FnMut(&mut Block) -> Result<()> + Send,
        process: impl Fn(&mut Worker, &Block) -> Result<()> + Sync,
        mut output: Output,
    ) -> Result<Report> {
        let encoding = output.encoding();
        let workers = pipeline::run(
            self.threads,
            || (Block::default(), Worker::new(self), encoding.encoder()),
            |(block, ..)| {
                if self.is_cancelled.load(Ordering::Relaxed) {
                    return Err(CorpusError::Cancelled);
                }
                read(block).map(|()| block.is_last)
            },
            |(block, worker, encoder)| {
                worker.out.clear();
                process(worker, block)?;
                Ok(encoder.encode(&mut worker.out)?)
            },
            (!matches!(self.task, Task::Scan)).then_some(|(_, worker, encoder): &(Block, Worker, io::Encoder)| {
                Ok(output.write(&worker.out, encoder)?)
            }),
        )?;
        let mut report = Report::merged(workers.into_iter().map(|(_, worker, _)| worker.report));
        report.ends_within_line = output.ends_within_line();
        output.finish()?;
        Ok(report)
    }
}
