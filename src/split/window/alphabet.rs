//! What each character means to the patterns of a normalizer. It is learnt when the character is first met.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use ahash::{AHashMap, AHashSet};
use bytemuck::{Pod, Zeroable};
use once_cell::race::OnceBox;
use unicode_normalization_alignments::UnicodeNormalization;

use crate::search::Pattern;
use crate::split::nfc::is_stable;
use crate::split::reach::Fate;
use crate::split::step::Step;
use crate::token::Token;

// The ties by which a token can depend on both of two neighbours. The left one offers some, and the right one takes
// some.
/// A pattern holds both.
pub const INSIDE: u8 = 1;
const STRIPPED_LEFT: u8 = 2;
const STRIPPED_RIGHT: u8 = 4;
const WORD_LEFT: u8 = 8;
const WORD_RIGHT: u8 = 16;

/// See [`Fate`].
pub const TAME: u8 = 1;
/// Tame, and not elastic.
pub const SOLID: u8 = 2;
/// It cannot become the anchor of a pattern: the first character that is no blank.
pub const QUIET: u8 = 4;
/// Solid, and no token holds any part of it, as it is written or as it is normalized.
pub const WALL: u8 = 8;

const PAGE: usize = 256;
/// 1 for each character that is known to be quiet.
pub type QuietTable = [AtomicU8; 1 << 16];
/// The index of a [`QuietTable`] that stands for all higher ones, and is never set.
pub const NEVER_QUIET: u16 = u16::MAX;

/// The same for UTF-8, so that it need not be decoded. See [`utf8_slot`] for the word. A third byte picks its bit.
pub type QuietUtf8Table = [AtomicU64; 1 << 12];

/// What is known of a character. Never all zeros.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Traits {
    image: u32,
    kind: u8,
    /// The ties that it takes from the character before it.
    pub takes: u8,
    /// The ties that it offers to the next.
    pub offers: u8,
    is_known: u8,
}

impl Traits {
    const WILD: Self = Self { image: u32::MAX, kind: 0, takes: !0, offers: !0, is_known: 1 };

    /// Whether it is of this kind.
    #[inline(always)]
    pub fn is(self, kind: u8) -> bool {
        self.kind & kind != 0
    }

    /// Its [`Fate::image`], if it is tame and that is one character.
    #[inline(always)]
    pub fn image(self) -> Option<char> {
        char::from_u32(self.image)
    }

    /// The same, if it is solid too.
    #[inline(always)]
    pub fn simple(self) -> Option<char> {
        self.image().filter(|_| self.is(SOLID))
    }
}

/// The traits of all characters. Threads that race to learn one store the same value, so there is no lock.
pub struct Alphabet {
    /// The ties that each character of a pattern takes and offers.
    ties: AHashMap<char, [u8; 2]>,
    /// Every tie that some pattern has.
    used: u8,
    anchors: AHashSet<char>,
    /// The characters of all tokens and patterns, and their parts.
    held: AHashSet<char>,
    blanks: String,
    /// By code.
    pub ascii: [Traits; 128],
    pages: Vec<OnceBox<[AtomicU64; PAGE]>>,
    /// For the search, which needs it dense.
    pub quiet: Box<QuietTable>,
    /// Likewise.
    pub quiet_utf8: Box<QuietUtf8Table>,
}

impl Alphabet {
    /// Learns ASCII.
    pub fn new(steps: &[Step], patterns: &[Pattern], tokens: &[Token]) -> Self {
        let mut alphabet = Self {
            ties: AHashMap::new(),
            used: 0,
            anchors: AHashSet::new(),
            held: tokens.iter().flat_map(|token| token.content.chars()).collect(),
            blanks: Fate::of(" ", steps).map(|fate| fate.possible).unwrap_or_default(),
            ascii: [Traits::WILD; 128],
            pages: (0..=char::MAX as usize / PAGE).map(|_| OnceBox::new()).collect(),
            quiet: (0..1 << 16).map(|_| AtomicU8::new(0)).collect::<Box<_>>().try_into().expect("as many"),
            quiet_utf8: Box::new([const { AtomicU64::new(0) }; _]),
        };
        for Pattern { text, token } in patterns {
            let flags = tokens[*token as usize].flags;
            let first = bit(flags.lstrip, STRIPPED_LEFT) | bit(flags.single_word, WORD_LEFT);
            let last = bit(flags.rstrip, STRIPPED_RIGHT) | bit(flags.single_word, WORD_RIGHT);
            alphabet.used |= first | last;
            for (at, c) in text.char_indices() {
                let [takes, offers] = alphabet.ties.entry(c).or_default();
                *takes |= if at == 0 { first } else { INSIDE };
                *offers |= if at + c.len_utf8() == text.len() { last } else { INSIDE };
            }
            alphabet.anchors.extend(alphabet.anchored(text).chars().next());
        }
        alphabet.held.extend(alphabet.ties.keys().copied().nfkd().map(|(part, _)| part));
        alphabet.ascii = std::array::from_fn(|code| alphabet.learn(steps, char::from(code as u8)));
        alphabet
    }

