//! How far each step of a normalizer looks beyond a character, and so what the whole can make of one in any company.

use serde_json::Value;
use tokenizers::{NormalizedString, NormalizerWrapper, Result};
use unicode_normalization_alignments::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use super::nfc::{is_stable, may_be_absorbed};
use super::step::{Edges, Step, contain};

/// What a step looks at to normalize one character.
pub enum Reach {
    /// That character alone.
    Char,
    /// The marks after it, which it sorts, and may compose with it.
    Marks { composes: bool },
    /// Its grapheme.
    Grapheme,
    /// Whether it is the first, before which this is put.
    Start(String),
    /// Whether it is whitespace at an edge of the piece.
    Edge,
    /// The run of members that it stands in, where some may give way to this content.
    Run(Members, String),
    /// Anything, as far as is known.
    Unknown,
}

/// The characters that a `Replace` can match.
pub enum Members {
    /// Those of this string.
    Of(String),
    /// Those that this step deletes.
    DeletedBy(Box<Step>),
}

impl Reach {
    /// The reach of a step that is no `Replace`.
    pub fn of(step: &NormalizerWrapper) -> Self {
        use NormalizerWrapper::*;
        match step {
            Lowercase(_) | StripAccents(_) | Nmt(_) | ByteLevel(_) => Self::Char,
            NFD(_) | NFKD(_) | BertNormalizer(_) => Self::Marks { composes: false },
            NFC(_) | NFKC(_) => Self::Marks { composes: true },
            Precompiled(_) => Self::Grapheme,
            // Prepending nothing spoils the offsets of the first character.
            Prepend(step) if !step.prepend.is_empty() => Self::Start(step.prepend.clone()),
            StripNormalizer(_) => Self::Edge,
            Prepend(_) | Replace(_) | Sequence(_) => Self::Unknown,
        }
    }

    /// The reach of a `Replace` of a string, or of a regex that is one class of characters, perhaps repeated.
    pub fn of_replace(definition: &Value) -> Option<Self> {
        let content = definition["content"].as_str()?.to_owned();
        if let Some(string) = definition["pattern"]["String"].as_str() {
            let is_single = string.chars().count().checked_sub(1)? == 0;
            return Some(if is_single { Self::Char } else { Self::Run(Members::Of(string.into()), content) });
        }
        let mut deletion = definition.clone();
        let regex = deletion.pointer_mut("/pattern/Regex")?;
        let regex = if regex.is_object() { regex.get_mut("pattern")? } else { regex };
        let whole = regex.as_str()?;
        if is_class(whole) {
            return Some(Self::Char);
        }
        let class = whole.strip_suffix('+').or_else(|| {
            let (class, least) = whole.strip_suffix(",}")?.rsplit_once('{')?;
            matches!(least.as_bytes(), [b'1'..=b'9']).then_some(class)
        });
        *regex = class.filter(|class| is_class(class))?.to_owned().into();
        deletion["content"] = "".into();
        Some(Self::Run(Members::DeletedBy(Box::new(Step::list(deletion).ok()?.pop()?)), content))
    }

    /// Whether the step can change a character for the sake of its neighbour, whatever that character is.
    pub fn binds(&self) -> bool {
        matches!(self, Self::Marks { .. } | Self::Grapheme)
    }

    /// Whether the step can make something of two characters that it makes of neither.
    pub fn composes(&self) -> bool {
        matches!(self, Self::Marks { composes: true } | Self::Grapheme)
    }
}

/// Whether `regex` is sure to match single characters, and to look at nothing else.
fn is_class(regex: &str) -> bool {
    match regex.chars().collect::<Vec<_>>()[..] {
        [c] => !r"\^$.|?*+()[]{}".contains(c),
        ['\\', c] => "sdwntr".contains(c),
        ['[', ref inner @ .., last, ']'] => !r"\^[]".contains(last) && !inner.iter().any(|c| "[]".contains(*c)),
        _ => false,
    }
}

