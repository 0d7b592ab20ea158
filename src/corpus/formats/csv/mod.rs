//! CSV and TSV with a header. What is not edited stays byte for byte.

mod rows;

use std::collections::HashMap;
use std::io::Write;
use std::ops::Range;

use csv_core::{QuoteStyle, ReadFieldResult, ReaderBuilder, Terminator, WriterBuilder};
use rows::{Row, delimiter_of, row_at};

use super::Named;
use super::json::keys_collide;
use crate::corpus::examiner::{Examiner, Place};
use crate::corpus::fields::{Path, Scope, Shape, name_taken};
use crate::corpus::file::{FileRun, Piece};
use crate::corpus::io::{Block, Input, LineCounter, Output, Reader, check_text};
use crate::corpus::operations::{Answer, Product};
use crate::corpus::sieve::Marks;
use crate::corpus::tally::Position;
use crate::corpus::{Fault, Remedy, Result};
use crate::json::write_string;

/// Excel takes a first line such as `sep=;` for the delimiter.
const DELIMITER_LINE: &[u8] = b"sep=";

/// Processes one file.
pub fn process(run: &mut FileRun, input: Input, output: &mut Output) -> Result<()> {
    let mut reader = Reader::new(input, run.job.block_bytes)?;
    let is_tsv = Named::of(&run.task.name).ending.eq_ignore_ascii_case(b"tsv");
    let (mut head, mut header) = (Block::default(), None);
    reader.read(&mut head, |bytes, _| {
        header = find_header(bytes, false, is_tsv);
        header.as_ref().map(|(_, row)| row.place.end)
    })?;
    let Some((delimiter, header)) = header.or_else(|| find_header(&head.bytes, true, is_tsv)) else { return Ok(()) };
    reader.unread(&head.bytes.split_off(header.place.end));
    head.text()?;
    if header.is_unclosed {
        return Err(unclosed().at(head.line_at(header.place.start)));
    }

    let (table, edited) = run.preamble(|examiner| Table::read(examiner, &head, &header, delimiter))?;
    if run.product().is_copy() {
        // Excel reads a file without its mark in the wrong encoding.
        output.write_all(if reader.has_mark { "\u{FEFF}".as_bytes() } else { b"" })?;
        output.write_all(&edited)?;
    }
    let read = |_: &mut Examiner, Piece { block, own: rows, .. }: &mut Piece<Vec<Row>>| {
        rows.clear();
        let mut tried = 0;
        reader.read(block, |bytes, _| {
            // A row starts again from its first byte, so a long one is tried only each time that it doubles.
            if bytes.len() < 2 * tried && tried > 1 << 20 {
                return None;
            }
            tried = bytes.len();
            add_rows(bytes, delimiter, false, rows)
        })?;
        if block.is_last {
            add_rows(&block.bytes, delimiter, true, rows);
        }
        Ok(())
    };
    run.blocks(output, read, |examiner, piece| table.process_block(examiner, piece), |_| b"")
}

/// The delimiter, and the first row that is not blank. `None` if there is none, or more must be read to tell.
fn find_header(head: &[u8], is_whole: bool, is_tsv: bool) -> Option<(u8, Row)> {
    let (declared, rest) = match head.strip_prefix(DELIMITER_LINE) {
        Some([delimiter, rest @ ..]) if matches!(rest, [b'\r' | b'\n', ..]) && !b"\r\n\"".contains(delimiter) => {
            (Some(*delimiter), rest)
        }
        _ => (None, head),
    };
    let start = head.len() - rest.len() + rest.iter().position(|byte| !b"\r\n".contains(byte))?;
    let delimiter = declared.or(is_tsv.then_some(b'\t')).or_else(|| delimiter_of(head, start, is_whole))?;
    Some((delimiter, row_at(head, start, delimiter, is_whole, drop)?))
}

/// Adds the whole rows that follow those in `rows`, and returns where the last ends.
fn add_rows(bytes: &[u8], delimiter: u8, is_whole: bool, rows: &mut Vec<Row>) -> Option<usize> {
    loop {
        let end = rows.last().map(|row| row.place.end);
        let start = end.unwrap_or(0);
        let Some(row) = (start < bytes.len()).then(|| row_at(bytes, start, delimiter, is_whole, drop)).flatten() else {
            return end;
        };
        rows.push(row);
    }
}

fn unclosed() -> Fault {
    Fault::data("broken CSV: a quote in this row is not closed")
}

