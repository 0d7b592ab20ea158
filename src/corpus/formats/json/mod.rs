//! A file of JSON records: one on each line, the elements of an array, or values one after another.

mod layout;
mod walk;

pub use layout::starts_with_record;
use layout::{Nesting, has_lines};
pub use walk::{Origin, Walk, keys_collide};

use crate::corpus::examiner::Examiner;
use crate::corpus::fields::Shape;
use crate::corpus::file::{FileRun, Piece};
use crate::corpus::io::{Block, Input, LineCounter, Output, Reader, check_text};
use crate::corpus::operations::Product;
use crate::corpus::{Fault, Remedy, Result};
use crate::json::{Scanner, SyntaxError};
use walk::Stop;

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();
/// How far the end of the first line is looked for.
const FIRST_LINE_BYTES: usize = 16 << 20;

/// Processes a file that is named as JSON Lines.
pub fn process_lines(run: &mut FileRun, input: Input, output: &mut Output) -> Result<()> {
    process_any(run, input, output, true)
}

/// Processes a file that is named as JSON.
pub fn process(run: &mut FileRun, input: Input, output: &mut Output) -> Result<()> {
    process_any(run, input, output, false)
}

fn process_any(run: &mut FileRun, input: Input, output: &mut Output, is_named_lines: bool) -> Result<()> {
    let mut reader = Reader::new(input, run.job.block_bytes)?;
    let may_be_lists = run.job.fields.scope().meet(Shape::List).is_ok();
    if reader.peek(FIRST_LINE_BYTES, |head, is_whole| has_lines(head, is_whole, is_named_lines, may_be_lists))? {
        let cut = |bytes: &[u8], seen: usize| Some(seen + memchr::memrchr(b'\n', &bytes[seen..])? + 1);
        return run.blocks(output, |_, piece| reader.read(&mut piece.block, cut), lines, |()| b"");
    }
    let (mut nesting, mut has_survivor) = (Nesting::default(), false);
    let read = |_: &mut Examiner, piece: &mut Piece<Array>| {
        piece.own = Array { is_open: nesting.is_in_array(), ..Array::default() };
        nesting.read(&mut reader, &mut piece.block)
    };
    run.blocks(output, read, values, |array| {
        let comma: &[u8] = if array.awaits_comma && has_survivor { b"," } else { b"" };
        has_survivor = array.has_survivor.unwrap_or(has_survivor);
        comma
    })
}

/// A block's part in an array of records, which decides where the commas go when records are dropped.
#[derive(Default)]
struct Array {
    is_open: bool,
    /// Whether the block's first survivor needs a comma if an earlier block has one in the same array.
    awaits_comma: bool,
    /// Whether the array has a survivor so far. `None` if only earlier blocks can tell.
    has_survivor: Option<bool>,
}

fn lines(examiner: &mut Examiner, Piece { block, out, .. }: &mut Piece<()>) -> Result<()> {
    let (bytes, skips_broken) = (&block.bytes[..], examiner.job.skip_broken);
    if !skips_broken && simdutf8::basic::from_utf8(bytes).is_err() {
        block.text().map_err(|fault| fault.with(Remedy::SkipBroken))?;
    }
    let mut walk = Walk::new(examiner, bytes, Origin::Block(LineCounter::new(block)), out)?;
    let mut start = 0;
    for (end, line) in memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]).zip(block.line..) {
        // Files that were joined keep their marks.
        if bytes[start..].starts_with(BYTE_ORDER_MARK) {
            walk.leave_out(start..start + BYTE_ORDER_MARK.len());
            start += BYTE_ORDER_MARK.len();
        }
        let (mut scanner, whole) = (Scanner::new(&bytes[..end], start), start..bytes.len().min(end + 1));
        start = end + 1;
        if scanner.peek().is_none() {
            continue;
        }
        if skips_broken && let Err(fault) = check_line(&bytes[whole.start..end]) {
            walk.examiner.log.skip_broken(line, fault);
            walk.leave_out(whole);
            continue;
        }
        match walk.record(&mut scanner).and_then(|survives| Ok(scanner.finish().map(|()| survives)?)) {
            Ok(true) => {}
            Ok(false) => walk.leave_out(whole),
            Err(Stop::Syntax(error)) => {
                check_text(&bytes[whole]).map_err(|(_, fault)| fault.at(line))?;
                return Err(broken(&error).at(line).with(Remedy::SkipBroken));
            }
            Err(Stop::Fault(_, fault)) => return Err(fault.at(line)),
        }
    }
    walk.finish();
    // So that the outputs can be joined.
    if out.last().is_some_and(|&last| last != b'\n') {
        out.push(b'\n');
    }
    Ok(())
}

fn check_line(line: &[u8]) -> Result<()> {
    check_text(line).map_err(|(_, fault)| fault)?;
    let mut scanner = Scanner::new(line, 0);
    scanner.skip_value().and_then(|()| scanner.finish()).map_err(|error| broken(&error))
}

fn values(examiner: &mut Examiner, Piece { block, out, own: array, .. }: &mut Piece<Array>) -> Result<()> {
    block.text()?;
    if examiner.job.operation.product() != Product::Survivors {
        array.has_survivor = array.is_open.then_some(true);
    }
    let mut walk = Walk::new(examiner, &block.bytes, Origin::Block(LineCounter::new(block)), out)?;
    walk_values(&mut walk, block, array).map_err(|stop| stop.into_fault(|at| block.line_at(at)))?;
    walk.finish();
    Ok(())
}

fn walk_values<'a>(walk: &mut Walk<'a, '_>, block: &'a Block, array: &mut Array) -> Result<(), Stop> {
    let mut scanner = Scanner::new(&block.bytes, 0);
    loop {
        let mut start = scanner.at();
        if scanner.peek().is_none() && !(array.is_open && block.is_last) {
            return Ok(());
        }
        let follows_element = array.is_open;
        if !array.is_open && scanner.take(b'[') {
            (array.is_open, array.has_survivor, start) = (true, Some(false), scanner.at());
        }
        if array.is_open && scanner.take(b']') {
            array.is_open = false;
            continue;
        }
        if follows_element && !scanner.take(b',') {
            return Err(scanner.error("expected ',' or ']'").into());
        }
        let after_comma = if follows_element { scanner.at() } else { start };
        if !walk.record(&mut scanner)? {
            walk.leave_out(start..scanner.at());
        } else if array.is_open && array.has_survivor != Some(true) {
            array.awaits_comma |= array.has_survivor.replace(true).is_none();
            if after_comma > start {
                walk.leave_out(start..after_comma);
            }
        }
    }
}

fn broken(error: &SyntaxError) -> Fault {
    Fault::data(format!("broken JSON: {}", error.cause))
}
