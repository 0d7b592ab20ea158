//! What must hold for any input. Each takes a case or raw bytes, from a seeded generator or from the fuzzer.

use std::ops::ControlFlow;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, BinaryArray};
use toksplit::arrow::{self, TextColumn};
use toksplit::guard::{Edit, Occurrences, Rewriter, Targets};
use toksplit::json::{Scanner, write_string};
use toksplit::search::{Pattern, Searcher};
use toksplit::split::{Held, Span, SpanList, Splitter, Stream};
use toksplit::text::{End, Latin1, Text, Unit, encode};
use toksplit::vector::Level;

use super::case::{Case, Choices, NORMALIZERS};
use super::model::{self, shifted};

const NFC: &str = r#"{"type": "NFC"}"#;
/// The same as NFC, but with no shortcut, because of a regex that looks around. It never matches.
const SLOW_NFC: &str = r#"{"type": "Sequence", "normalizers": [
    {"type": "NFC"}, {"type": "Replace", "pattern": {"Regex": "(?!)"}, "content": ""}
]}"#;
/// The same as NFC on these texts, but with the general shortcut alone.
const WINDOWED_NFC: &str = r#"{"type": "Sequence", "normalizers": [{"type": "NFC"}, {"type": "Lowercase"}]}"#;

/// Runs `$find` on each form that can hold `$text`, and compares its spans, in code points, with `$expected`.
macro_rules! assert_at_every_width {
    ($text:expr, $expected:expr, $context:expr, |$units:ident| $find:expr) => {
        assert_at_every_width!(@each $text, $expected, $context, $units, $find, u8, Latin1, u16, u32)
    };
    (@each $text:expr, $expected:expr, $context:expr, $units:ident, $find:expr, $($unit:ty),*) => {$(
        if let Some($units) = encode::<$unit>($text) {
            let found = in_code_points::<$unit>($text, $find);
            assert_eq!(found, $expected, "{} {:?}", stringify!($unit), $context);
        }
    )*};
}

pub fn search_agrees_with_the_plain_automaton(case: Case, _: &mut Choices) {
    let contents = case.tokens.iter().map(|token| &*token.content);
    let automaton = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(contents.clone()).unwrap();
    let span = |m: aho_corasick::Match| Span { start: m.start(), end: m.end(), token: m.pattern().as_u32() };
    let expected = in_code_points::<u8>(&case.text, automaton.find_iter(&case.text).map(span).collect());
    for level in Level::available() {
        let patterns = (0..).zip(contents.clone()).map(|(token, text)| Pattern { text: text.into(), token });
        let searcher = Searcher::new(patterns.collect(), level);
        assert_at_every_width!(&case.text, expected, (level, &case), |units| search(&searcher, &units));
    }
}

pub fn splitting_follows_the_model(case: Case, choices: &mut Choices) {
    let (expected, shares) = (model::spans(&case), 2 + choices.below(30));
    for level in Level::available() {
        let splitter = case.splitter(None, level);
        assert_at_every_width!(&case.text, expected, (level, &case), |units| split(&splitter, &units));
        assert_at_every_width!(&case.text, expected, (shares, &case), |units| split_apart(&splitter, &units, shares));
    }
}

pub fn streams_follow_the_model(case: Case, choices: &mut Choices) {
    assert_streams(&case, &case.splitter(None, Level::available()[0]), &model::spans(&case), choices);
}

pub fn nfc_shortcuts_change_nothing(mut case: Case, choices: &mut Choices) {
    case.tokens.iter_mut().for_each(|token| token.flags.normalized |= choices.one_in(2));
    let [fast, windowed, slow] =
        [NFC, WINDOWED_NFC, SLOW_NFC].map(|normalizer| case.splitter(Some(normalizer), Level::available()[0]));
    let expected = in_code_points::<u8>(&case.text, split(&slow, case.text.as_bytes()));
    let shares = 1 + choices.below(30);
    for splitter in [&fast, &windowed, &slow] {
        assert_at_every_width!(&case.text, expected, (shares, &case), |units| split_apart(splitter, &units, shares));
        assert_streams(&case, splitter, &expected, choices);
    }
}

