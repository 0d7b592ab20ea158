//! A token's definition, and the limits on a map of them.

use ahash::AHashMap;

use crate::error::{Error, Result};

/// The limit on one token's content.
pub const MAX_TOKEN_BYTES: usize = 1024;
/// The limit on a map.
pub const MAX_TOKENS: usize = 2_000_000;

/// One entry of a map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    /// The text that stands for it.
    pub content: Box<str>,
    /// The model's number for it, if the map gives one.
    pub id: Option<i64>,
    /// How it matches.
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

/// The flags of `tokenizers`. `docs/rules.md` says what each does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    /// It takes the whitespace before it.
    pub lstrip: bool,
    /// It takes the whitespace after it.
    pub rstrip: bool,
    /// It does not match beside a word character.
    pub single_word: bool,
    /// It is found in the second pass, in normalized text.
    pub normalized: bool,
    /// It is no ordinary text. This does not change how it matches.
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

/// Refuses a map past [`MAX_TOKENS`].
pub fn check_count(tokens: usize) -> Result<()> {
    if tokens > MAX_TOKENS {
        return Err(Error::TokenMap("the map is past the limit of 2,000,000 tokens".into()));
    }
    Ok(())
}

/// Refuses a token past [`MAX_TOKEN_BYTES`].
pub fn check_length(content: &str) -> Result<()> {
    if content.len() > MAX_TOKEN_BYTES {
        let start: String = content.chars().take(20).collect();
        let bytes = content.len();
        return Err(Error::TokenMap(format!("the token {start:?}… has {bytes} bytes, past the limit of 1 KiB")));
    }
    Ok(())
}
