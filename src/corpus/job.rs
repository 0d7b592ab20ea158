//! One operation on many files, side by side.

use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::file::FileRun;
use super::formats::{Format, Named};
use super::io::{Drafts, Encoding, Input, Likeness, Output, Source, Target};
use super::operations::{Operation, Search};
use super::pipeline::{self, Cores, Flush, Stages, Supply, lock};
use super::sieve::Sieve;
use super::{Fault, Fields, Result, Tally, partitions};

/// How many finished files may wait behind a slow one. Each holds only its tally and a few hits.
const BACKLOG: usize = 256;
/// A file with more hits than this, in bytes, waits for its turn to write them.
const HELD_HITS: usize = 1 << 16;

/// A smaller input is done before a thread could be started for it.
const SMALL_BYTES: u64 = 1 << 20;

/// What to do to each file.
pub struct Job<'a> {
    /// What becomes of each text.
    pub operation: &'a dyn Operation,
    /// Which texts of a record are read.
    pub fields: &'a Fields,
    /// The format of every input, whatever its name says.
    pub format: Option<&'static Format>,
    /// Whether broken lines are passed over.
    pub skip_broken: bool,
    /// How many cores to use.
    pub threads: usize,
    /// How many files to have open. More than `threads` hides a store's latency.
    pub files_at_once: usize,
    /// How much of a stream a thread takes at a time. It changes no result.
    pub block_bytes: usize,
    /// Whether standard output is a terminal.
    pub is_terminal: bool,
    /// Whether the run has no other file, so that a field it lacks is found before its output appears.
    pub is_lone: bool,
    /// The caller's handle on the run.
    pub control: &'a Control,
}

/// One file to process.
pub struct Task {
    /// What stands for it in a tally.
    pub index: usize,
    /// As UTF-8, in which a lone surrogate is coded like any code point. Its ending may say the format.
    pub name: Vec<u8>,
    /// Where it is.
    pub source: Source,
    /// Where its output goes.
    pub target: Option<Target>,
}

/// Lets another thread watch a run, and stop it.
#[derive(Default)]
pub struct Control {
    /// The bytes of input that were read so far, as they are stored.
    pub progress: Arc<AtomicU64>,
    /// The outputs that have appeared, for the caller to take.
    pub finished: Mutex<Vec<Finished>>,
    /// The outputs that are being written.
    pub drafts: Drafts,
    is_cancelled: AtomicBool,
}

/// An output that has appeared under its name.
pub struct Finished {
    /// The index of its task.
    pub index: usize,
    /// What tells this output from any other of that name.
    pub stamp: String,
    /// As in [`Tally`].
    pub fields_met: u64,
}

/// What ended a run.
pub struct Failure {
    /// The index of the task, unless it was the list of hits that could not be written.
    pub index: Option<usize>,
    /// Why.
    pub fault: Fault,
}

impl Control {
    /// Makes the run stop at its next block, and removes the unfinished local outputs at once.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
        self.drafts.discard_all();
    }

    /// Fails once the run is cancelled.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled.load(Relaxed) { Err(Fault::Cancelled) } else { Ok(()) }
    }
}

/// What a file gives to the run.
#[derive(Default)]
struct Outcome {
    tally: Tally,
    hits: Vec<u8>,
}

impl Job<'_> {
    /// Processes the files. The tally and the lines for `hits` are in their order, however the work falls.
    pub fn run(&self, tasks: &[Task], mut hits: Option<&mut Output>) -> Result<Tally, Failure> {
        let run = Run {
            job: self,
            sieve: match self.operation.search() {
                Search::Occurrences(occurrences) => Sieve::new(occurrences),
                Search::Tokens(_) => None,
            },
            cores: Cores::new(self.threads),
            wants_hits: hits.is_some(),
            stdout_is_within_line: AtomicBool::new(false),
        };
        let shares_stdout = tasks.iter().any(|task| matches!(task.target, Some(Target::Stdout)));
        let lanes = Cores::new(if shares_stdout { 1 } else { self.files_at_once });
        let _own_lane = lanes.enter();

        let (mut total, mut next, failure) = (Tally::default(), 0, Mutex::new(None));
        // The first fault stops the other files at once, so it is the one to report.
        let fail = |index, fault| {
            lock(&failure).get_or_insert(Failure { index, fault });
            self.control.cancel();
            Fault::Cancelled
        };
        let stages = Stages {
            findings: &Outcome::default,
            read: &mut |_, place: &mut usize| {
                (*place, next) = (next, next + 1);
                Ok(if *place < tasks.len() { Supply::of(next == tasks.len()) } else { Supply::Exhausted })
            },
            work: &|outcome, &mut place, flush| {
                let task = &tasks[place];
                pipeline::contained(|| run.process(task, outcome, flush)).map_err(|fault| fail(Some(task.index), fault))
            },
            commit: &mut |outcome, _| {
                total.append(std::mem::take(&mut outcome.tally));
                let written = hits.as_mut().map_or(Ok(()), |hits| hits.write_all(&std::mem::take(&mut outcome.hits)));
                written.map_err(|error| fail(None, error.into()))
            },
        };
        let ended = pipeline::run(&lanes, BACKLOG, stages);
        ended.map(|()| total).map_err(|fault| lock(&failure).take().unwrap_or(Failure { index: None, fault }))
    }
}

