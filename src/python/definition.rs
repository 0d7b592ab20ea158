//! A token's definition, from and to the forms that Python holds it in.

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyString};

use super::TokenMapError;
use crate::token::{Flags, Token, check_length};

const DEFAULT: Flags = Flags { lstrip: false, rstrip: false, single_word: false, normalized: false, special: true };

fn named_flags(flags: &mut Flags) -> [(&'static str, &mut bool); 5] {
    let Flags { lstrip, rstrip, single_word, normalized, special } = flags;
    [
        ("lstrip", lstrip),
        ("rstrip", rstrip),
        ("single_word", single_word),
        ("normalized", normalized),
        ("special", special),
    ]
}

/// Reads a `str`, an instance of `token_type`, a dict of its arguments, or a `tokenizers.AddedToken`.
pub fn read(entry: &Bound<PyAny>, token_type: &Bound<PyAny>) -> PyResult<Token> {
    let py = entry.py();
    if let Ok(arguments) = entry.cast::<PyDict>() {
        return read_arguments(arguments);
    }
    if entry.is_instance_of::<PyString>() {
        let mut token = Token { content: read_content(entry)?, id: None, flags: DEFAULT };
        if !entry.is_exact_instance_of::<PyString>() && entry.is_instance(token_type)? {
            token.id = read_id(&entry.getattr(intern!(py, "id"))?)?;
            token.flags = read_flag_attributes(&entry.getattr(intern!(py, "flags"))?)?;
        }
        return Ok(token);
    }
    let Some(content) = entry.getattr_opt(intern!(py, "content"))? else {
        let name = entry.get_type().name()?;
        return Err(PyTypeError::new_err(format!("a token must be a str, Token, AddedToken or dict, not {name}")));
    };
    Ok(Token { content: read_content(&content)?, id: None, flags: read_flag_attributes(entry)? })
}

/// Raises what a splitter would raise for this dict, so that a loader can say where it came from.
#[pyfunction]
pub fn check_definition(arguments: &Bound<PyDict>) -> PyResult<()> {
    read_arguments(arguments).map(drop)
}

/// The arguments that make `token`, without those that are the default.
pub fn arguments<'py>(py: Python<'py>, token: &Token) -> PyResult<Bound<'py, PyDict>> {
    let arguments = PyDict::new(py);
    arguments.set_item(intern!(py, "content"), &*token.content)?;
    if let Some(id) = token.id {
        arguments.set_item(intern!(py, "id"), id)?;
    }
    let (mut flags, mut defaults) = (token.flags, DEFAULT);
    for ((name, flag), (_, default)) in named_flags(&mut flags).into_iter().zip(named_flags(&mut defaults)) {
        if flag != default {
            arguments.set_item(PyString::intern(py, name), *flag)?;
        }
    }
    Ok(arguments)
}

fn read_arguments(arguments: &Bound<PyDict>) -> PyResult<Token> {
    let (mut content, mut id, mut flags) = (None, None, DEFAULT);
    for (key, value) in arguments {
        match key.extract().unwrap_or("") {
            "content" => content = Some(read_content(&value)?),
            "id" => id = read_id(&value)?,
            "__type" => {}
            name => match named_flags(&mut flags).into_iter().find(|&(known, _)| known == name) {
                Some((_, flag)) => *flag = read_flag(name, &value)?,
                None => return Err(TokenMapError::new_err(format!("a token has no argument {}", key.repr()?))),
            },
        }
    }
    let content = content.ok_or_else(|| TokenMapError::new_err("a token needs a \"content\""))?;
    Ok(Token { content, id, flags })
}

fn read_flag_attributes(holder: &Bound<PyAny>) -> PyResult<Flags> {
    let mut flags = DEFAULT;
    for (name, flag) in named_flags(&mut flags) {
        *flag = read_flag(name, &holder.getattr(name)?)?;
    }
    Ok(flags)
}

fn read_flag(name: &str, value: &Bound<PyAny>) -> PyResult<bool> {
    value.extract().map_err(|_| wrong(name, "true or false", value))
}

fn read_content(value: &Bound<PyAny>) -> PyResult<Box<str>> {
    let string = value.cast::<PyString>().map_err(|_| wrong("content", "a string", value))?;
    let content = string.to_str().map_err(|_| wrong("content", "free of lone surrogates", value))?;
    check_length(content)?;
    Ok(content.into())
}

fn read_id(value: &Bound<PyAny>) -> PyResult<Option<i64>> {
    let id = value.extract::<Option<i64>>().ok();
    id.filter(|id| id.is_none_or(|id| id >= 0) && !value.is_instance_of::<PyBool>())
        .ok_or_else(|| wrong("id", "a whole number from 0 to 2^63 - 1", value))
}

fn wrong(name: &str, expected: &str, value: &Bound<PyAny>) -> PyErr {
    let shown = value.repr().map_or_else(|_| value.get_type().to_string(), |repr| repr.to_string());
    TokenMapError::new_err(format!("a token's {name} must be {expected}, not {shown:.60}"))
}
