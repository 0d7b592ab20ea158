//! Text as a slice of code units, read in place: UTF-8, or a Python `str` at its own width.

use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice};

use crate::stop::{append, reserved};

/// Stands in for a lone surrogate or an invalid byte. It is neither whitespace nor a word character.
pub const INVALID: char = char::MAX;

/// A code unit. `u8` is a byte of UTF-8; each of the others is a whole code point.
pub trait Unit: Pod + Eq + Send + Sync {
    /// Tells the four kinds apart, so that tables can be kept for each.
    const KIND: usize;
    /// Whether a character may take several units.
    const IS_UTF8: bool = Self::KIND == 0;

    /// The byte, or the code point.
    fn code(self) -> u32;
    /// Keeps the bits of `code` that fit.
    fn truncate(code: u32) -> Self;
}

/// A code point below 256, as CPython stores it. Unlike `u8`, it is never part of a longer character.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Latin1(pub u8);

macro_rules! impl_unit {
    ($($unit:ty: $kind:literal, $integer:ty;)*) => {$(
        impl Unit for $unit {
            const KIND: usize = $kind;

            #[inline(always)]
            fn code(self) -> u32 {
                bytemuck::cast::<Self, $integer>(self).into()
            }

            #[inline(always)]
            fn truncate(code: u32) -> Self {
                bytemuck::cast(code as $integer)
            }
        }
    )*};
}

impl_unit! { u8: 0, u8; Latin1: 1, u8; u16: 2, u16; u32: 3, u32; }

/// A text whose kind is known only at run time.
#[derive(Clone, Copy)]
pub enum Text<'a> {
    /// UTF-8, or any bytes.
    Bytes(&'a [u8]),
    /// A `str` that is also UTF-8, and so shares its tables with bytes.
    Ascii(&'a [u8]),
    /// A `str` with no code point past U+00FF.
    Latin1(&'a [Latin1]),
    /// A `str` with none past U+FFFF.
    Ucs2(&'a [u16]),
    /// Any other `str`.
    Ucs4(&'a [u32]),
}

/// Evaluates `$body` with `$units` bound to the units of a [`Text`].
#[macro_export]
macro_rules! with_units {
    ($text:expr, $units:ident => $body:expr) => {
        match $text {
            $crate::text::Text::Bytes($units) | $crate::text::Text::Ascii($units) => $body,
            $crate::text::Text::Latin1($units) => $body,
            $crate::text::Text::Ucs2($units) => $body,
            $crate::text::Text::Ucs4($units) => $body,
        }
    };
}

impl<'a> Text<'a> {
    /// Appends the same codes, as units that are wide enough for them.
    #[inline]
    pub fn append_to<U: Unit>(self, out: &mut Vec<U>) {
        with_units!(self, units => match bytemuck::try_cast_slice(units) {
            Ok(same) if same.len() == units.len() => append(out, same),
            _ => {
                reserved(out.try_reserve(units.len()));
                out.extend(units.iter().map(|unit| U::truncate(unit.code())));
            }
        })
    }

    /// Orders the kinds: each can hold the codes of those before it.
    pub fn width(self) -> u8 {
        match self {
            Self::Bytes(_) | Self::Ascii(_) => 0,
            Self::Latin1(_) => 1,
            Self::Ucs2(_) => 2,
            Self::Ucs4(_) => 3,
        }
    }

    /// Its length in units.
    #[inline]
    pub fn units(self) -> usize {
        with_units!(self, units => units.len())
    }

    /// A range of its units.
    #[inline]
    pub fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::Bytes(units) => Self::Bytes(&units[range]),
            Self::Ascii(units) => Self::Ascii(&units[range]),
            Self::Latin1(units) => Self::Latin1(&units[range]),
            Self::Ucs2(units) => Self::Ucs2(&units[range]),
            Self::Ucs4(units) => Self::Ucs4(&units[range]),
        }
    }
}

/// Whether more text may follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// It may, so the end of this text is undecided.
    Open,
    /// The text is whole.
    Closed,
}

/// The values that units of kind `U` would hold for `text`, if they were wide enough.
pub fn codes<U: Unit>(text: &str) -> impl Iterator<Item = u32> {
    let (mut bytes, mut chars) = (text.bytes(), text.chars());
    std::iter::from_fn(move || if U::IS_UTF8 { bytes.next().map(u32::from) } else { chars.next().map(u32::from) })
}

/// `text` in units of kind `U`, or `None` if they are too narrow for it.
pub fn encode<U: Unit>(text: &str) -> Option<Vec<U>> {
    let units: Vec<U> = codes::<U>(text).map(U::truncate).collect();
    units.iter().map(|unit| unit.code()).eq(codes::<U>(text)).then_some(units)
}

/// The first character and its length in units.
#[inline]
pub fn first_char<U: Unit>(text: &[U]) -> Option<(char, usize)> {
    let code = text.first()?.code();
    if U::IS_UTF8 && code >= 0x80 {
        return Some(decode_sequence(cast_slice(text)));
    }
    Some((char::from_u32(code).unwrap_or(INVALID), 1))
}

/// Whether `first`, which is the first character of `text`, only stands in for a unit that is none.
#[inline]
pub fn is_invalid<U: Unit>(text: &[U], first: char) -> bool {
    first == INVALID
        && !codes::<U>(INVALID.encode_utf8(&mut [0; 4]))
            .zip(0..)
            .all(|(code, at)| text.get(at).map(|u| u.code()) == Some(code))
}

/// The last character and its length in units.
#[inline]
pub fn last_char<U: Unit>(text: &[U]) -> Option<(char, usize)> {
    let start = char_start(text, text.len().checked_sub(1)?);
    first_char(&text[start..]).filter(|&(_, len)| start + len == text.len()).or(Some((INVALID, 1)))
}

fn decode_sequence(bytes: &[u8]) -> (char, usize) {
    // Decoded from a copy, because a caller's buffer may change under us.
    let mut copy = [0; 4];
    let len = (bytes[0].leading_ones() as usize).min(bytes.len()).min(4);
    copy[..len].copy_from_slice(&bytes[..len]);
    str::from_utf8(&copy[..len]).ok().and_then(|text| text.chars().next()).map_or((INVALID, 1), |c| (c, len))
}

/// Each character with its position.
pub fn chars<U: Unit>(text: &[U]) -> impl Iterator<Item = (usize, char)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (c, len) = first_char(&text[next..])?;
        next += len;
        Some((next - len, c))
    })
}

