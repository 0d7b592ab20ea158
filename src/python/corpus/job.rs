//! One operation with its options, to be run on many files.

use std::sync::PoisonError;
use std::sync::atomic::Ordering;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::{places, raise, to_json};
use crate::corpus::formats::{FORMATS, Format, Named};
use crate::corpus::io::{BLOCK_BYTES, Likeness, Output, Target};
use crate::corpus::operations::{DropRecords, Operation, Scan, Scrub, Show, Split};
use crate::corpus::{self, Control, Failure, Fields, Finished, Tally, Task};
use crate::guard::Edit;
use crate::python::splitter::Splitter;
use crate::text::Text;

/// The attributes of `toksplit.corpus._settings.Settings`.
#[derive(FromPyObject)]
struct Settings {
    splitter: Py<Splitter>,
    operation: String,
    fields: Vec<String>,
    replacement: String,
    force: bool,
    format: Option<String>,
    skip_broken: bool,
    is_terminal: bool,
    is_lone: bool,
    block_bytes: Option<usize>,
}

impl Settings {
    /// The operations by name. Each refuses a selection that would make it pointless or harmful.
    fn operation(&self) -> PyResult<Box<dyn Operation + '_>> {
        let splitter = self.splitter.get();
        let to_remove = || splitter.occurrences().check_removal(self.force).map(|()| splitter.occurrences());
        let nothing = |what| PyValueError::new_err(format!("no {what} is selected, so there is nothing to look for"));
        Ok(match &*self.operation {
            "scan" if splitter.occurrences().targets().len() == 0 => return Err(nothing("token")),
            "scan" => Box::new(Scan(splitter.occurrences())),
            "scrub" => Box::new(Scrub(to_remove()?, Edit::Scrub(Text::Bytes(self.replacement.as_bytes())))),
            "escape" if splitter.markers().targets().len() == 0 => return Err(nothing("marker")),
            "escape" => Box::new(Scrub(splitter.markers(), Edit::Escape(Text::Bytes(b" ")))),
            "drop" => Box::new(DropRecords(to_remove()?)),
            "split" => Box::new(Split(&splitter.core)),
            "show" => Box::new(Show { splitter: &splitter.core, color: true }),
            "show-plain" => Box::new(Show { splitter: &splitter.core, color: false }),
            other => return Err(PyValueError::new_err(format!("there is no operation {other:?}"))),
        })
    }
}

/// A run that one thread makes, and that another may watch and stop.
#[pyclass(frozen, module = "toksplit._core")]
pub struct Job {
    settings: Settings,
    fields: Fields,
    format: Option<&'static Format>,
    control: Control,
}

#[pymethods]
impl Job {
    #[new]
    fn new(settings: Settings) -> PyResult<Self> {
        let fields = Fields::new(settings.fields.clone(), settings.operation()?.default_field())?;
        let named = |name: &String| {
            let names = FORMATS.each_ref().map(|format| format.name).join(", ");
            let unknown = || PyValueError::new_err(format!("there is no format {name:?}. The formats are {names}"));
            FORMATS.iter().find(|format| format.name == name).ok_or_else(unknown)
        };
        let format = settings.format.as_ref().map(named).transpose()?;
        Ok(Self { settings, fields, format, control: Control::default() })
    }

    /// The bytes of input that were read so far, as they are stored.
    #[getter]
    fn progress(&self) -> u64 {
        self.control.progress.load(Ordering::Relaxed)
    }

    /// Makes the run stop at its next block, and removes its unfinished local outputs.
    fn cancel(&self) {
        self.control.cancel();
    }

    /// The outputs that have appeared since the last call: each one's index, stamp and fields met.
    fn take_finished(&self) -> Vec<(usize, String, u64)> {
        let finished = std::mem::take(&mut *self.control.finished.lock().unwrap_or_else(PoisonError::into_inner));
        finished.into_iter().map(|Finished { index, stamp, fields_met }| (index, stamp, fields_met)).collect()
    }

    /// Processes files, each given as its index, name, source and target. Returns their tally as JSON.
    #[pyo3(signature = (tasks, *, hits, threads, files_at_once))]
    fn run(
        &self,
        tasks: &Bound<PyAny>,
        hits: Option<Bound<PyAny>>,
        threads: usize,
        files_at_once: usize,
    ) -> PyResult<String> {
        let read = |task: PyResult<Bound<PyAny>>| {
            let (index, name, source, target): (_, Bound<PyString>, Bound<PyAny>, Option<Bound<PyAny>>) =
                task?.extract()?;
            let target = target.as_ref().map(places::target).transpose()?;
            Ok(Task { index, name: places::utf8(&name)?, source: places::source(&source)?, target })
        };
        let (py, tasks) = (tasks.py(), tasks.try_iter()?.map(read).collect::<PyResult<Vec<_>>>()?);
        let hits = hits.as_ref().map(places::target).transpose()?;
        let Settings { skip_broken, is_terminal, is_lone, .. } = self.settings;
        let (operation, Self { fields, format, control, .. }) = (&*self.settings.operation()?, self);
        let job = corpus::Job {
            operation,
            fields,
            format: *format,
            skip_broken,
            threads,
            files_at_once,
            block_bytes: self.settings.block_bytes.unwrap_or(BLOCK_BYTES),
            is_terminal,
            is_lone,
            control,
        };
        let tally = py.detach(|| run(&job, &tasks, hits.as_ref()));
        tally.map(|tally| to_json(&tally)).map_err(|Failure { index, fault }| raise(index, fault))
    }
}

fn run(job: &corpus::Job, tasks: &[Task], hits: Option<&Target>) -> Result<Tally, Failure> {
    let Some(target) = hits else { return job.run(tasks, None) };
    let failure = |fault| Failure { index: None, fault };
    let draft = target.create(Likeness::default(), &job.control.drafts).map_err(failure)?;
    let mut output = Output::new(draft, Named::of(target.name()).encoding, 1).map_err(failure)?;
    let tally = job.run(tasks, Some(&mut output))?;
    output.finish().map(|_| tally).map_err(failure)
}