pub fn threads_change_nothing_under_a_normalizer(case: Case, choices: &mut Choices) {
    let splitter = case.splitter(Some(NORMALIZERS[choices.below(NORMALIZERS.len())]), Level::available()[0]);
    let (text, shares) = (case.text.as_bytes(), 2 + choices.below(200));
    assert_eq!(split_apart(&splitter, text, shares), split(&splitter, text), "{shares} {case:?}");
}

pub fn scrubbing_and_escaping_leave_no_token(case: Case, choices: &mut Choices) {
    let splitter = case.splitter(choices.normalizer(), Level::available()[0]);
    let clean = scrub(&splitter, &case.text);
    for (token, _) in case.tokens.iter().zip(&case.selected).filter(|&(_, &selected)| selected) {
        assert!(!clean.contains(&*token.content), "{clean:?} {case:?}");
    }
    assert_eq!(split(&splitter, clean.as_bytes()), [], "{clean:?} {case:?}");
    assert_eq!(scrub(&splitter, &clean), clean);

    // A piece of the text is the likeliest replacement to make a token with its neighbours.
    let replacement: String = case.text.chars().skip(choices.below(256)).take(1 + choices.below(3)).collect();
    match rewrite(&splitter, Edit::Scrub(Text::Bytes(replacement.as_bytes())), &case.text) {
        Ok(replaced) => assert_eq!(scrub(&splitter, &replaced), replaced, "{replacement:?} {case:?}"),
        Err(error) => assert!(error.to_string().contains("would leave the token"), "{error} {case:?}"),
    }

    match rewrite(&splitter, Edit::Escape(Text::Bytes(b"~")), &case.text) {
        Ok(escaped) => {
            assert_eq!(scrub(&splitter, &escaped), escaped, "{case:?}");
            assert_eq!(escaped.replace('~', ""), case.text);
        }
        Err(error) => assert!(error.to_string().contains("one character"), "{error} {case:?}"),
    }
}

pub fn rows_that_lie_end_to_end_stay_apart(case: Case, choices: &mut Choices) {
    let splitter = case.splitter(choices.normalizer(), Level::available()[0]);
    let (rows, text) = (case.pieces(choices), case.text.as_bytes());
    let ends: Vec<usize> = (1..=rows.len()).map(|count| rows[..count].concat().len()).collect();

    let array: ArrayRef = Arc::new(BinaryArray::from_iter_values(&rows));
    let column = TextColumn::new(array.data_type().clone(), [Ok(array)].into_iter()).unwrap().unwrap();
    let lists = arrow::spans(&splitter, &column, 1).unwrap().arrays.remove(0);
    assert_eq!(lists.len(), rows.len());
    for (row, spans) in rows.iter().zip(lists.as_list::<i32>().iter().flatten()) {
        let [starts, ends] = [0, 1].map(|field| spans.as_struct().column(field).as_primitive::<Int64Type>().values());
        let found = starts.iter().zip(ends).map(|(&start, &end)| (start as usize, end as usize));
        let expected = split(&splitter, row.as_bytes()).into_iter().map(|span| (span.start, span.end));
        assert!(found.eq(expected), "{rows:?} {case:?}");
    }

    let occurrences = Occurrences::new(&splitter, Targets::Selected);
    let expected: Vec<_> = rows.iter().map(|row| occurrences_in(&occurrences, row)).collect();
    let (mut found, mut any) = (Vec::new(), Vec::new());
    let visit = |_, spans: &[Span]| {
        found.push(spans.to_vec());
        Ok(())
    };
    occurrences.for_each_row(text, &ends, visit).unwrap();
    assert_eq!(found, expected, "{rows:?} {case:?}");
    occurrences.any_by_row(text, &ends, |has_any| any.push(has_any)).unwrap();
    assert!(any.into_iter().eq(expected.iter().map(|spans| !spans.is_empty())), "{rows:?} {case:?}");
}

