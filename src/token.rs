//! A token's definition, and the limits on a map of them.

use ahash::AHashMap;

use crate::error::{Error, Result};

pub const MAX_TOKEN_BYTES: usize = 1024;
pub const MAX_TOKENS: usize = 2_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub content: Box<str>,
    pub id: Option<i64>,
    pub flags: Flags,
}

impl Token {
    /// Whether this steers a model, as opposed to being ordinary text such as whitespace or an added word.
    ///
    /// `special` alone is a poor guide: many maps leave it off their chat markers.
    pub fn is_marker(&self) -> bool {
        const BRACKETS: [char; 8] = ['<', '>', '[', ']', '|', '｜', '◁', '▷'];
        self.flags.special || (self.content.contains(BRACKETS) && self.content.chars().count() >= 3)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    pub lstrip: bool,
    pub rstrip: bool,
    pub single_word: bool,
    pub normalized: bool,
    pub special: bool,
}

/// Puts tokens in their public order: by id, then as defined. Empty ones go, and of equal ones the last wins.
pub fn arrange(mut tokens: Vec<Token>) -> Vec<Token> {
    let mut places = AHashMap::with_capacity(tokens.len());
    let first_places: Vec<usize> =
        tokens.iter().enumerate().map(|(place, token)| *places.entry(&*token.content).or_insert(place)).collect();
    for (place, first) in first_places.into_iter().enumerate().filter(|(place, first)| place != first) {
        tokens.swap(first, place);
        tokens[place].content = "".into();
    }
    tokens.retain(|token| !token.content.is_empty());
    tokens.sort_by_key(|token| (token.id.is_none(), token.id));
    tokens
}

pub fn check_count(tokens: usize) -> Result<()> {
    if tokens > MAX_TOKENS {
        return Err(Error::TokenMap("the map is past the limit of 2,000,000 tokens".into()));
    }
    Ok(())
}

pub fn check_length(content: &str) -> Result<()> {
    if content.len() > MAX_TOKEN_BYTES {
        let start: String = content.chars().take(20).collect();
        let bytes = content.len();
        return Err(Error::TokenMap(format!("the token {start:?}… has {bytes} bytes, past the limit of 1 KiB")));
    }
    Ok(())
}
