//! Many texts in one call. They go in runs: each is searched without the GIL, and then its objects are made.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyList, PyMemoryView, PyString};

use super::input::Input;
use super::output::parts;
use super::splitter::Splitter;
use super::{detach_if_long, thread_count};
use crate::split::{Span, SpanList, for_each_part};
use crate::text::Text;
use crate::vector::{CACHE_LINE, prefetch};
use crate::{parallel, with_units};

/// The units that one thread searches between two looks for Ctrl-C. Getting the GIL back more often would cost time.
const RUN_UNITS: usize = 1 << 22;
/// What a row costs apart from its text, in units.
const ROW_UNITS: usize = 128;

pub struct Batch<'a, 'py> {
    py: Python<'py>,
    splitter: &'a Splitter,
    sources: Vec<Bound<'py, PyAny>>,
}

impl<'a, 'py> Batch<'a, 'py> {
    pub fn new(splitter: &'a Splitter, texts: &Bound<'py, PyAny>) -> PyResult<Self> {
        if texts.is_instance_of::<PyString>()
            || texts.is_instance_of::<PyBytes>()
            || texts.is_instance_of::<PyByteArray>()
            || texts.is_instance_of::<PyMemoryView>()
        {
            return Err(PyTypeError::new_err("texts must be a list of texts. For one text, call split(text)"));
        }
        if texts.is_instance(texts.py().get_type::<pyo3::types::PyMapping>().as_any())? {
            return Err(PyTypeError::new_err(
                "texts must be a list of texts, not a mapping. With datasets.map, pass input_columns=\"text\"",
            ));
        }
        // pyarrow's items would pass for bytes.
        let texts = &match texts.getattr_opt(pyo3::intern!(texts.py(), "to_pylist"))? {
            Some(to_list) => to_list.call0()?,
            None => texts.clone(),
        };
        Ok(Self { py: texts.py(), splitter, sources: texts.try_iter()?.collect::<PyResult<_>>()? })
    }

    pub fn lists(&self, threads: Option<isize>) -> PyResult<Bound<'py, PyList>> {
        let lists = PyList::empty(self.py);
        self.for_each_row(threads, |list, _, _| lists.append(list))?;
        Ok(lists)
    }

    pub fn columns(&self, threads: Option<isize>) -> PyResult<Bound<'py, PyDict>> {
        let tokens = self.splitter.core.tokens();
        let [parts, is_token, ids] = [(); 3].map(|()| PyList::empty(self.py));
        let mut row = Vec::new();
        self.for_each_row(threads, |list, spans, units| {
            row.clear();
            for_each_part(spans, 0..units, |part| {
                row.push(part.token);
                PyResult::Ok(())
            })?;
            let id = |token: &Option<u32>| token.and_then(|token| tokens[token as usize].id).unwrap_or(-1);
            parts.append(list)?;
            is_token.append(PyList::new(self.py, row.iter().map(Option::is_some))?)?;
            ids.append(PyList::new(self.py, row.iter().map(id))?)
        })?;
        pyo3::types::IntoPyDict::into_py_dict([("parts", parts), ("is_token", is_token), ("ids", ids)], self.py)
    }

    /// Calls `visit` with each text's parts, its spans and its length.
    fn for_each_row(
        &self,
        threads: Option<isize>,
        mut visit: impl FnMut(Bound<'py, PyList>, &[Span], usize) -> PyResult<()>,
    ) -> PyResult<()> {
        let mut inputs = Vec::with_capacity(self.sources.len());
        for (row, source) in self.sources.iter().enumerate() {
            let named = |error: PyErr| PyTypeError::new_err(format!("texts[{row}]: {}", error.value(self.py)));
            inputs.push(Input::new(source).map_err(named)?);
        }
        let texts: Vec<Text> = inputs.iter().map(Input::text).collect();
        let threads = thread_count(threads, texts.iter().map(|text| text.units()).sum())?;

        let (mut start, mut filled) = (0, 0);
        for (row, text) in texts.iter().enumerate() {
            filled += text.units() + ROW_UNITS;
            if filled >= RUN_UNITS.saturating_mul(threads) || row + 1 == texts.len() {
                self.split_run(&self.sources[start..=row], &texts[start..=row], threads, &mut visit)?;
                self.py.check_signals()?;
                (start, filled) = (row + 1, 0);
            }
        }
        Ok(())
    }

    fn split_run(
        &self,
        sources: &[Bound<'py, PyAny>],
        texts: &[Text],
        threads: usize,
        visit: &mut impl FnMut(Bound<'py, PyList>, &[Span], usize) -> PyResult<()>,
    ) -> PyResult<()> {
        let (core, map) = (&self.splitter.core, self.splitter.map());
        let shares = parallel::share_rows(texts.len(), |row| texts[row].units(), threads);
        let search = |rows: &std::ops::Range<usize>| {
            let (mut spans, mut ends) = (SpanList::new(), Vec::with_capacity(rows.len()));
            for row in rows.clone() {
                fetch_ahead(texts, row);
                with_units!(texts[row], units => core.split(units, &mut spans))?;
                ends.push(spans.len());
            }
            Ok((spans, ends))
        };
        let units = texts.iter().map(|text| text.units()).sum();
        let found = detach_if_long(self.py, units, || parallel::map(&shares, threads, search))?;

        for (rows, (spans, ends)) in shares.into_iter().zip(found) {
            let mut start = 0;
            for (row, end) in rows.zip(ends) {
                fetch_ahead(texts, row);
                let (text, spans) = (texts[row], &spans[start..end]);
                visit(parts(map, &sources[row], text, spans, 0..text.units())?, spans, text.units())?;
                start = end;
            }
        }
        Ok(())
    }
}

/// Asks for the start of a later text. Short ones lie scattered in memory, so the processor cannot foresee them.
#[inline(always)]
fn fetch_ahead(texts: &[Text], row: usize) {
    const ROWS: usize = 4;
    const LINES: usize = 8;
    if let Some(&text) = texts.get(row + ROWS) {
        let start: *const u8 = with_units!(text, units => units.as_ptr().cast());
        (0..LINES).for_each(|line| prefetch(start.wrapping_add(line * CACHE_LINE)));
    }
}
