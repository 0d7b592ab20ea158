//! Walks a document and checks its syntax. It does not check UTF-8.

use std::borrow::Cow;
use std::ops::Range;

use super::SyntaxError;
use super::stops::{Stops, next_stop};
use super::string::read_escape;

/// The deepest nesting that is read, which bounds the stack.
const MAX_DEPTH: usize = 512;

type Result<T, E = SyntaxError> = std::result::Result<T, E>;

/// The key of an object's member.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    /// As it is written, with its quotes.
    literal: &'a [u8],
    start: usize,
    /// Whether it holds an escape.
    pub is_escaped: bool,
}

impl<'a> Key<'a> {
    /// Its text.
    #[inline]
    pub fn text(&self) -> Cow<'a, [u8]> {
        if !self.is_escaped {
            return self.literal[1..self.literal.len() - 1].into();
        }
        let mut decoded = Vec::new();
        Scanner::new(self.literal, 0).string(&mut decoded).expect("it was read before");
        decoded.into()
    }

    /// Where it is written, with its quotes.
    #[inline]
    pub fn place(&self) -> Range<usize> {
        self.start..self.start + self.literal.len()
    }
}

/// A place in a document.
pub struct Scanner<'a> {
    bytes: &'a [u8],
    at: usize,
    depth: usize,
}

impl<'a> Scanner<'a> {
    /// Starts at byte `at`, outside any value.
    pub fn new(bytes: &'a [u8], at: usize) -> Self {
        Self { bytes, at, depth: 0 }
    }

    /// The next byte to read.
    pub fn at(&self) -> usize {
        self.at
    }

    /// Returns to the start of the string that was read last.
    pub fn go_back(&mut self, at: usize) {
        self.at = at;
    }

