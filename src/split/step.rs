//! One step of a normalizer, as either release of `tokenizers` writes it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::Value;
use tokenizers::normalizer::Range::Normalized;
use tokenizers::normalizers::Strip;
use tokenizers::pattern::Pattern;
use tokenizers::{NormalizedString, Normalizer as _, NormalizerWrapper, Offsets, Result};

use super::reach::Reach;

/// As in `tokenizers` 1.x. The default would stop a search through half a megabyte.
const BACKTRACK_LIMIT: usize = 100_000_000;

/// A normalizer that is no sequence.
pub struct Step {
    action: Action,
    /// What it looks at.
    pub reach: Reach,
    /// What a `Replace` looks for, as a regex.
    pattern: Option<String>,
}

/// Which edges of its piece a text has.
#[derive(Clone, Copy)]
pub struct Edges {
    /// Whether it starts the piece.
    pub start: bool,
    /// Whether it ends the piece.
    pub end: bool,
}

enum Action {
    /// One that the `tokenizers` crate runs.
    Known(NormalizerWrapper),
    /// A `Replace` in the regex syntax that 1.x brought, and its replacement.
    Replace(FancyRegex, String),
}

impl Step {
    /// The steps of a normalizer's definition, in order.
    pub fn list(mut definition: Value) -> Result<Vec<Self>> {
        if let Some(Value::Array(steps)) = definition.get_mut("normalizers").map(Value::take) {
            let lists: Result<Vec<_>> = steps.into_iter().map(Self::list).collect();
            return Ok(lists?.into_iter().flatten().collect());
        }
        let replace_reach = Reach::of_replace(&definition).unwrap_or(Reach::Unknown);
        let literal = definition["pattern"]["String"].as_str().map(regex_syntax::escape);
        let regex = &definition["pattern"]["Regex"];
        let pattern = literal.or(regex.as_str().or(regex["pattern"].as_str()).map(String::from));
        let content = definition["content"].as_str().map(String::from);
        if let Some(regex) = definition.pointer_mut("/pattern/Regex") {
            match (regex["syntax"].as_str(), regex["pattern"].as_str(), content) {
                (Some("oniguruma"), Some(source), _) => *regex = source.into(),
                (Some("fancy_regex"), Some(source), Some(content)) => {
                    let regex = fancy_regex::RegexBuilder::new(source).backtrack_limit(BACKTRACK_LIMIT).build()?;
                    return Ok(vec![Self {
                        action: Action::Replace(FancyRegex(regex), content),
                        reach: replace_reach,
                        pattern,
                    }]);
                }
                _ => {}
            }
        }
        let known = serde_json::from_value(definition)?;
        let reach = if matches!(known, NormalizerWrapper::Replace(_)) { replace_reach } else { Reach::of(&known) };
        Ok(vec![Self { action: Action::Known(known), reach, pattern }])
    }

    /// Whether one match could take `c` together with its neighbours, in a way that [`Reach`] does not describe.
    pub fn may_swallow(&self, c: char) -> bool {
        fn may_take(regex: &Hir, c: char) -> bool {
            match regex.kind() {
                HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).contains(c),
                HirKind::Class(Class::Unicode(class)) => {
                    class.iter().any(|range| (range.start()..=range.end()).contains(&c))
                }
                HirKind::Class(Class::Bytes(_)) => true,
                other => other.subs().iter().any(|part| may_take(part, c)),
            }
        }
        // What the parser does not know, such as a look-around, may depend on anything.
        let pattern = self.pattern.as_ref().filter(|_| matches!(self.reach, Reach::Unknown));
        pattern.is_some_and(|pattern| regex_syntax::parse(pattern).map_or(true, |regex| may_take(&regex, c)))
    }

    /// Whether this is NFC.
    pub fn is_nfc(&self) -> bool {
        matches!(self.action, Action::Known(NormalizerWrapper::NFC(_)))
    }

    /// Normalizes `text`, and keeps its offsets right.
    pub fn apply(&self, text: &mut NormalizedString, edges: Edges) -> Result<()> {
        match &self.action {
            Action::Replace(regex, content) => text.replace(regex, content),
            // `Precompiled` books a deletion on the character before it, so one at the very start would shift every
            // offset. A NUL stands in for that character: no table maps it, and it joins no grapheme.
            Action::Known(step @ NormalizerWrapper::Precompiled(table)) if table.transform(text.get()) == Some("") => {
                text.prepend("\0");
                step.normalize(text)?;
                text.transform_range(Normalized(0..1), [], 0);
                Ok(())
            }
            Action::Known(NormalizerWrapper::Prepend(_)) if !edges.start => Ok(()),
            Action::Known(NormalizerWrapper::StripNormalizer(strip)) => {
                Strip::new(strip.strip_left && edges.start, strip.strip_right && edges.end).normalize(text)
            }
            Action::Known(step) => step.normalize(text),
        }
    }
}

/// `tokenizers` panics on some bad definitions, such as a damaged character map.
pub fn contain<T, E: ToString>(call: impl FnOnce() -> std::result::Result<T, E>) -> std::result::Result<T, String> {
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(result) => result.map_err(|error| error.to_string()),
        Err(panic) => Err(panic.downcast::<String>().map_or_else(|_| "its data is damaged".into(), |text| *text)),
    }
}

/// Lets the `tokenizers` crate replace what `fancy_regex` finds.
struct FancyRegex(fancy_regex::Regex);

impl Pattern for &FancyRegex {
    fn find_matches(&self, text: &str) -> Result<Vec<(Offsets, bool)>> {
        let (mut stretches, mut at) = (Vec::new(), 0);
        for found in self.0.find_iter(text) {
            let found = found?.range();
            stretches.extend([((at, found.start), false), ((found.start, found.end), true)]);
            at = found.end;
        }
        stretches.push(((at, text.len()), false));
        Ok(stretches)
    }
}
