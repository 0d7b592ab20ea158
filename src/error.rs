//! What can go wrong. Each message is written for the user and names the cause.

use std::fmt;

/// The result of a call into the core.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug)]
pub enum Error {
    /// The tokens or the normalizer cannot make a splitter.
    TokenMap(String),
    /// A text or an argument cannot be used.
    Input(String),
    /// A scrub that was not forced would remove ordinary text. Each front end adds its own remedy.
    OrdinaryTokens(String),
    /// The result does not fit in memory.
    OutOfMemory,
    /// The user stopped the call.
    Interrupted,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TokenMap(message) | Self::Input(message) | Self::OrdinaryTokens(message) => message,
            Self::OutOfMemory => "the result does not fit in memory",
            Self::Interrupted => "interrupted",
        })
    }
}

impl std::error::Error for Error {}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::Input(format!("the Arrow column cannot be read: {error}"))
    }
}
