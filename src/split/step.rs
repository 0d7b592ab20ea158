//! One step of a normalizer, as either release of `tokenizers` writes it.

use serde_json::Value;
use tokenizers::normalizer::Range::Normalized;
use tokenizers::pattern::Pattern;
use tokenizers::{NormalizedString, Normalizer as _, NormalizerWrapper, Offsets, Result};

/// As in `tokenizers` 1.x. The default would stop a search through half a megabyte.
const BACKTRACK_LIMIT: usize = 100_000_000;

/// A normalizer that is no sequence.
pub enum Step {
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
        let content = definition["content"].as_str().map(String::from);
        if let Some(regex) = definition.pointer_mut("/pattern/Regex") {
            match (regex["syntax"].as_str(), regex["pattern"].as_str(), content) {
                (Some("oniguruma"), Some(pattern), _) => *regex = pattern.into(),
                (Some("fancy_regex"), Some(pattern), Some(content)) => {
                    let regex = fancy_regex::RegexBuilder::new(pattern).backtrack_limit(BACKTRACK_LIMIT).build()?;
                    return Ok(vec![Self::Replace(FancyRegex(regex), content)]);
                }
                _ => {}
            }
        }
        Ok(vec![Self::Known(serde_json::from_value(definition)?)])
    }

    /// Whether this is NFC.
    pub fn is_nfc(&self) -> bool {
        matches!(self, Self::Known(NormalizerWrapper::NFC(_)))
    }

    /// Normalizes `text`, and keeps its offsets right.
    pub fn apply(&self, text: &mut NormalizedString) -> Result<()> {
        match self {
            Self::Replace(regex, content) => text.replace(regex, content),
            // `Precompiled` books a deletion on the character before it, so one at the very start would shift every
            // offset. A NUL stands in for that character: no table maps it, and it joins no grapheme.
            Self::Known(step @ NormalizerWrapper::Precompiled(table)) if table.transform(text.get()) == Some("") => {
                text.prepend("\0");
                step.normalize(text)?;
                text.transform_range(Normalized(0..1), [], 0);
                Ok(())
            }
            Self::Known(step) => step.normalize(text),
        }
    }
}

/// Lets the `tokenizers` crate replace what `fancy_regex` finds.
pub struct FancyRegex(fancy_regex::Regex);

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