/// What some steps make of a character.
///
/// It is *tame* if it leaves its neighbours alone and never vanishes within a piece. A step that binds can then spoil
/// only the character at each end of a run of tame ones. So those further in are normalized one by one, except that
/// *elastic* ones, such as spaces that collapse, depend on the elastic ones beside them.
pub struct Fate {
    /// What it becomes between tame characters that are not elastic.
    pub image: String,
    /// Every character that it can become, unless a step composes it with one that is not tame, and may compose.
    pub possible: String,
    /// See above.
    pub is_tame: bool,
    /// See above.
    pub is_elastic: bool,
    /// Whether a step may compose it with a neighbour. Most marks of Hindi, Thai or Arabic are only ever sorted.
    pub may_compose: bool,
}

impl Fate {
    /// Follows `text` through `steps`. `None` if one of them is broken.
    pub fn of(text: &str, steps: &[Step]) -> Option<Self> {
        contain(|| Self::follow(text, steps)).ok()
    }

    fn follow(text: &str, steps: &[Step]) -> Result<Self> {
        let mut fate =
            Self { image: text.into(), possible: text.into(), is_tame: true, is_elastic: false, may_compose: false };
        let mut may_be_stripped = false;
        for step in steps {
            let mut added = String::new();
            // A run that has shrunk no longer keeps its neighbours apart.
            fate.is_tame &= !(fate.is_elastic && step.reach.binds());
            match &step.reach {
                Reach::Char | Reach::Unknown => {}
                Reach::Marks { composes } => {
                    let mut parts = fate.possible.nfd().chain(fate.possible.nfkd());
                    fate.may_compose |= *composes && parts.any(|(c, _)| may_be_absorbed(c));
                    let starts = [fate.image.nfd().next(), fate.image.nfkd().next()];
                    fate.is_tame &= starts.into_iter().flatten().all(|(c, _)| is_stable(c));
                }
                Reach::Grapheme => {
                    fate.may_compose = true;
                    for c in fate.image.chars() {
                        fate.is_tame &= is_own_grapheme(c) && !within(step, c)?.is_empty();
                    }
                    if fate.image.contains(['\r', '\n']) {
                        added = within(step, "\r\n")?;
                        (fate.is_elastic, fate.is_tame) = (true, fate.is_tame && !added.is_empty());
                    }
                }
                Reach::Start(_) => fate.is_tame &= !may_be_stripped,
                Reach::Edge => {
                    may_be_stripped |= fate.possible.contains(char::is_whitespace);
                    fate.is_elastic |= may_be_stripped;
                }
                Reach::Run(members, content) => {
                    if members.has_any(&fate.possible)? {
                        fate.possible += content;
                        (fate.is_elastic, fate.is_tame) = (true, fate.is_tame && !content.is_empty());
                        fate.image = within(step, &fate.image)?;
                    }
                    continue;
                }
            }
            fate.image = within(step, &fate.image)?;
            fate.is_tame &= !fate.image.is_empty();
            if fate.is_elastic {
                for c in fate.possible.chars() {
                    let image = within(step, c)?;
                    fate.is_tame &= !image.is_empty();
                    added += &image;
                }
            }
            fate.possible = added + &fate.image;
        }
        Ok(fate)
    }
}

impl Members {
    fn has_any(&self, text: &str) -> Result<bool> {
        Ok(match self {
            Self::Of(string) => text.contains(|c| string.contains(c)),
            Self::DeletedBy(step) => within(step, text)? != text,
        })
    }
}

/// What `step` makes of `text` away from the edges of a piece.
fn within(step: &Step, text: impl ToString) -> Result<String> {
    let mut normalized = NormalizedString::from(text.to_string());
    step.apply(&mut normalized, Edges { start: false, end: false })?;
    Ok(normalized.get().into())
}

/// Whether `c` joins no letter, no Indic consonant and no second `c`. Of two such, only CR and LF make one grapheme.
fn is_own_grapheme(c: char) -> bool {
    String::from_iter(['a', c, c, 'a', 'क', c, 'क']).graphemes(true).count() == 7
}
