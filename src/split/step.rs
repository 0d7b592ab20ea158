//! One step of a normalizer, as either release of `tokenizers` writes it.

use std::panic::{AssertUnwindSafe, catch_unwind};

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
        let content = definition["content"].as_str().map(String::from);
        if let Some(regex) = definition.pointer_mut("/pattern/Regex") {
            match (regex["syntax"].as_str(), regex["pattern"].as_str(), content) {
                (Some("oniguruma"), Some(pattern), _) => *regex = pattern.into(),
                (Some("fancy_regex"), Some(pattern), Some(content)) => {
                    let regex = fancy_regex::RegexBuilder::new(pattern).backtrack_limit(BACKTRACK_LIMIT).build()?;
                    return Ok(vec![Self {
                        action: Action::Replace(FancyRegex(regex), content),
                        reach: replace_reach,
                    }]);
                }
                _ => {}
            }
        }
        let known = serde_json::from_value(definition)?;
        let reach = if matches!(known, NormalizerWrapper::Replace(_)) { replace_reach } else { Reach::of(&known) };
        Ok(vec![Self { action: Action::Known(known), reach }])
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
