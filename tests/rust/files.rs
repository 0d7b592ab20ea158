//! What must hold for any file. Each takes a case or raw bytes, from a seeded generator or from the fuzzer.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toksplit::corpus::formats::FORMATS;
use toksplit::corpus::io::{BLOCK_BYTES, Draft, Source, Target};
use toksplit::corpus::operations::{DropRecords, Operation, Scan, Scrub, Split};
use toksplit::corpus::{Control, Fault, Fields, Job, Task};
use toksplit::guard::{Edit, Occurrences, Targets};
use toksplit::json::Scanner;
use toksplit::split::Splitter;
use toksplit::text::Text;
use toksplit::token::Token;
use toksplit::vector::Level;

use super::case::{Case, Choices};
use super::properties::{occurrences_in, scrub};

/// A file gives the same output and tally, however its blocks fall, and no token is left in a copy.
pub fn text_files_ignore_block_edges(case: Case, choices: &mut Choices) {
    let splitter = case.splitter(choices.normalizer(), Level::available()[0]);
    let block = 1 + choices.below(40) + case.text.len() / 100;
    let reading = Reading { format: "text", fields: &[], skip_broken: false };
    let [_, scrubbed, ..] = reading.outcomes(&splitter, case.text.as_bytes(), block).map(Result::unwrap);
    assert_eq!(scrubbed.out, scrub(&splitter, &case.text).as_bytes(), "{case:?}");
}

/// Sound records are never refused, and each of their texts fares as it does alone, however it is spelled.
pub fn records_follow_the_guards(case: Case, choices: &mut Choices) {
    let splitter = case.splitter(choices.normalizer(), Level::available()[0]);
    let (texts, format) = (case.pieces(choices), ["jsonl", "json", "csv"][choices.below(3)]);
    let file = match format {
        "jsonl" => texts.iter().map(|text| format!("{{\"X\":{}}}\n", spelled(text, choices))).collect(),
        "json" => {
            let records: Vec<_> = texts.iter().map(|text| format!("{{\"X\":\n{}}}", spelled(text, choices))).collect();
            format!("[{}]", records.join(", "))
        }
        _ => texts.iter().fold("X\n".to_owned(), |file, text| {
            let is_quoted = text.is_empty() || text.contains('\n') || choices.one_in(2);
            file + &if is_quoted { format!("\"{text}\"\r\n") } else { format!("{text}\n") }
        }),
    };
    let reading = Reading { format, fields: &["X"], skip_broken: false };
    let block = 1 + choices.below(40) + file.len() / 100;
    let [scanned, scrubbed, survivors, _] = reading.outcomes(&splitter, file.as_bytes(), block).map(Result::unwrap);

    let occurrences = Occurrences::new(&splitter, Targets::Selected);
    let count = |text: &str| occurrences_in(&occurrences, text).len();
    let texts_of = |copy: Done| -> Vec<String> {
        reading.strings(&copy.out).unwrap().into_iter().filter(|string| string != "X").collect()
    };
    assert_eq!(scanned.total(), texts.iter().map(|text| count(text) as u64).sum::<u64>(), "{file:?} {case:?}");
    let clean: Vec<_> = texts.iter().map(|text| scrub(&splitter, text)).collect();
    assert_eq!(texts_of(scrubbed), clean, "{file:?} {case:?}");
    let kept: Vec<_> = texts.into_iter().filter(|text| count(text) == 0).collect();
    assert_eq!(texts_of(survivors), kept, "{file:?} {case:?}");
}

/// Any bytes give a fault, or what serde would make of them.
pub fn json_files_ignore_block_edges(data: &[u8]) {
    for (format, fields) in [("json", &[][..]), ("jsonl", &[]), ("json", &["text", "a[].b[]"]), ("jsonl", &["text"])] {
        Reading { format, fields, skip_broken: data.len().is_multiple_of(3) }.check_any(data);
    }
}

/// Any bytes give a fault, or what the `csv` crate would make of them.
pub fn csv_files_ignore_block_edges(data: &[u8]) {
    for fields in [&[][..], &["text"]] {
        Reading { format: "csv", fields, skip_broken: data.len().is_multiple_of(3) }.check_any(data);
    }
}