    /// A pattern from its anchor on. Blanks are too common to search for, and Llama 2 puts one before every pattern.
    pub fn anchored<'a>(&self, pattern: &'a str) -> &'a str {
        &pattern[pattern.find(|c: char| !c.is_whitespace() && !self.blanks.contains(c)).unwrap_or(0)..]
    }

    /// The traits of `c` under `steps`, which are those that this was made with.
    #[inline(always)]
    pub fn traits(&self, steps: &[Step], c: char) -> Traits {
        self.ascii.get(c as usize).copied().unwrap_or_else(|| self.recall(steps, c))
    }

    /// The traits of a text with this fate.
    pub fn judge(&self, fate: &Fate) -> Traits {
        let is_quiet = (fate.is_tame || !fate.may_compose) && !fate.possible.contains(|c| self.anchors.contains(&c));
        let mut traits = Traits { kind: bit(is_quiet, QUIET), ..Traits::WILD };
        if fate.is_tame {
            let count = if fate.is_elastic { usize::MAX } else { 1 };
            traits.kind |= TAME | bit(!fate.is_elastic, SOLID);
            traits.takes = fate.possible.chars().take(count).fold(0, |all, c| all | self.ties_of(c)[0]);
            traits.offers = fate.possible.chars().rev().take(count).fold(0, |all, c| all | self.ties_of(c)[1]);
            traits.image = fate.image.parse::<char>().map_or(traits.image, u32::from);
        }
        traits
    }

    fn ties_of(&self, c: char) -> [u8; 2] {
        let [takes, offers] = self.ties.get(&c).copied().unwrap_or_default();
        let (space, word) =
            (bit(c.is_whitespace(), STRIPPED_LEFT | STRIPPED_RIGHT), regex_syntax::is_word_character(c));
        [takes | self.used & (space | bit(word, WORD_RIGHT)), offers | self.used & (space | bit(word, WORD_LEFT))]
    }

    fn recall(&self, steps: &[Step], c: char) -> Traits {
        let page = self.pages[c as usize / PAGE].get_or_init(|| Box::new([const { AtomicU64::new(0) }; PAGE]));
        let slot = &page[c as usize % PAGE];
        if slot.load(Relaxed) == 0 {
            slot.store(bytemuck::cast(self.learn(steps, c)), Relaxed);
        }
        bytemuck::cast(slot.load(Relaxed))
    }

    #[cold]
    fn learn(&self, steps: &[Step], c: char) -> Traits {
        let Some(fate) = Fate::of(c.encode_utf8(&mut [0; 4]), steps) else { return Traits::WILD };
        let mut traits = self.judge(&fate);
        let is_held = fate.image.nfkd().map(|(part, _)| part).chain([c]).any(|part| self.held.contains(&part));
        traits.kind |= bit(traits.is(SOLID) && !is_held && is_stable(c) && !c.is_whitespace(), WALL);
        if traits.is(QUIET) && u32::from(c) < NEVER_QUIET.into() {
            self.quiet[c as usize].store(1, Relaxed);
            match *c.encode_utf8(&mut [0; 4]).as_bytes() {
                [first, second] => self.quiet_utf8[utf8_slot(first, second)].store(u64::MAX, Relaxed),
                [first, second, third] => {
                    _ = self.quiet_utf8[utf8_slot(first, second)].fetch_or(1 << (third % 64), Relaxed)
                }
                _ => {}
            }
        }
        traits
    }
}

/// The top two bits of each byte of a longer character only say whether it is the first.
#[inline(always)]
pub fn utf8_slot(first: u8, second: u8) -> usize {
    usize::from(first % 64) * 64 + usize::from(second % 64)
}

fn bit(is_set: bool, bit: u8) -> u8 {
    if is_set { bit } else { 0 }
}
