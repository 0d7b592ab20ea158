//! The only rules for field paths, such as `messages[].content`. Every format follows them.

use std::fmt::Write;

use super::{Fault, Remedy, Result};
use crate::error::Error;

/// A tally has one bit for each.
const MAX_FIELDS: usize = 64;
const MAX_STEPS: usize = 100;
/// A longer key is cut short where a report names it.
const MAX_SHOWN_KEY: usize = 200;

/// Which texts of a record are read.
pub struct Fields {
    paths: Vec<String>,
    root: Node,
    /// Whether the user named them. A default does not apply to plain text.
    is_named: bool,
}

/// A place that some path leads to or through.
#[derive(Default)]
pub struct Node {
    path: String,
    /// The bit of the field that ends here, or 0.
    bit: u64,
    members: Vec<(String, Node)>,
    elements: Option<Box<Node>>,
    /// The name of the member that holds this one's segments. Empty unless it holds texts, bare or in lists.
    segments: String,
}

/// How much of a value is read.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    /// Every string in it, keys too.
    Everything,
    /// What some path leads to.
    Named(&'a Node),
    /// None of it.
    Outside,
}

/// What kind of value a record holds at some place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Text,
    List,
    Object,
    Null,
    /// With its name for a message, such as "a number".
    Other(&'static str),
}

impl Fields {
    /// No path means the `default`, or without one every string.
    pub fn new(mut paths: Vec<String>, default: Option<&str>) -> Result<Self, Error> {
        let is_named = !paths.is_empty();
        paths.extend(default.filter(|_| !is_named).map(String::from));
        if paths.len() > MAX_FIELDS {
            return Err(Error::Input("there are more fields than the limit of 64".into()));
        }
        let mut root = Node::default();
        for (index, path) in paths.iter().enumerate() {
            steps(path)?.into_iter().fold(&mut root, Node::child).bit |= 1 << index;
        }
        root.name_segments();
        Ok(Self { paths, root, is_named })
    }

    /// The scope of a whole record.
    pub fn scope(&self) -> Scope<'_> {
        if self.paths.is_empty() { Scope::Everything } else { Scope::Named(&self.root) }
    }

    /// Whether every string is read, so that no record can lack a field.
    pub fn reads_all(&self) -> bool {
        self.paths.is_empty()
    }

    /// Whether the user asked for certain fields.
    pub fn is_named(&self) -> bool {
        self.is_named
    }

    /// Refuses a file whose records have no text in any field, which must not pass as clean.
    pub fn no_text(&self, seen: &[String]) -> Fault {
        missing(format!("no record has text in {}", self.paths.join(" or ")), seen)
    }

    /// Refuses a field that no record has, which is most likely mistyped. `met` has a bit for each that some has.
    pub fn check_met(&self, met: u64, seen: &[String]) -> Result<()> {
        // Paths such as `content` and `content[].text` are two forms of one field.
        let extends = |long: &str, short: &str| {
            long.strip_prefix(short).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let present = || self.paths.iter().enumerate().filter(|(bit, _)| met >> bit & 1 == 1).map(|(_, path)| path);
        let is_absent = |path: &&String| !present().any(|other| extends(path, other) || extends(other, path));
        let Some(path) = self.paths.iter().find(is_absent) else { return Ok(()) };
        Err(missing(format!("no record has the field {path}"), seen))
    }
}

fn missing(cause: String, seen: &[String]) -> Fault {
    let seen = if seen.is_empty() { String::new() } else { format!(". Fields seen: {}", seen.join(", ")) };
    Fault::data(format!("{cause}{seen}")).with(Remedy::Fields)
}

/// A path's keys, with `None` for each `[]`. It starts with one of those if the records are lists.
fn steps(path: &str) -> Result<Vec<Option<&str>>, Error> {
    let mut steps = Vec::new();
    for part in path.split('.') {
        let key = part.trim_end_matches("[]");
        if (key.is_empty() && (part.is_empty() || !steps.is_empty()))
            || steps.len() + (part.len() - key.len()) / 2 > MAX_STEPS
        {
            return Err(Error::Input(format!("{path:?} is not a field path such as text or messages[].content")));
        }
        steps.extend((!key.is_empty()).then_some(Some(key)));
        steps.extend(std::iter::repeat_n(None, (part.len() - key.len()) / 2));
    }
    Ok(steps)
}

impl Node {
    fn child<'a>(&'a mut self, step: Option<&str>) -> &'a mut Self {
        let new = || Self { path: extended(&self.path, step), ..Self::default() };
        let Some(key) = step else { return self.elements.get_or_insert_with(|| Box::new(new())) };
        let place = self.members.iter().position(|(name, _)| name == key).unwrap_or(self.members.len());
        if place == self.members.len() {
            self.members.push((key.into(), new()));
        }
        &mut self.members[place].1
    }

    /// The bits of the fields that are this value itself, or lists of texts in it.
    fn own_bits(&self) -> u64 {
        self.bit | self.elements.as_ref().map_or(0, |node| node.own_bits())
    }

    fn name_segments(&mut self) {
        let is_alone = self.members.iter().filter(|(_, node)| node.own_bits() != 0).count() == 1;
        for (key, node) in &mut self.members {
            if node.own_bits() != 0 {
                node.segments = if is_alone { "segments".into() } else { format!("{key}_segments") };
            }
            node.name_segments();
        }
        self.elements.iter_mut().for_each(|node| node.name_segments());
    }
}