/// What the header says.
struct Table<'a> {
    delimiter: u8,
    names: Vec<Vec<u8>>,
    scopes: Vec<Scope<'a>>,
}

impl<'a> Table<'a> {
    /// Also returns the header as a copy should have it. It is examined too: a file may have none, and start with data.
    fn read(examiner: &mut Examiner<'a>, head: &Block, header: &Row, delimiter: u8) -> Result<(Self, Vec<u8>)> {
        let (record, mut cells, mut out) = (examiner.job.fields.scope(), Cells::new(delimiter), Vec::new());
        cells.locate(&head.bytes, header);
        let names: Vec<_> = (0..header.cells).map(|column| cells.decode(&head.bytes, column).to_vec()).collect();
        let scopes: Vec<_> = names.iter().map(|name| record.column(name)).collect();
        let position = Position { record: 0, line: head.line_at(header.place.start) };

        let (mut copied, mut originals) = (0, HashMap::new());
        for (column, (name, scope)) in names.iter().zip(&scopes).enumerate() {
            examiner.log.tally.fields_met |= scope.meet(Shape::Text).map_err(|fault| fault.at(position.line))?;
            if let Some(taken) = scope.segments_name().filter(|added| names.iter().any(|name| name == added.as_bytes()))
                && examiner.job.operation.product() == Product::Segmented
            {
                return Err(name_taken(taken).at(position.line));
            }
            let Scope::Everything = record else {
                examiner.log.tally.see_field(String::from_utf8_lossy(name).into());
                continue;
            };
            let edited = match examiner.examine(name, &mut Cell { position, name })? {
                Answer::Replace(edited) => {
                    cells.replace(&head.bytes, column, edited, &mut copied, &mut out);
                    edited
                }
                Answer::Drop(_) => {
                    return Err(Fault::data("the header holds a token, and cannot be dropped").at(position.line));
                }
                _ => name,
            };
            if *originals.entry(edited.to_vec()).or_insert(name) != name {
                return Err(keys_collide(edited).at(position.line));
            }
        }
        out.extend_from_slice(&head.bytes[copied..]);
        Ok((Self { delimiter, names, scopes }, out))
    }

    fn process_block(
        &self,
        examiner: &mut Examiner,
        Piece { block, out, own: rows, .. }: &mut Piece<Vec<Row>>,
    ) -> Result<()> {
        let (bytes, job) = (&block.bytes[..], examiner.job);
        let (is_text, is_copy) = (check_text(bytes).is_ok(), job.operation.product().is_copy());
        let reads_all = job.fields.reads_all();
        let (mut marks, mut lines) = (Marks::new(examiner.sieve, bytes)?, LineCounter::new(block));
        let (mut cells, mut copied) = (None, 0);
        for row in rows.iter().filter(|row| row.cells > 0) {
            let survives = if let Err(fault) = self.check(row, if is_text { b"" } else { &bytes[row.place.clone()] }) {
                let line = lines.line_at(row.place.start);
                if !job.skip_broken {
                    return Err(fault.at(line).with(Remedy::SkipBroken));
                }
                examiner.log.skip_broken(line, fault);
                false
            } else if reads_all
                && !row.is_irregular
                && !marks.minds_escape(b'"'.into())
                && !marks.touch(row.place.clone())
            {
                examiner.log.end_record(true);
                true
            } else {
                let cells = cells.get_or_insert_with(|| Cells::new(self.delimiter));
                cells.locate(bytes, row);
                self.process_row(examiner, bytes, cells, lines.line_at(row.place.start), &mut copied, out)?
            };
            if !survives && is_copy {
                out.extend_from_slice(&bytes[copied..row.place.start]);
                copied = row.place.end;
            }
        }
        if is_copy {
            out.extend_from_slice(&bytes[copied..]);
        }
        Ok(())
    }

    /// `unchecked` is the row, unless it is known to be text.
    #[inline]
    fn check(&self, row: &Row, unchecked: &[u8]) -> Result<()> {
        if !unchecked.is_empty() {
            check_text(unchecked).map_err(|(_, fault)| fault)?;
        }
        if row.is_unclosed {
            return Err(unclosed());
        }
        if row.cells != self.names.len() {
            let (cells, columns, delimiter) = (row.cells, self.names.len(), char::from(self.delimiter));
            let cause = format!(
                "broken CSV: by {delimiter:?}, the count of cells is {columns} in the first row, but {cells} here"
            );
            return Err(Fault::data(cause));
        }
        Ok(())
    }

