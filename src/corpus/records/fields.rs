//! The paths to a record's texts, such as `messages[].content`, as one tree.

use crate::error::{Error, Result};

/// A report has one bit for each.
const MAX_FIELDS: usize = 64;

pub struct Fields {
    pub paths: Vec<String>,
    pub(super) root: Node,
}

#[derive(Default)]
pub struct Node {
    /// The path to here.
    pub path: String,
    /// The bit of the field that ends here, or 0.
    pub bit: u64,
    pub members: Vec<(String, Node)>,
    pub elements: Option<Box<Node>>,
}

impl Fields {
    pub fn new(paths: Vec<String>) -> Result<Self> {
        if paths.len() > MAX_FIELDS {
            return Err(Error::Input("there are more fields than the limit of 64".into()));
        }
        let mut root = Node::default();
        for (index, path) in paths.iter().enumerate() {
            let mut node = &mut root;
            for step in Self::steps(path)? {
                node = node.child(step);
            }
            node.bit |= 1 << index;
        }
        Ok(Self { paths, root })
    }

    /// A path's keys, with `None` for each `[]`.
    pub fn steps(path: &str) -> Result<Vec<Option<&str>>> {
        let mut steps = Vec::new();
        for part in path.split('.') {
            let key = part.trim_end_matches("[]");
            steps.push(Some(key));
            steps.extend(std::iter::repeat_n(None, (part.len() - key.len()) / 2));
            if key.is_empty() || steps.len() > 100 {
                return Err(Error::Input(format!("{path:?} is not a field path such as text or messages[].content")));
            }
        }
        Ok(steps)
    }

    /// A file without one of the fields must not pass as clean. `found` has a bit for each that it has.
    pub fn check(&self, found: u64, seen: &[&str]) -> Result<()> {
        // Paths such as `content` and `content[].text` are two forms of one field.
        let extends = |long: &str, short: &str| {
            long.strip_prefix(short).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let present = || self.paths.iter().enumerate().filter(|(bit, _)| found >> bit & 1 == 1).map(|(_, path)| path);
        let is_absent = |path: &&String| !present().any(|other| extends(path, other) || extends(other, path));
        let Some(path) = self.paths.iter().find(is_absent) else { return Ok(()) };
        let seen = if seen.is_empty() { "none".into() } else { seen.join(", ") };
        Err(Error::Input(format!("no record has the field {path}. Choose with --field. Fields seen: {seen}")))
    }
}

impl Node {
    fn child(&mut self, step: Option<&str>) -> &mut Self {
        let new = || Self { path: extended(&self.path, step), ..Self::default() };
        let Some(key) = step else { return self.elements.get_or_insert_with(|| Box::new(new())) };
        let place = self.members.iter().position(|(name, _)| name == key).unwrap_or(self.members.len());
        if place == self.members.len() {
            self.members.push((key.into(), new()));
        }
        &mut self.members[place].1
    }

    /// Whether this value holds texts itself, bare or in lists, and not in an object.
    pub fn holds_texts(&self) -> bool {
        self.bit != 0 || self.elements.as_ref().is_some_and(|node| node.holds_texts())
    }
}

/// `path` with one more step.
pub fn extended(path: &str, step: Option<&str>) -> String {
    match step {
        Some(key) if path.is_empty() => key.into(),
        Some(key) => format!("{path}.{key}"),
        None => format!("{path}[]"),
    }
}