pub fn json_agrees_with_serde(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    let mut scanner = Scanner::new(data, 0);
    let is_valid = scanner.skip_value().is_ok() && scanner.peek().is_none();
    // serde skips over lone surrogates and large numbers, but takes no NaN or Infinity and has no limit on depth here.
    if !text.contains(['N', 'I']) && text.matches(['[', '{']).count() < 500 {
        assert_eq!(is_valid, serde_json::from_str::<&serde_json::value::RawValue>(text).is_ok(), "{text:?}");
    }
    if let Ok(expected) = serde_json::from_str::<String>(text) {
        assert_eq!(Scanner::new(data, 0).string(&mut Vec::new()).unwrap(), expected.as_bytes());
    }
    let mut written = Vec::new();
    write_string(data, &mut written);
    assert_eq!(serde_json::from_slice::<String>(&written).unwrap(), text);
}

fn search<U: Unit>(searcher: &Searcher, text: &[U]) -> Vec<Span> {
    let mut spans = Vec::new();
    let _ = searcher.find(text, 0, &mut |matches| {
        spans.extend(matches.iter().map(|m| Span { start: m.start, end: m.end(), token: m.token }));
        ControlFlow::Continue(())
    });
    spans
}

pub fn split<U: Unit>(splitter: &Splitter, text: &[U]) -> Vec<Span> {
    let mut spans = SpanList::new();
    splitter.split(text, &mut spans).unwrap();
    spans.into_vec()
}

fn split_apart<U: Unit>(splitter: &Splitter, text: &[U], shares: usize) -> Vec<Span> {
    let ranges = splitter.independent_ranges(text, shares).into_iter();
    ranges
        .flat_map(|range| split(splitter, &text[range.clone()]).into_iter().map(move |s| shifted(s, range.start)))
        .collect()
}

fn assert_streams(case: &Case, splitter: &Splitter, expected: &[Span], choices: &mut Choices) {
    for step in [1 + case.text.len() / 500, 1 + choices.below(9), 1 + choices.below(200)] {
        let bytes = stream::<u8>(splitter, case.text.as_bytes().chunks(step).map(Text::Bytes));
        assert_eq!(in_code_points::<u8>(&case.text, bytes), expected, "{step} {case:?}");
        let units = encode::<u32>(&case.text).unwrap();
        assert_eq!(stream::<u32>(splitter, units.chunks(step).map(Text::Ucs4)), expected, "{step} {case:?}");
    }
}

fn stream<'a, H: Held>(splitter: &Splitter, chunks: impl Iterator<Item = Text<'a>>) -> Vec<Span> {
    let (mut stream, mut spans, mut position) = (Stream::<H>::default(), Vec::<Span>::new(), 0);
    for (chunk, end) in chunks.map(|chunk| (chunk, End::Open)).chain([(H::text(&[]), End::Closed)]) {
        let settled = stream.feed(splitter, chunk, end).unwrap();
        let offset = position - settled.start;
        if settled.stripped > settled.start {
            spans.last_mut().unwrap().end = offset + settled.stripped;
        }
        spans.extend(settled.spans.iter().map(|&span| shifted(span, offset)));
        position = offset + settled.end;
    }
    spans
}

pub fn scrub(splitter: &Splitter, text: &str) -> String {
    rewrite(splitter, Edit::Scrub(Text::Bytes(b"")), text).unwrap()
}

fn rewrite(splitter: &Splitter, edit: Edit, text: &str) -> toksplit::error::Result<String> {
    let (occurrences, mut found, mut out) =
        (Occurrences::new(splitter, Targets::Selected), SpanList::new(), Vec::new());
    occurrences.find(text.as_bytes(), &mut found)?;
    Rewriter::new(&occurrences, edit).rewrite(text.as_bytes(), &found, &mut out)?;
    Ok(String::from_utf8(out).unwrap())
}

pub fn occurrences_in(occurrences: &Occurrences, text: &str) -> Vec<Span> {
    let mut found = SpanList::new();
    occurrences.find(text.as_bytes(), &mut found).unwrap();
    found.into_vec()
}

fn in_code_points<U: Unit>(text: &str, spans: Vec<Span>) -> Vec<Span> {
    let starts: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
    let convert = |at: usize| if U::IS_UTF8 { starts.binary_search(&at).unwrap() } else { at };
    spans.into_iter().map(|span| Span { start: convert(span.start), end: convert(span.end), ..span }).collect()
}