    /// Returns whether the row survives. With segments, it becomes a line of JSON.
    fn process_row(
        &self,
        examiner: &mut Examiner,
        bytes: &[u8],
        cells: &mut Cells,
        line: u64,
        copied: &mut usize,
        out: &mut Vec<u8>,
    ) -> Result<bool> {
        let is_segmented = examiner.job.operation.product() == Product::Segmented;
        let position = Position { record: examiner.log.record(), line };
        let (mut survives, mut has_text) = (true, examiner.job.fields.reads_all());
        for (column, (name, scope)) in self.names.iter().zip(&self.scopes).enumerate() {
            if !scope.is_text() && !is_segmented {
                continue;
            }
            // An empty cell with no quotes is how writers spell null.
            has_text |= scope.is_text() && !cells.places[column].is_empty();
            cells.decode(bytes, column);
            if is_segmented {
                write_key(if column == 0 { b'{' } else { b',' }, name, out);
                write_string(cells.text(), out);
            }
            if scope.is_text() {
                match examiner.examine(cells.text(), &mut Cell { position, name })? {
                    Answer::Replace(edited) => cells.replace(bytes, column, edited, copied, out),
                    Answer::Drop(_) => survives = false,
                    Answer::Segments(segments) => {
                        write_key(b',', scope.segments_name().unwrap_or("segments").as_bytes(), out);
                        segments.write_json(out);
                    }
                    Answer::Keep | Answer::Display(_) => {}
                }
            }
        }
        if is_segmented {
            out.extend(b"}\n");
        }
        examiner.log.end_record(has_text);
        Ok(survives)
    }
}

fn write_key(before: u8, name: &[u8], out: &mut Vec<u8>) {
    out.push(before);
    write_string(name, out);
    out.push(b':');
}

/// The cells of one row.
struct Cells {
    delimiter: u8,
    places: Vec<Range<usize>>,
    decoder: csv_core::Reader,
    decoded: Vec<u8>,
}

impl Cells {
    fn new(delimiter: u8) -> Self {
        Self {
            delimiter,
            places: Vec::new(),
            decoder: ReaderBuilder::new().delimiter(delimiter).build(),
            decoded: Vec::new(),
        }
    }

    fn locate(&mut self, bytes: &[u8], row: &Row) {
        self.places.clear();
        row_at(&bytes[..row.place.end], row.place.start, self.delimiter, true, |place| self.places.push(place));
    }

    fn decode(&mut self, bytes: &[u8], column: usize) -> &[u8] {
        let written = &bytes[self.places[column].clone()];
        self.decoded.clear();
        match written {
            [b'"', inner @ .., b'"'] if !inner.contains(&b'"') => self.decoded.extend_from_slice(inner),
            [b'"', ..] => {
                self.decoded.resize(written.len(), 0);
                self.decoder.reset();
                let (result, _, len) = self.decoder.read_field(written, &mut self.decoded);
                debug_assert_eq!(result, ReadFieldResult::InputEmpty, "the crate sees one cell too");
                self.decoded.truncate(len);
            }
            _ => self.decoded.extend_from_slice(written),
        }
        &self.decoded
    }

    /// The cell that was decoded last.
    fn text(&self) -> &[u8] {
        &self.decoded
    }

    /// Brings the copy up to a cell's end, with `text` in that cell. It keeps its quotes, or gains them if it must.
    fn replace(&self, bytes: &[u8], column: usize, text: &[u8], copied: &mut usize, out: &mut Vec<u8>) {
        let place = &self.places[column];
        out.extend_from_slice(&bytes[std::mem::replace(copied, place.end)..place.start]);
        // Without quotes, an empty cell would be null, or alone in its row a blank line.
        let style =
            if bytes[place.start] == b'"' || text.is_empty() { QuoteStyle::Always } else { QuoteStyle::Necessary };
        let mut encoder =
            WriterBuilder::new().delimiter(self.delimiter).quote_style(style).terminator(Terminator::CRLF).build();
        let start = out.len();
        // At worst each byte is a quote and doubles, and there are two more around them.
        out.resize(start + 2 * text.len() + 2, 0);
        let (_, _, len) = encoder.field(text, &mut out[start..]);
        let (_, closing) = encoder.finish(&mut out[start + len..]);
        out.truncate(start + len + closing);
    }
}

/// The place of a cell.
struct Cell<'a> {
    position: Position,
    name: &'a [u8],
}

impl Place for Cell<'_> {
    fn position(&mut self, _: usize) -> Position {
        self.position
    }

    fn field(&self, path: &mut Path) {
        path.key(self.name);
    }
}
