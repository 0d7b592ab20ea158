//! The base of `toksplit.Splitter`: the calls that must not pay for a Python frame.

use once_cell::race::OnceBox;
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyType};

use super::batch::Batch;
use super::guards::{Host, Replacements, Searched, Strings};
use super::input::Input;
use super::output::parts;
use super::spans::Spans;
use super::stream::Stream;
use super::token_map::TokenMap;
use super::{detach_if_long, thread_count};
use crate::guard::{Between, Edges, Edit, Occurrences, Targets};
use crate::split::{self, SpanList};
use crate::text::Text;
use crate::{parallel, with_units};

#[pyclass(frozen, subclass, weakref, module = "toksplit._core")]
pub struct Splitter {
    #[pyo3(get, name = "_map")]
    map: Py<TokenMap>,
    pub core: split::Splitter,
    occurrences: OnceBox<Occurrences>,
    markers: OnceBox<Occurrences>,
}

// These doc comments are Python's docstrings, which `_core.pyi` repeats. Clippy takes their `>>>` for a quotation.
#[allow(clippy::doc_lazy_continuation)]
#[pymethods]
impl Splitter {
    #[new]
    fn new(map: Py<TokenMap>, unselected: Vec<usize>) -> Self {
        let core = map.get().whole.with_selection(|index| unselected.binary_search(&index).is_err());
        Self { map, core, occurrences: OnceBox::new(), markers: OnceBox::new() }
    }

    /// The vector instructions in use: "avx512", "avx2", "neon" or "portable".
    #[getter]
    fn simd(&self) -> &'static str {
        self.core.level().name()
    }

    /// The plain parts and the tokens of a text, in order. Whitespace that a token strips is left out.
    ///
    /// >>> Splitter(["<s>", "</s>"]).split("<s>Hi</s>")
    /// [Token('<s>'), 'Hi', Token('</s>')]
    fn split<'py>(&self, text: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let input = Input::new(text)?;
        let units = input.text();
        let mut spans = SpanList::new();
        detach_if_long(text.py(), units.units(), || with_units!(units, units => self.core.split(units, &mut spans)))?;
        parts(self.map(), text, units, &spans, 0..units.units())
    }

    /// `(start, end, token)` for each token of a text. A span includes the whitespace that its token strips.
    ///
    /// Offsets are in code points for a `str`, and else in bytes. `threads=None` means every core.
    ///
    /// >>> Splitter(["</s>"]).spans("Hi</s>")
    /// Spans([(2, 6, Token('</s>'))])
    #[pyo3(signature = (text, *, threads = Some(1)), text_signature = "($self, text, *, threads=1)")]
    fn spans(this: &Bound<Self>, text: &Bound<PyAny>, threads: Option<isize>) -> PyResult<Spans> {
        let (core, input) = (&this.get().core, Input::new(text)?);
        let text = input.text();
        let threads = thread_count(threads, text.units())?;
        let find = || with_units!(text, units => parallel::spans(core, units, threads));
        Ok(Spans::new(this, detach_if_long(this.py(), text.units(), find)?))
    }

    /// Whether a text holds an occurrence of a selected token: whether a forced `scrub` would change it.
    ///
    /// >>> Splitter(["</s>"]).contains("Hi</s>")
    /// True
    fn contains(&self, py: Python, text: &Bound<PyAny>) -> PyResult<bool> {
        let input = Input::new(text)?;
        let text = input.text();
        Ok(detach_if_long(py, text.units(), || with_units!(text, units => self.occurrences().any(units)))?)
    }

    /// A `collections.Counter` of the tokens of a text.
    ///
    /// >>> Splitter(["<s>"]).count("<s><s>Hi")
    /// Counter({Token('<s>'): 2})
    fn count<'py>(&self, py: Python<'py>, text: &Bound<PyAny>) -> PyResult<Bound<'py, PyDict>> {
        static COUNTER: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let input = Input::new(text)?;
        let text = input.text();
        let counts = detach_if_long(py, text.units(), || with_units!(text, units => self.core.count(units)))?;
        // `Counter.__init__` only adds its arguments, and takes longer than counting a short text.
        let class = COUNTER.import(py, "collections", "Counter")?;
        let counter = class.call_method1(intern!(py, "__new__"), (class,))?.cast_into::<PyDict>()?;
        for (token, count) in counts {
            counter.set_item(self.map().token(py, token)?, count)?;
        }
        Ok(counter)
    }

    /// A text without any occurrence of a selected token, whatever its flags.
    ///
    /// Tokens that are no markers may be ordinary text, so removing them takes `force=True`.
    ///
    /// >>> Splitter(["<s>"]).scrub("<s>Hi<<s>s>")
    /// 'Hi'
    #[pyo3(
        signature = (text, replacement = None, *, force = false),
        text_signature = "($self, text, replacement='', *, force=False)"
    )]
    fn scrub<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        replacement: Option<Bound<'py, PyAny>>,
        force: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.occurrences().check_removal(force)?;
        insert(self.occurrences(), text, replacement, "", scrubbing)
    }

    /// A text with `separator` after the first character of each selected marker, so that none is left.
    ///
    /// >>> Splitter(["<s>"]).escape("<s>Hi")
    /// '< s>Hi'
    #[pyo3(signature = (text, separator = None), text_signature = "($self, text, separator=' ')")]
    fn escape<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        separator: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        insert(self.markers(), text, separator, " ", escaping)
    }

    /// A text with its occurrences replaced, in one pass.
    ///
    /// `replacements` maps tokens to text, and other tokens stay. Or it is a function from a `Token` to text.
    ///
    /// >>> Splitter(["<s>", "</s>"]).replace("<s>Hi</s>", {"</s>": "<eos>"})
    /// '<s>Hi<eos>'
    fn replace<'py>(&self, text: &Bound<'py, PyAny>, replacements: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (input, mut found) = (Input::new(text)?, SpanList::new());
        let searched = Searched::new(text, input.text(), self.occurrences(), &mut found)?;
        if searched.is_clean() && Replacements::is_plainly_valid(self, replacements) {
            return searched.unchanged();
        }
        match Replacements::read(self, replacements, Host::of(input.text()))? {
            Some(mapping) => searched.rewritten(Edit::ByToken(&mapping.table()?)),
            None if replacements.is_callable() => searched.replaced_by(self, replacements),
            None => {
                let name = replacements.get_type().name()?;
                Err(PyTypeError::new_err(format!("replacements must be a mapping or a function, not {name}")))
            }
        }
    }

    /// `(start, end)` for each stretch from after `open` to the next `close`, or to the end of the text.
    ///
    /// Each is one string or several, and each string holds a selected token. With `inside`, the text starts within
    /// a stretch.
    ///
    /// >>> Splitter(["<s>", "</s>"]).between("<s>Hi</s>", "<s>", "</s>")
    /// [(3, 5)]
    #[pyo3(signature = (text, open, close, *, include_close = false, inside = false))]
    fn between(
        &self,
        text: &Bound<PyAny>,
        open: &Bound<PyAny>,
        close: &Bound<PyAny>,
        include_close: bool,
        inside: bool,
    ) -> PyResult<Vec<(usize, usize)>> {
        let (py, open, close) = (text.py(), Strings::read(open)?, Strings::read(close)?);
        let (openers, closers) = (open.delimiters(self)?, close.delimiters(self)?);
        let (input, edges) = (Input::new(text)?, Edges { include_close, inside });
        let (text, mut found, mut stretches) = (input.text(), SpanList::new(), Vec::new());
        detach_if_long(py, text.units(), || {
            with_units!(text, units => {
                self.occurrences().find(units, &mut found)?;
                if inside || !found.is_empty() {
                    let between = Between::new(&openers, &closers, edges);
                    between.find(units, &found, |stretch| stretches.push((stretch.start, stretch.end)));
                }
            });
            Ok(())
        })?;
        Ok(stretches)
    }

    /// What `split` returns, for each text.
    ///
    /// >>> Splitter(["<s>"]).split_batch(["<s>Hi", "Bye"])
    /// [[Token('<s>'), 'Hi'], ['Bye']]
    #[pyo3(signature = (texts, *, threads = Some(1)), text_signature = "($self, texts, *, threads=1)")]
    fn split_batch<'py>(&self, texts: &Bound<'py, PyAny>, threads: Option<isize>) -> PyResult<Bound<'py, PyList>> {
        Batch::new(self, texts)?.lists(threads)
    }

    /// `{"parts": …, "is_token": …, "ids": …}`, each with a list for each text. -1 stands for no id.
    ///
    /// >>> Splitter({"<s>": 1}).split_columns(["<s>Hi"])
    /// {'parts': [[Token('<s>'), 'Hi']], 'is_token': [[True, False]], 'ids': [[1, -1]]}
    #[pyo3(signature = (texts, *, threads = Some(1)), text_signature = "($self, texts, *, threads=1)")]
    fn split_columns<'py>(&self, texts: &Bound<'py, PyAny>, threads: Option<isize>) -> PyResult<Bound<'py, PyDict>> {
        Batch::new(self, texts)?.columns(threads)
    }

    /// A new stream, for a text that arrives in chunks.
    ///
    /// To a type checker it takes `str`, unless it is declared a `Stream[bytes]`.
    ///
    /// >>> stream = Splitter(["</s>"]).stream()
    /// >>> stream.feed("Hi</"), stream.feed("s><"), stream.finish()
    /// (['Hi'], [Token('</s>')], ['<'])
    fn stream(this: Py<Self>) -> Stream {
        Stream::new(this)
    }
}

