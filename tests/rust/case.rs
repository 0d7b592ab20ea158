//! Token maps and texts made from a run of bytes, so that seeded tests and the fuzzer share them.

use toksplit::split::{Release, Splitter};
use toksplit::token::{Flags, Token, arrange};
use toksplit::vector::Level;

/// Small, so that tokens collide. `ļ` and `𐀼` have the low byte of `<`, and U+0338 composes with it under NFC.
const ALPHABETS: [&str; 6] = ["ab", "ab <>\n", "a <é\u{a0}_", "a <ļ>\u{3000}界", "ab <𐀼😀é", "e<> \u{338}\u{301}é≮"];

/// Choices, read from bytes. All are 0 once the bytes run out.
pub struct Choices<'a>(pub &'a [u8]);

impl Choices<'_> {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0.split_off_first().map_or(0, |&byte| usize::from(byte) % limit)
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 1
    }

    fn word(&mut self, alphabet: &[char], longest: usize) -> String {
        (0..=self.below(longest)).map(|_| alphabet[self.below(alphabet.len())]).collect()
    }
}

#[derive(Debug)]
pub struct Case {
    pub tokens: Vec<Token>,
    pub selected: Vec<bool>,
    pub text: String,
    pub release: Release,
}

impl Case {
    pub fn new(choices: &mut Choices) -> Self {
        let alphabet: Vec<char> = ALPHABETS[choices.below(ALPHABETS.len())].chars().collect();
        let release = if choices.one_in(2) { Release::V1 } else { Release::V0 };
        let odds = [1, 3, 8][choices.below(3)];
        let mut tokens: Vec<Token> = Vec::new();
        for _ in 0..=[2, 6, 24][choices.below(3)] {
            let mut content = match tokens.get(choices.below(2 * tokens.len() + 1)) {
                Some(token) if token.content.len() < 200 => token.content.to_string(),
                _ => String::new(),
            };
            content += &choices.word(&alphabet, 5).repeat(if choices.one_in(16) { 20 } else { 1 });
            let [lstrip, rstrip, single_word, normalized] = [(); 4].map(|()| choices.one_in(odds));
            let flags = Flags { lstrip, rstrip, single_word, normalized, special: true };
            tokens.push(Token { content: content.into(), id: None, flags });
        }
        let tokens = arrange(tokens);
        let selected = tokens.iter().map(|_| !choices.one_in(odds)).collect();

        let mut text = String::new();
        for _ in 0..choices.below(40) {
            let token = &tokens[choices.below(tokens.len())].content;
            match choices.below(64) {
                0..20 => text += token,
                20..30 => text.extend(token.chars().take(choices.below(token.len()))),
                30..56 => text += &choices.word(&alphabet, 4),
                // Padding moves the tokens across vector blocks, and now and then across chunks.
                56..62 => text += &".".repeat(choices.below(130)),
                62 => text += &choices.word(&alphabet, 3).repeat(choices.below(100)),
                _ => text += &choices.word(&alphabet, 2).repeat(choices.below(8) * 600),
            }
        }
        Self { tokens, selected, text, release }
    }

    pub fn splitter(&self, normalizer: Option<&str>, level: Level) -> Splitter {
        let whole = Splitter::new(self.tokens.clone(), normalizer, level).unwrap().with_release(self.release);
        whole.with_selection(|index| self.selected[index])
    }
}
