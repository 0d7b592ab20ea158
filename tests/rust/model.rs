//! The splitting rules, written to be plainly right and with no thought of speed.

use toksplit::split::{Release, Span};

use super::case::Case;

/// The spans of a case, in code points.
pub fn spans(case: &Case) -> Vec<Span> {
    let text: Vec<char> = case.text.chars().collect();
    let (mut spans, mut start) = (Vec::new(), 0);
    for span in pass(case, false, &text, 0) {
        spans.extend(pass(case, true, &text[start..span.start], start));
        spans.push(span);
        start = span.end;
    }
    spans.extend(pass(case, true, &text[start..], start));
    spans
}

fn pass(case: &Case, normalized: bool, piece: &[char], offset: usize) -> Vec<Span> {
    let contents: Vec<Vec<char>> = case.tokens.iter().map(|token| token.content.chars().collect()).collect();
    let is_word = |at: usize| piece.get(at).is_some_and(|&c| regex_syntax::is_word_character(c));
    let (mut spans, mut at) = (Vec::<Span>::new(), 0);
    while at < piece.len() {
        let matches =
            |&i: &usize| case.tokens[i].flags.normalized == normalized && piece[at..].starts_with(&contents[i]);
        let Some(index) = (0..contents.len()).filter(matches).max_by_key(|&i| contents[i].len()) else {
            at += 1;
            continue;
        };
        let (flags, mut start, mut end) = (case.tokens[index].flags, at, at + contents[index].len());
        at = end;
        if !case.selected[index] {
            continue;
        }
        if flags.single_word && (is_word(start.wrapping_sub(1)) || is_word(end)) {
            at = if case.release == Release::V1 { start + 1 } else { end };
            continue;
        }
        if flags.lstrip {
            start -= piece[..start].iter().rev().take_while(|c| c.is_whitespace()).count();
            start = start.max(spans.last().map_or(0, |last| last.end));
            if start >= end {
                continue;
            }
        }
        if flags.rstrip {
            end += piece[end..].iter().take_while(|c| c.is_whitespace()).count();
        }
        if case.release == Release::V1 {
            at = end;
        }
        if let Some(last) = spans.last_mut() {
            last.end = last.end.min(start);
        }
        spans.push(Span { start, end, token: index as u32 });
    }
    spans.into_iter().map(|span| shifted(span, offset)).collect()
}

pub fn shifted(span: Span, offset: usize) -> Span {
    Span { start: span.start + offset, end: span.end + offset, ..span }
}
