//! What a format is given to process one file: the job, and a pipeline that tallies in order.

use super::examiner::Examiner;
use super::io::{Block, Encoder, Output};
use super::operations::Product;
use super::pipeline::{self, Cores, Stages, Supply};
use super::sieve::Sieve;
use super::{Job, Result, Tally, Task};

/// With one spare slot, a thread that finishes early goes on at once.
const BACKLOG: usize = 1;

type WriteHit<'a> = &'a mut (dyn FnMut(&[u8]) -> Result<()> + Send);

/// One file on its way.
pub struct FileRun<'a> {
    /// What is being done.
    pub job: &'a Job<'a>,
    /// The file.
    pub task: &'a Task,
    /// `None` if every text must be examined.
    pub sieve: Option<&'a Sieve<'a>>,
    /// The threads to draw helpers from.
    pub cores: &'a Cores,
    /// Takes each line for the list of hits, if one is wanted.
    pub write_hit: Option<WriteHit<'a>>,
    /// What the committed parts held.
    pub tally: Tally,
}

/// Commits what an examiner has found so far, once the earlier parts of the file are committed.
pub type Flush<'a, 'e> = pipeline::Flush<'a, Examiner<'e>>;

/// A block of a stream, and what it becomes.
#[derive(Default)]
pub struct Piece<T> {
    /// The input.
    pub block: Block,
    /// The output.
    pub out: Vec<u8>,
    /// What else the format keeps with it.
    pub own: T,
    encoder: Encoder,
}

impl<'a> FileRun<'a> {
    /// What is to be written.
    pub fn product(&self) -> Product {
        self.job.operation.product()
    }

    /// Takes the parts of a file through a pipeline. `write` gets each in order, with the texts that were displayed.
    pub fn parts<I: Default + Send>(
        &mut self,
        mut read: impl FnMut(&mut Examiner<'a>, &mut I) -> Result<Supply> + Send,
        work: impl Fn(&mut Examiner<'a>, &mut I, Flush<'_, 'a>) -> Result<()> + Sync,
        mut write: impl FnMut(&[u8], Option<&mut I>) -> Result<()> + Send,
    ) -> Result<()> {
        let Self { job, task, sieve, cores, ref mut write_hit, ref mut tally } = *self;
        let (wants_hits, tokens) = (write_hit.is_some(), job.operation.search().splitter().tokens());
        let stages = Stages {
            findings: &|| Examiner::new(job, sieve, task.index, wants_hits),
            read: &mut |examiner, part| job.control.check().and_then(|()| read(examiner, part)),
            work: &work,
            commit: &mut |Examiner { log, listing, .. }, part| {
                if let (Some(hits), Some(write_hit)) = (&mut log.hits, &mut *write_hit) {
                    hits.drain(&task.name, tally.records, tokens, write_hit)?;
                }
                tally.append(std::mem::take(&mut log.tally));
                write(listing, part).map(|()| listing.clear())
            },
        };
        pipeline::run(cores, BACKLOG, stages)
    }

    /// As [`Self::parts`], for a stream whose output is its blocks' outputs, one after another.
    ///
    /// `joint` says, in order, what must be written before each of those.
    pub fn blocks<T: Default + Send>(
        &mut self,
        output: &mut Output,
        mut read: impl FnMut(&mut Examiner<'a>, &mut Piece<T>) -> Result<()> + Send,
        work: impl Fn(&mut Examiner<'a>, &mut Piece<T>) -> Result<()> + Sync,
        mut joint: impl FnMut(&T) -> &'static [u8] + Send,
    ) -> Result<()> {
        let encoding = output.encoding();
        self.parts(
            |examiner, piece: &mut Piece<T>| {
                piece.out.clear();
                read(examiner, piece).map(|()| Supply::of(piece.block.is_last))
            },
            |examiner, piece, _| {
                work(examiner, piece)?;
                piece.out.append(&mut examiner.listing);
                piece.encoder.encode(encoding, &mut piece.out)
            },
            |_, piece| {
                let Some(piece) = piece else { return Ok(()) };
                std::io::Write::write_all(output, joint(&piece.own))?;
                output.write_encoded(&piece.out, &piece.encoder)
            },
        )
    }

    /// Examines texts that come before the records, such as a header.
    pub fn preamble<T: Send>(&mut self, work: impl Fn(&mut Examiner<'a>) -> Result<T> + Sync) -> Result<T> {
        let mut result = None;
        self.parts(
            |_, _| Ok(Supply::Last),
            |examiner, slot: &mut Option<T>, _| work(examiner).map(|value| *slot = Some(value)),
            |_, slot| {
                result = slot.and_then(Option::take);
                Ok(())
            },
        )?;
        Ok(result.expect("the one part was committed"))
    }
}
