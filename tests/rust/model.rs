//! The splitting rules, written to be plainly right and with no thought of speed.

use std::collections::HashMap;

use toksplit::split::{Release, Span};

use super::case::Case;

/// The indices and the contents of the tokens that start with each character.
type Contents = HashMap<char, Vec<(usize, Vec<char>)>>;

/// The spans of a case, in code points.
pub fn spans(case: &Case) -> Vec<Span> {
    let text: Vec<char> = case.text.chars().collect();
    let (mut spans, mut start, mut contents) = (Vec::new(), 0, Contents::new());
    for (index, token) in case.tokens.iter().enumerate() {
        let content: Vec<char> = token.content.chars().collect();
        contents.entry(content[0]).or_default().push((index, content));
    }
    for span in pass(case, &contents, false, &text, 0) {
        spans.extend(pass(case, &contents, true, &text[start..span.start], start));
        spans.push(span);
        start = span.end;
    }
    spans.extend(pass(case, &contents, true, &text[start..], start));
    spans
}

fn pass(case: &Case, contents: &Contents, normalized: bool, piece: &[char], offset: usize) -> Vec<Span> {
    let is_word = |at: usize| piece.get(at).is_some_and(|&c| regex_syntax::is_word_character(c));
    let (mut spans, mut at) = (Vec::<Span>::new(), 0);
    while at < piece.len() {
        let matches = (contents.get(&piece[at]).into_iter().flatten())
            .filter(|(i, content)| case.tokens[*i].flags.normalized == normalized && piece[at..].starts_with(content));
        let Some(&(index, ref content)) = matches.max_by_key(|(_, content)| content.len()) else {
            at += 1;
            continue;
        };
        let (flags, mut start, mut end) = (case.tokens[index].flags, at, at + content.len());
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