impl<'a> Scope<'a> {
    /// The scope of a column in a flat table, whose name may hold dots and brackets.
    pub fn column(self, name: &[u8]) -> Self {
        let Some(steps) = str::from_utf8(name).ok().and_then(|name| steps(name).ok()) else { return self.member(name) };
        steps.into_iter().fold(self, |scope, step| step.map_or(scope.element(), |key| scope.member(key.as_bytes())))
    }

    /// The scope of an object's member.
    #[inline]
    pub fn member(self, key: &[u8]) -> Self {
        let Self::Named(node) = self else { return self };
        node.members
            .iter()
            .find(|(name, _)| name.as_bytes() == key)
            .map_or(Self::Outside, |(_, node)| Self::Named(node))
    }

    /// The scope of a list's elements.
    #[inline]
    pub fn element(self) -> Self {
        let Self::Named(node) = self else { return self };
        node.elements.as_deref().map_or(Self::Outside, Self::Named)
    }

    /// The scope within a value that is a JSON document of its own. Naming the whole of it reads all that it holds.
    pub fn document(self) -> Self {
        if self.is_text() { Self::Everything } else { self }
    }

    /// Whether a string here is read.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Everything | Self::Named(Node { bit: 1.., .. }))
    }

    /// The name that the segments of this member get, if it holds texts.
    pub fn segments_name(self) -> Option<&'a str> {
        let Self::Named(node) = self else { return None };
        Some(node.segments.as_str()).filter(|name| !name.is_empty())
    }

    /// Takes note of a value, and returns the bits of the fields that it shows to exist.
    ///
    /// Passing over a value of a shape that no path expects could miss tokens, so that is a fault.
    #[inline]
    pub fn meet(self, shape: Shape) -> Result<u64> {
        let Self::Named(node) = self else { return Ok(0) };
        match shape {
            Shape::Text if node.bit != 0 => Ok(node.bit),
            Shape::Object if !node.members.is_empty() => Ok(0),
            Shape::List if node.elements.is_some() => Ok(node.own_bits()),
            Shape::Null => Ok(node.own_bits()),
            _ => Err(mismatch(node, shape)),
        }
    }
}

#[cold]
fn mismatch(Node { path, bit, elements, .. }: &Node, shape: Shape) -> Fault {
    let found = match shape {
        Shape::Text if path.is_empty() => "text".into(),
        Shape::Text => format!("text, which the path '{path}' would read"),
        Shape::List => format!("a list, which a path such as '{path}[]' or '{path}[].text' would read"),
        Shape::Object => format!("an object, which a path such as '{}' would read", extended(path, Some("text"))),
        Shape::Null => "null".into(),
        Shape::Other(name) => name.into(),
    };
    let expected = match (bit, elements) {
        (1.., _) => "text",
        (_, Some(_)) => "a list",
        _ => "an object",
    };
    let subject = if path.is_empty() { "the record".into() } else { format!("the field {path}") };
    Fault::data(format!("{subject} should be {expected}, but here it is {found}")).with(Remedy::Fields)
}

/// The fault of a split whose record already has a member of this name.
pub fn name_taken(name: &str) -> Fault {
    Fault::data(format!("the name {name:?} is taken, so the segments have no place"))
}

/// `path` with one more step.
pub fn extended(path: &str, step: Option<&str>) -> String {
    match step {
        Some(key) if path.is_empty() => key.into(),
        Some(key) => format!("{path}.{key}"),
        None => format!("{path}[]"),
    }
}

/// Where a text stands in its record. Both forms are empty for one that is the record.
#[derive(Clone, Default)]
pub struct Path {
    /// Such as `messages[].content`.
    pub general: String,
    /// Such as `messages[2].content`.
    pub exact: String,
}

impl Path {
    /// Goes back to the record itself.
    pub fn clear(&mut self) {
        self.general.clear();
        self.exact.clear();
    }

    /// Goes on to an object's member.
    pub fn key(&mut self, key: &[u8]) {
        let key = String::from_utf8_lossy(&key[..key.len().min(MAX_SHOWN_KEY)]);
        for form in [&mut self.general, &mut self.exact] {
            form.extend((!form.is_empty()).then_some('.'));
            form.push_str(&key);
        }
    }

    /// Goes on to a list's element.
    pub fn index(&mut self, index: usize) {
        self.general.push_str("[]");
        write!(self.exact, "[{index}]").expect("a String takes any write");
    }
}
