//! Token maps and texts made from a run of bytes, so that seeded tests and the fuzzer share them.

use toksplit::split::{Release, Splitter};
use toksplit::token::{Flags, MAX_TOKEN_BYTES, Token, arrange};
use toksplit::vector::Level;

/// Small, so that tokens collide. `ļ` and `𐀼` have the low byte of `<`, and U+0338 composes with it under NFC.
const ALPHABETS: [&str; 6] = ["ab", "ab <>\n", "a <é\u{a0}_", "a <ļ>\u{3000}界", "ab <𐀼😀é", "e<> \u{338}\u{301}é≮"];

/// Enough letters for thousands of prefixes. The last two make a text wider than Latin-1.
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyz <>|_é界😀";

/// They compose, decompose, delete, insert and shorten. The last has a regex of unknown reach.
pub const NORMALIZERS: [&str; 6] = [
    r#"{"type": "NFC"}"#,
    r#"{"type": "NFKC"}"#,
    r#"{"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "strip_accents": true, "lowercase": true}"#,
    r#"{"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "_"}, {"type": "Replace", "pattern": {"String": " "}, "content": "_"}]}"#,
    r#"{"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}"#,
    r#"{"type": "Replace", "pattern": {"Regex": "b+a"}, "content": "a"}"#,
];

/// What must hold for any map and text. It may make further choices.
pub type Property = fn(Case, &mut Choices);

/// Checks a property on a map of up to 25 tokens.
pub fn on_small_map(data: &[u8], property: Property) {
    let mut choices = Choices(data);
    property(Case::small(&mut choices), &mut choices);
}

/// Checks a property on a map that is past the sizes at which the search changes its ways.
pub fn on_large_map(data: &[u8], property: Property) {
    let mut choices = Choices(data);
    property(Case::large(&mut choices), &mut choices);
}

/// Choices, read from bytes. All are 0 once the bytes run out.
pub struct Choices<'a>(pub &'a [u8]);

impl Choices<'_> {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0.split_off_first().map_or(0, |&byte| usize::from(byte) % limit)
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 1
    }

    /// Mostly none.
    pub fn normalizer(&mut self) -> Option<&'static str> {
        self.one_in(3).then(|| NORMALIZERS[self.below(NORMALIZERS.len())])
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
    fn small(choices: &mut Choices) -> Self {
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

    /// Over 256 prefixes, 8,192 leaves and 64 KiB of tokens in one pass, the longest token there can be, and a text of
    /// several chunks. Bytes would run out, so they only seed it.
    fn large(choices: &mut Choices) -> Self {
        let mut rng = fastrand::Rng::with_seed((0..8).fold(0, |seed, _| seed << 8 | choices.below(256) as u64));
        let letters: Vec<char> = LETTERS.chars().take(LETTERS.chars().count() - rng.usize(..3)).collect();
        let word = |rng: &mut fastrand::Rng, len| (0..len).map(|_| letters[rng.usize(..letters.len())]).collect();
        // With a start that all share, the gate and the filter rule out most places. Without, the automaton takes over.
        let (start, main_pass) = (["", "<"][rng.usize(..2)], rng.bool());
        let mut contents = vec![start.to_owned() + &"a".repeat(MAX_TOKEN_BYTES - start.len())];
        while contents.len() < 12_000 {
            let (earlier, len) = (&contents[rng.usize(..contents.len())], rng.usize(3..10));
            let (head, len) = match rng.u8(..200) {
                0 => (start, 200),
                1..20 => (&earlier[..earlier.floor_char_boundary(rng.usize(start.len()..900))], len),
                _ => (start, len),
            };
            let tail: String = word(&mut rng, len);
            contents.push(head.to_owned() + &tail);
        }
        let token = |content: String| {
            let [lstrip, rstrip, single_word, strays] = [(); 4].map(|()| rng.u8(..16) == 0);
            let flags = Flags { lstrip, rstrip, single_word, normalized: main_pass != strays, special: true };
            Token { content: content.into(), id: None, flags }
        };
        let longest = contents[0].clone();
        let tokens = arrange(contents.into_iter().map(token).collect());
        let selected = tokens.iter().map(|_| rng.u8(..16) > 0).collect();

        let mut text = String::new();
        while text.len() < 30_000 {
            let token = &tokens[rng.usize(..tokens.len())].content;
            match rng.u16(..1000) {
                0..400 => text += token,
                400..600 => text += &token[..token.floor_char_boundary(rng.usize(..token.len()))],
                600..990 => text += &word(&mut rng, 4),
                990..998 => text += &".".repeat(rng.usize(..300)),
                _ => text += &longest[..longest.len() - rng.usize(..2)],
            }
        }
        Self { tokens, selected, text, release: if rng.bool() { Release::V1 } else { Release::V0 } }
    }

    /// The text in eight pieces, cut anywhere.
    pub fn pieces(&self, choices: &mut Choices) -> Vec<&str> {
        let cut = |_| self.text.floor_char_boundary(self.text.len() * choices.below(256) / 255);
        let mut cuts: Vec<usize> = (0..7).map(cut).chain([0, self.text.len()]).collect();
        cuts.sort_unstable();
        cuts.windows(2).map(|pair| &self.text[pair[0]..pair[1]]).collect()
    }

    pub fn splitter(&self, normalizer: Option<&str>, level: Level) -> Splitter {
        let whole = Splitter::new(self.tokens.clone(), normalizer, level).unwrap().with_release(self.release);
        whole.with_selection(|index| self.selected[index])
    }
}
