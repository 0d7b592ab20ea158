//! What must hold for any file. Each takes raw bytes, from a seeded generator or from the fuzzer.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use toksplit::corpus::formats::FORMATS;
use toksplit::corpus::io::{BLOCK_BYTES, Draft, Source, Target};
use toksplit::corpus::operations::{DropRecords, Operation, Product, Scan, Scrub, Split};
use toksplit::corpus::{Control, Fault, Fields, Job, Task};
use toksplit::guard::{Edit, Occurrences, Targets};
use toksplit::json::Scanner;
use toksplit::split::Splitter;
use toksplit::text::Text;
use toksplit::token::Token;
use toksplit::vector::Level;

use super::case::{Case, Choices};
use super::properties::NFC;

/// A file gives the same output and tally, however its blocks fall, and no token is left in a copy.
pub fn text_files_ignore_block_edges(data: &[u8]) {
    let mut choices = Choices(data);
    let case = Case::new(&mut choices);
    let splitter = case.splitter(choices.one_in(4).then_some(NFC), Level::available()[0]);
    let block = 1 + choices.below(40) + case.text.len() / 100;
    let outcomes = outcomes(&splitter, "text", &[], case.text.as_bytes(), block);
    assert!(outcomes.iter().all(|(_, outcome)| outcome.is_ok()), "{case:?}");
}

/// Any bytes give a fault or valid JSON.
pub fn json_files_ignore_block_edges(data: &[u8]) {
    for (format, fields) in [("json", &[][..]), ("jsonl", &[]), ("json", &["text", "a[].b[]"]), ("jsonl", &["text"])] {
        assert_segments_are_json(outcomes(&small_splitter(), format, fields, data, 1 + data.len() % 7));
    }
}

/// Any bytes give a fault or a table. A debug assertion compares each decoded cell with the `csv` crate's view.
pub fn csv_files_ignore_block_edges(data: &[u8]) {
    for fields in [&[][..], &["text"]] {
        assert_segments_are_json(outcomes(&small_splitter(), "csv", fields, data, 1 + data.len() % 7));
    }
}

/// The output and the tally, or the line of the fault.
type Outcome = Result<(Vec<u8>, String), Option<u64>>;

fn small_splitter() -> Splitter {
    let token = |content: &str| Token { content: content.into(), id: None, flags: Default::default() };
    Splitter::new(vec![token("<s>"), token("é")], None, Level::available()[0]).unwrap()
}

fn assert_segments_are_json(outcomes: Vec<(Product, Outcome)>) {
    for (_, outcome) in outcomes.iter().filter(|(product, _)| *product == Product::Segmented) {
        for line in outcome.iter().flat_map(|(out, _)| out.split_inclusive(|&byte| byte == b'\n')) {
            let mut scanner = Scanner::new(line, 0);
            assert!(scanner.skip_value().and_then(|()| scanner.finish()).is_ok(), "{}", String::from_utf8_lossy(line));
        }
    }
}

/// Runs every operation, whole on one thread and in blocks on three, and compares the two.
fn outcomes(splitter: &Splitter, format: &str, fields: &[&str], file: &[u8], block: usize) -> Vec<(Product, Outcome)> {
    let occurrences = &Occurrences::new(splitter, Targets::Selected);
    let scrub = Scrub(occurrences, Edit::Scrub(Text::Bytes(b"")));
    let operations: [&dyn Operation; 4] = [&Scan(occurrences), &scrub, &DropRecords(occurrences), &Split(splitter)];
    let shown = String::from_utf8_lossy(file);
    let outcome = |operation: &dyn Operation| {
        let (whole, cut) =
            (run(operation, format, fields, file, BLOCK_BYTES), run(operation, format, fields, file, block));
        // Of two faults in one block, the one in its bytes is found first.
        assert!(whole == cut || (whole.is_err() && cut.is_err()), "{block} {format} {shown:?}\n{whole:?}\n{cut:?}");
        if let (true, Ok((copy, _))) = (operation.product().is_copy(), &whole) {
            // With the records that had a field gone, the field may be.
            let rescan = run(&Scan(occurrences), format, fields, copy, BLOCK_BYTES);
            assert!(
                rescan.map_or(!fields.is_empty(), |(_, tally)| tally.contains(r#""counts":{}"#)),
                "{format} {shown:?}"
            );
        }
        (operation.product(), whole)
    };
    operations.map(outcome).into()
}

fn run(operation: &dyn Operation, format: &str, fields: &[&str], file: &[u8], block_bytes: usize) -> Outcome {
    let out = Collected::default();
    let job = Job {
        operation,
        fields: &Fields::new(fields.iter().map(|&path| path.into()).collect(), operation.default_field()).unwrap(),
        format: FORMATS.iter().find(|known| known.name == format),
        skip_broken: false,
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
            // An example's context ends with its block, and each block samples fields.
            let mut examples = serde_json::to_value(std::mem::take(&mut tally.examples)).unwrap();
            examples
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .for_each(|e| *e = vec![e["token"].take(), e["line"].take()].into());
            tally.fields_seen.clear();
            Ok((out.0.lock().unwrap().clone(), format!("{} {examples}", serde_json::to_string(&tally).unwrap())))
        }
        Err(Fault::Data { line, cause, .. }) if !cause.contains("has a bug") => Err(line),
        Err(other) => panic!("{other}"),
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
