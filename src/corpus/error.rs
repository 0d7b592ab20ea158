//! Why a file could not be processed.

pub type Result<T, E = CorpusError> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum CorpusError {
    /// A fault in the input, with its line if it has one.
    Input {
        line: Option<u64>,
        cause: String,
    },
    Output(std::io::Error),
    Cancelled,
}

impl CorpusError {
    pub fn at(line: u64, cause: impl ToString) -> Self {
        Self::Input { line: Some(line), cause: cause.to_string() }
    }
}

impl From<std::io::Error> for CorpusError {
    fn from(error: std::io::Error) -> Self {
        Self::Output(error)
    }
}

impl From<crate::error::Error> for CorpusError {
    fn from(error: crate::error::Error) -> Self {
        Self::Input { line: None, cause: error.to_string() }
    }
}