impl Splitter {
    #[inline(always)]
    pub fn map(&self) -> &TokenMap {
        self.map.get()
    }

    /// The search for the selected tokens.
    #[inline]
    pub fn occurrences(&self) -> &Occurrences {
        self.occurrences.get_or_init(|| Box::new(Occurrences::new(&self.core, Targets::Selected)))
    }

    /// The search for the selected markers.
    #[inline]
    pub fn markers(&self) -> &Occurrences {
        self.markers.get_or_init(|| Box::new(Occurrences::new(&self.core, Targets::Markers)))
    }
}

/// Applies an edit that inserts one text: the caller's, or else `default`.
#[inline(always)]
fn insert<'py>(
    occurrences: &Occurrences,
    source: &Bound<'py, PyAny>,
    inserted: Option<Bound<'py, PyAny>>,
    default: &str,
    edit: fn(Text) -> Edit,
) -> PyResult<Bound<'py, PyAny>> {
    let (input, mut found) = (Input::new(source)?, SpanList::new());
    let host = Host::of(input.text());
    let inserted = inserted.map(|object| host.accept(object)).transpose()?;
    let edit =
        edit(inserted.as_ref().map_or(Ok(Text::Ascii(default.as_bytes())), |object| host.text(object))?).checked()?;
    Searched::new(source, input.text(), occurrences, &mut found)?.rewritten(edit)
}

fn scrubbing(replacement: Text) -> Edit {
    Edit::Scrub(replacement)
}

fn escaping(separator: Text) -> Edit {
    Edit::Escape(separator)
}