/// Where the character that holds the unit at `at` starts.
#[inline]
pub fn char_start<U: Unit>(text: &[U], at: usize) -> usize {
    let continues = |i: usize| U::IS_UTF8 && text.get(i).is_some_and(|unit| unit.code() & 0xC0 == 0x80);
    (at.saturating_sub(3)..=at).rfind(|&i| !continues(i)).unwrap_or(at)
}

/// `text` without a last character that is cut off.
#[inline]
pub fn whole_chars<U: Unit>(text: &[U]) -> &[U] {
    if !U::IS_UTF8 || text.is_empty() {
        return text;
    }
    let start = char_start(text, text.len() - 1);
    let lead = text[start].code() as u8;
    let is_cut = (0xC2..=0xF4).contains(&lead) && start + lead.leading_ones() as usize > text.len();
    if is_cut { &text[..start] } else { text }
}

/// The end of the run of whitespace that starts at `at`.
#[inline(always)]
pub fn skip_whitespace<U: Unit>(text: &[U], mut at: usize) -> usize {
    while let Some(&unit) = text.get(at)
        && let len @ 1.. = whitespace_len(unit, || first_char(&text[at..]))
    {
        at += len;
    }
    at
}

/// The start of the run of whitespace that ends `range`, within that range.
#[inline(always)]
pub fn skip_whitespace_back<U: Unit>(text: &[U], Range { start, mut end }: Range<usize>) -> usize {
    while end > start
        && let len @ 1.. = whitespace_len(text[end - 1], || last_char(&text[start..end]))
    {
        end -= len;
    }
    end
}

/// The length of the character that holds `unit` if it is whitespace, or else 0.
#[inline(always)]
fn whitespace_len<U: Unit>(unit: U, decode: impl FnOnce() -> Option<(char, usize)>) -> usize {
    match unit.code() {
        ascii @ ..0x80 => usize::from(char::from(ascii as u8).is_whitespace()),
        _ => {
            std::hint::cold_path();
            decode().filter(|(c, _)| c.is_whitespace()).map_or(0, |(_, len)| len)
        }
    }
}

/// Whether there is a neighbour, and `single_word` takes it for part of a word.
#[inline]
pub fn is_word(neighbour: Option<(char, usize)>) -> bool {
    neighbour.is_some_and(|(c, _)| regex_syntax::is_word_character(c))
}

/// Turns rising byte offsets into UTF-8 into offsets in code points.
pub struct CharOffsets<'a> {
    text: &'a [u8],
    bytes: usize,
    chars: usize,
}

impl<'a> CharOffsets<'a> {
    /// Starts at the first byte.
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, bytes: 0, chars: 0 }
    }

    /// The code points before a byte that is not before the last one asked for.
    #[inline]
    pub fn at(&mut self, byte: usize) -> usize {
        self.chars += char_count(&self.text[self.bytes..byte]);
        self.bytes = byte;
        self.chars
    }
}

/// The code points in UTF-8.
#[inline]
pub fn char_count(text: &[u8]) -> usize {
    bytecount::num_chars(text)
}