/// `text` as a JSON string, with some of its characters escaped.
fn spelled(text: &str, choices: &mut Choices) -> String {
    let every = 1 + choices.below(20);
    let spell = |(at, c): (usize, char)| match c {
        _ if at % every == every - 1 => c.encode_utf16(&mut [0; 2]).iter().map(|u| format!("\\u{u:04X}")).collect(),
        '\n' => "\\n".into(),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().enumerate().map(spell).collect::<String>())
}

/// How a file is read.
#[derive(Debug)]
struct Reading<'a> {
    format: &'a str,
    fields: &'a [&'a str],
    skip_broken: bool,
}

/// What a run wrote and counted.
#[derive(Debug, PartialEq)]
struct Done {
    out: Vec<u8>,
    tally: Value,
}

/// Where a run failed, and why.
#[derive(Debug)]
struct Refusal {
    line: Option<u64>,
    cause: String,
}

impl Done {
    fn total(&self) -> u64 {
        self.tally["counts"].as_object().unwrap().values().map(|count| count.as_u64().unwrap()).sum()
    }
}

impl Reading<'_> {
    /// What holds for bytes that may be no sound file.
    fn check_any(&self, file: &[u8]) {
        const TOKENS: [&str; 3] = ["<s>", "é", "\"😀"];
        let tokens = TOKENS.map(|content| Token { content: content.into(), id: None, flags: Default::default() });
        let splitter = Splitter::new(tokens.into(), None, Level::available()[0]).unwrap();
        let [scanned, scrubbed, survivors, segments] = self.outcomes(&splitter, file, 1 + file.len() % 7);
        let shown = String::from_utf8_lossy(file);
        for line in segments.iter().flat_map(|done| done.out.split_inclusive(|&byte| byte == b'\n')) {
            let mut scanner = Scanner::new(line, 0);
            assert!(scanner.skip_value().and_then(|()| scanner.finish()).is_ok(), "{self:?} {shown:?}");
        }
        if !self.fields.is_empty() {
            return;
        }
        let holds_token = |file: &[u8]| {
            self.strings(file).iter().flatten().any(|string| TOKENS.iter().any(|token| string.contains(token)))
        };
        let is_clean = scanned.is_ok_and(|done| done.total() == 0 && done.tally["records_broken"] == 0);
        assert!(!(is_clean && holds_token(file)), "{self:?} {shown:?}");
        for copy in [scrubbed, survivors].into_iter().flatten() {
            assert!(!holds_token(&copy.out), "{self:?} {shown:?}");
            assert!(self.strings(file).is_none() || self.strings(&copy.out).is_some(), "{self:?} {shown:?}");
        }
    }

    /// The keys and the strings, or the cells, as another crate reads them. `None` if it cannot.
    fn strings(&self, file: &[u8]) -> Option<Vec<String>> {
        fn within(value: Value) -> Vec<String> {
            match value {
                Value::String(string) => vec![string],
                Value::Array(elements) => elements.into_iter().flat_map(within).collect(),
                Value::Object(members) => {
                    members.into_iter().flat_map(|(key, value)| [vec![key], within(value)].concat()).collect()
                }
                _ => Vec::new(),
            }
        }
        let mut rest = str::from_utf8(file).ok()?;
        if self.format != "csv" {
            let values: Result<_, _> = serde_json::Deserializer::from_str(rest).into_iter().collect();
            return values.ok().map(Value::Array).map(within);
        }
        // With another delimiter, the cells are others.
        if rest.contains([';', '\t', '=']) {
            return None;
        }
        let (mut reader, mut cells, mut cell, mut len) =
            (csv_core::Reader::new(), Vec::new(), vec![0; 1 + file.len()], 0);
        loop {
            let (result, read, written) = reader.read_field(rest.as_bytes(), &mut cell[len..]);
            (rest, len) = (&rest[read..], len + written);
            match result {
                csv_core::ReadFieldResult::Field { .. } => {
                    cells.push(String::from_utf8_lossy(&cell[..std::mem::take(&mut len)]).into());
                }
                csv_core::ReadFieldResult::End => return Some(cells),
                _ => {}
            }
        }
    }

    /// Scans, scrubs, drops and splits, whole on one thread and in blocks on three, and compares the two.
    fn outcomes(&self, splitter: &Splitter, file: &[u8], block: usize) -> [Result<Done, Refusal>; 4] {
        let occurrences = &Occurrences::new(splitter, Targets::Selected);
        let scrub = Scrub(occurrences, Edit::Scrub(Text::Bytes(b"")));
        let operations: [&dyn Operation; 4] = [&Scan(occurrences), &scrub, &DropRecords(occurrences), &Split(splitter)];
        let shown = String::from_utf8_lossy(file);
        operations.map(|operation| {
            let (whole, cut) = (self.run(operation, file, BLOCK_BYTES), self.run(operation, file, block));
            let agree = match (&whole, &cut) {
                (Ok(whole), Ok(cut)) => whole == cut,
                // Of two faults in one block, the one in its bytes is found first.
                (Err(whole), Err(cut)) => whole.line == cut.line || file.contains(&0) || shown.as_bytes() != file,
                _ => false,
            };
            assert!(agree, "{block} {self:?} {shown:?} {:?}\n{whole:?}\n{cut:?}", splitter.tokens());
            if let (true, Ok(copy)) = (operation.product().is_copy(), &whole) {
                let rescan = self.run(&Scan(occurrences), &copy.out, BLOCK_BYTES);
                let is_clean = match &rescan {
                    Ok(done) => done.total() == 0,
                    // An edited header that holds several delimiters may suggest another than it did.
                    Err(Refusal { cause, .. }) if cause.starts_with("broken CSV") => {
                        shown.contains([';', '\t'])
                            && shown.lines().next() != String::from_utf8_lossy(&copy.out).lines().next()
                    }
                    // With the records that had a field gone, the field may be.
                    Err(Refusal { cause, .. }) => cause.starts_with("no record has text"),
                };
                assert!(is_clean, "{self:?} {shown:?} {:?}\n{rescan:?}", splitter.tokens());
            }
            whole
        })
    }

    fn run(&self, operation: &dyn Operation, file: &[u8], block_bytes: usize) -> Result<Done, Refusal> {
        let (out, paths) = (Collected::default(), self.fields.iter().map(|&path| path.into()).collect());
        let job = Job {
            operation,
            fields: &Fields::new(paths, operation.default_field()).unwrap(),
            format: FORMATS.iter().find(|known| known.name == self.format),
            skip_broken: self.skip_broken,
            threads: if block_bytes == BLOCK_BYTES { 1 } else { 3 },
            files_at_once: 1,
            block_bytes,
            is_terminal: false,
            is_lone: false,
            control: &Control::default(),
        };
        let (source, draft) = (Source::Object(Arc::new(bytes::Bytes::copy_from_slice(file))), out.clone());
        let target = Some(Target::Object(Vec::new(), Box::new(move || Ok(Box::new(draft.clone())))));
        match job.run(&[Task { index: 0, name: Vec::new(), source, target }], None).map_err(|failure| failure.fault) {
            Ok(mut tally) => {
                // Each block samples fields, and an example's context ends with its block.
                tally.fields_seen.clear();
                let mut tally = serde_json::to_value(tally).unwrap();
                for example in tally["examples"].as_array_mut().unwrap() {
                    *example = json!([example["token"], example["line"]]);
                }
                Ok(Done { out: out.0.lock().unwrap().clone(), tally })
            }
            Err(Fault::Data { line, cause, .. }) if !cause.contains("has a bug") => Err(Refusal { line, cause }),
            Err(other) => panic!("{other}"),
        }
    }
}

#[derive(Clone, Default)]
struct Collected(Arc<Mutex<Vec<u8>>>);

impl Write for Collected {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Draft for Collected {
    fn commit(self: Box<Self>) -> io::Result<Option<String>> {
        Ok(None)
    }
}