/// What the files of one run share.
struct Run<'a> {
    job: &'a Job<'a>,
    sieve: Option<Sieve<'a>>,
    cores: Cores,
    wants_hits: bool,
    stdout_is_within_line: AtomicBool,
}

impl Run<'_> {
    fn process(&self, task: &Task, outcome: &mut Outcome, flush: Flush<Outcome>) -> Result<()> {
        let (job, _core) = (self.job, self.cores.enter());
        job.control.check()?;
        let input = Input::open(&task.source, job.control.progress.clone())?;
        let named = Named::of(&task.name);
        let format = job.format.map_or_else(|| named.input_format(), Ok)?;
        if named.encoding != Encoding::Plain && input.size().is_some_and(|size| size < Encoding::SHORTEST_ARCHIVE) {
            return Err(Fault::data("the archive is cut off").at(1));
        }
        let mut output = self.create(task.target.as_ref(), format, &input)?;

        let is_live = input.is_live();
        let mut write_hit = |line: &[u8]| {
            outcome.hits.extend_from_slice(line);
            if is_live || outcome.hits.len() >= HELD_HITS { self.cores.idle(|| flush(outcome)) } else { Ok(()) }
        };
        let mut file = FileRun {
            job,
            task,
            sieve: self.sieve.as_ref(),
            cores: &self.cores,
            write_hit: self.wants_hits.then_some(&mut write_hit),
            tally: Tally::default(),
        };
        partitions::examine(&mut file)?;
        (format.process)(&mut file, input, &mut output)?;
        if let Source::Object(object) = &task.source {
            object.check_unchanged().map_err(Fault::Read)?;
        }

        let mut tally = file.tally;
        if tally.records > 0 && tally.records == tally.records_without_field {
            return Err(job.fields.no_text(&tally.fields_seen));
        }
        if job.is_lone && tally.records > 0 && job.fields.is_named() {
            job.fields.check_met(tally.fields_met, &tally.fields_seen)?;
        }
        if matches!(task.target, Some(Target::Stdout)) {
            self.stdout_is_within_line.store(output.ends_within_line(), Relaxed);
        }
        if let Some(stamp) = output.finish()? {
            lock(&job.control.finished).push(Finished { index: task.index, stamp, fields_met: tally.fields_met });
        }
        tally.files = 1;
        outcome.tally = tally;
        Ok(())
    }

    fn create(&self, target: Option<&Target>, format: &Format, input: &Input) -> Result<Output<'_>> {
        let Some(target) = target else { return Ok(Output::nowhere()) };
        let (job, named) = (self.job, Named::of(target.name()));
        named.check_output(format, job.operation.product())?;
        let encoding = match target {
            Target::Stdout if job.is_terminal && job.operation.product().is_copy() => Encoding::Printable,
            // Parquet is compressed inside, whatever a name such as `a.parquet.gzip` suggests.
            _ if named.format.is_some_and(|named| named.is_packed) || (format.is_packed && named.format.is_none()) => {
                Encoding::Plain
            }
            _ => named.encoding,
        };
        let likeness = Likeness {
            permissions: input.permissions(),
            is_small: input.size().is_some_and(|size| size < SMALL_BYTES),
        };
        let threads = if likeness.is_small { 0 } else { 1 + self.cores.spare() };
        let mut output = Output::new(target.create(likeness, &job.control.drafts)?, encoding, threads)?;
        // Else the end of one file and the start of the next could make a token.
        if self.stdout_is_within_line.swap(false, Relaxed) {
            output.write_all(b"\n")?;
        }
        Ok(output)
    }
}