    /// Skips whitespace, and shows the byte after it.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.bytes.get(self.at) {
                Some(b' ' | b'\t' | b'\r' | b'\n') => self.at += 1,
                next => return next.copied(),
            }
        }
    }

    /// Takes `byte` if it comes next.
    #[inline(always)]
    pub fn take(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    /// An error at this place. At the end of the document, that is the cause.
    #[cold]
    pub fn error(&self, cause: &'static str) -> SyntaxError {
        SyntaxError { at: self.at, cause: if self.at < self.bytes.len() { cause } else { "it ends too early" } }
    }

    /// Reads an object. `visit` gets each key, and must read its value.
    #[inline]
    pub fn members<E: From<SyntaxError>>(
        &mut self,
        mut visit: impl FnMut(&mut Self, Key<'a>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.sequence(*b"{}", "expected ',' or '}'", |scanner| {
            let (place, is_escaped) = scanner.skip_string(|_| true)?;
            if !scanner.take(b':') {
                return Err(scanner.error("expected ':'").into());
            }
            visit(scanner, Key { literal: &scanner.bytes[place.clone()], start: place.start, is_escaped })
        })
    }

    /// Reads a string without decoding it. Returns its place, quotes included, and whether it has an escape for a
    /// character that the caller `minds`.
    #[inline(always)]
    pub fn skip_string(&mut self, minds: impl Fn(u32) -> bool) -> Result<(Range<usize>, bool)> {
        self.peek();
        let (start, mut is_minded) = (self.at, false);
        if minds('\n'.into()) || minds('"'.into()) {
            self.runs(Stops::Escapes, |_, code| is_minded |= minds(code))?;
        } else {
            self.runs(Stops::RareEscapes, |_, code| is_minded |= minds(code))?;
        }
        Ok((start..self.at, is_minded))
    }

    /// Fails unless only whitespace is left.
    pub fn finish(&mut self) -> Result<()> {
        if self.peek().is_some() { Err(self.error("more follows the record on its line")) } else { Ok(()) }
    }

    /// Reads an array. `visit` must read each element.
    #[inline]
    pub fn elements<E: From<SyntaxError>>(&mut self, visit: impl FnMut(&mut Self) -> Result<(), E>) -> Result<(), E> {
        self.sequence(*b"[]", "expected ',' or ']'", visit)
    }

    /// Reads a string's text: in place if it has no escapes, else in `decoded`. A lone surrogate takes three bytes.
    #[inline]
    pub fn string<'d>(&mut self, decoded: &'d mut Vec<u8>) -> Result<&'d [u8]>
    where
        'a: 'd,
    {
        decoded.clear();
        let last = self.runs(Stops::Escapes, |run, escape| {
            decoded.extend_from_slice(run);
            super::string::push_code_point(escape, decoded);
        })?;
        if decoded.is_empty() {
            return Ok(last);
        }
        decoded.extend_from_slice(last);
        Ok(decoded)
    }

    /// Reads any value, and keeps nothing of it.
    pub fn skip_value(&mut self) -> Result<()> {
        match self.peek() {
            Some(b'"') => self.skip_string(|_| false).map(drop),
            Some(b'{') => self.members(|scanner, _| scanner.skip_value()),
            Some(b'[') => self.elements(Self::skip_value),
            _ => self.skip_scalar(),
        }
    }

    #[inline(always)]
    fn sequence<E: From<SyntaxError>>(
        &mut self,
        [open, close]: [u8; 2],
        unclosed: &'static str,
        mut item: impl FnMut(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        if !self.take(open) {
            return Err(self.error("expected an object or an array").into());
        }
        if self.take(close) {
            return Ok(());
        }
        if self.depth == MAX_DEPTH {
            return Err(self.error("it nests past the limit of 512 levels").into());
        }
        self.depth += 1;
        item(self)?;
        while self.take(b',') {
            item(self)?;
        }
        self.depth -= 1;
        if self.take(close) { Ok(()) } else { Err(self.error(unclosed).into()) }
    }

    /// Reads a string. `visit` gets the code point of each escape that it stops at, with the text before it.
    /// Returns the rest.
    #[inline(always)]
    fn runs(&mut self, stops: Stops, mut visit: impl FnMut(&[u8], u32)) -> Result<&'a [u8]> {
        if !self.take(b'"') {
            return Err(self.error("expected a string in double quotes"));
        }
        loop {
            let start = self.at;
            // In a script that is written as escapes, one follows another.
            if self.bytes.get(start) != Some(&b'\\') {
                self.at = next_stop(self.bytes, start, stops);
            }
            let run = &self.bytes[start..self.at];
            match self.bytes.get(self.at) {
                Some(b'"') => {
                    self.at += 1;
                    return Ok(run);
                }
                Some(b'\\') => {
                    let (code, len) = read_escape(&self.bytes[self.at..]).ok_or_else(|| self.error("a bad escape"))?;
                    self.at += len;
                    visit(run, code);
                }
                _ => return Err(self.error("a string holds a line break or another control character")),
            }
        }
    }

    fn skip_scalar(&mut self) -> Result<()> {
        let rest = &self.bytes[self.at..];
        let words: [&[u8]; 6] = [b"null", b"true", b"false", b"NaN", b"Infinity", b"-Infinity"];
        let len = number_len(rest).or_else(|| words.iter().find(|word| rest.starts_with(word)).map(|word| word.len()));
        self.at += len.ok_or_else(|| self.error("expected a value"))?;
        Ok(())
    }
}

fn number_len(bytes: &[u8]) -> Option<usize> {
    let is = |at: usize, set: &[u8]| bytes.get(at).is_some_and(|byte| set.contains(byte));
    let digits_end = |at: usize| {
        let count = bytes[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(at + count)
    };
    let mut at = usize::from(is(0, b"-"));
    at = if is(at, b"0") { at + 1 } else { digits_end(at)? };
    if is(at, b".") {
        at = digits_end(at + 1)?;
    }
    if is(at, b"eE") {
        at = digits_end(at + 1 + usize::from(is(at + 1, b"+-")))?;
    }
    Some(at)
}
