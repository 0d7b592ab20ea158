//! Arrow's file and stream formats, and any batches of Arrow on their way to JSON Lines.

mod convert;
mod hidden;
mod json;
mod leaves;
mod nesting;
pub mod schema;

use std::io::{BufReader, BufWriter, Cursor, Read, Seek, SeekFrom, Write};

use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_ipc::CompressionType;
use arrow_ipc::reader::{FileReader, StreamReader, read_footer_length};
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use arrow_schema::{ArrowError, SchemaRef};
use leaves::Table;

use super::Named;
use crate::corpus::file::FileRun;
use crate::corpus::io::{Encoding, Input, Output, Target, read_head, unpacked};
use crate::corpus::operations::Product;
use crate::corpus::pipeline::Supply;
use crate::corpus::{Fault, Result};

const FILE_MAGIC: &[u8] = b"ARROW1";
/// How much of the start is searched for the first batch, which tells the codec.
const HEAD_BYTES: usize = 1 << 16;
const BUFFER_BYTES: usize = 1 << 18;

/// Processes one file. It is written again in the same one of the two formats, with the same codec.
pub fn process(run: &mut FileRun, mut input: Input, output: &mut Output) -> Result<()> {
    let mut head = Vec::new();
    read_head(&mut input, &mut head, |head| head.len() >= HEAD_BYTES)?;
    if head.starts_with(FILE_MAGIC) {
        let options = options_like(&head)?;
        return process_file(run, BufReader::new(input.seekable(head)?), options, output);
    }
    let (mut stream, mut head) = (unpacked(head, input)?, Vec::new());
    read_head(&mut stream, &mut head, |head| head.len() >= HEAD_BYTES)?;
    let options = options_like(&head)?;
    if head.starts_with(FILE_MAGIC) {
        // Its index is at its end, and an archive cannot be read from there.
        stream.read_to_end(&mut head)?;
        return process_file(run, Cursor::new(head), options, output);
    }
    // Anything else would be taken for the length of a huge message.
    if !head.starts_with(&[0xFF; 4]) {
        return Err(Fault::data("this is neither an Arrow file nor an Arrow stream"));
    }
    let mut reader = StreamReader::try_new(BufReader::new(Cursor::new(head).chain(stream)), None)?;
    if writes_own_format(run, output)? {
        let table = read_schema(run, reader.schema(), false)?;
        let mut writer = StreamWriter::try_new_with_options(buffered(output), &table.new_schema, options)?;
        process_batches(run, &table, &mut reader, |_, batch| Ok(batch.map_or(Ok(()), |batch| writer.write(batch))?))?;
        writer.into_inner()?.flush()?;
    } else {
        process_as_text(run, &mut reader, output)?;
    }
    if reader.get_mut().read(&mut [0])? > 0 {
        return Err(Fault::data("more follows the end of the Arrow stream"));
    }
    Ok(())
}

fn process_file(
    run: &mut FileRun,
    mut file: impl Read + Seek + Send,
    options: IpcWriteOptions,
    output: &mut Output,
) -> Result<()> {
    check_footer(&mut file)?;
    let mut reader = FileReader::try_new(file, None)?;
    let (schema, metadata) = (reader.schema(), reader.custom_metadata().clone());
    // The reader takes a message of no type for the end, whatever follows.
    let missing = || Err(ArrowError::IpcError("a batch that the footer lists is missing".into()));
    let batches = (0..reader.num_batches()).map(|_| reader.next().unwrap_or_else(missing));
    let mut reader = RecordBatchIterator::new(batches, schema);
    if !writes_own_format(run, output)? {
        return process_as_text(run, &mut reader, output);
    }
    let table = read_schema(run, reader.schema(), false)?;
    let mut writer = FileWriter::try_new_with_options(buffered(output), &table.new_schema, options)?;
    metadata.iter().for_each(|(key, value)| writer.write_metadata(key, value));
    process_batches(run, &table, &mut reader, |_, batch| Ok(batch.map_or(Ok(()), |batch| writer.write(batch))?))?;
    Ok(writer.into_inner()?.flush()?)
}

/// Refuses a footer that lists more than the file holds. The reader would clear that much memory before it noticed.
fn check_footer(file: &mut (impl Read + Seek)) -> Result<()> {
    let past_end = || Fault::data("the file is cut off or damaged: it points past its own end");
    let (size, mut trailer) = (file.seek(SeekFrom::End(0))?, [0; 10]);
    let end = file.seek(SeekFrom::Start(size.checked_sub(trailer.len() as u64).ok_or_else(past_end)?))?;
    file.read_exact(&mut trailer)?;
    let (len, mut footer) = (read_footer_length(trailer)? as u64, Vec::new());
    file.seek(SeekFrom::Start(end.checked_sub(len).ok_or_else(past_end)?))?;
    file.take(len).read_to_end(&mut footer)?;
    // The reader says what is wrong with a footer that does not parse.
    let Ok(footer) = arrow_ipc::root_as_footer(&footer) else { return Ok(()) };
    let fits = |len: i64| u64::try_from(len).is_ok_and(|len| len <= size);
    let mut blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
    if blocks.all(|block| fits(block.metaDataLength().into()) && fits(block.bodyLength())) {
        Ok(())
    } else {
        Err(past_end())
    }
}

/// Whether a binary input is written in its own format. Segments go to standard output, or to a name that says so, as
/// JSON Lines.
pub fn writes_own_format(run: &FileRun, output: &Output) -> Result<bool> {
    if output.encoding() == Encoding::Printable {
        return Err(Fault::data("a terminal cannot show this format. Write it to a file"));
    }
    let is_text = |target: &Target| {
        matches!(target, Target::Stdout) || Named::of(target.name()).format.is_some_and(|f| !f.is_binary)
    };
    Ok(run.product().is_copy()
        || (run.product() == Product::Segmented && !run.task.target.as_ref().is_some_and(is_text)))
}

/// Processes batches whose product is JSON Lines, a listing or nothing.
pub fn process_as_text(
    run: &mut FileRun,
    reader: &mut (impl RecordBatchReader + Send),
    output: &mut Output,
) -> Result<()> {
    let table = read_schema(run, reader.schema(), run.product() == Product::Segmented)?;
    process_batches(run, &table, reader, |text, _| Ok(output.write_all(text)?))
}

fn read_schema<'a>(run: &mut FileRun<'a>, schema: SchemaRef, is_for_json: bool) -> Result<Table<'a>> {
    run.preamble(|examiner| Table::new(examiner, schema.clone(), is_for_json))
}

/// A batch on its way.
#[derive(Default)]
struct Part {
    batch: Option<RecordBatch>,
    first_row: u64,
}

/// `write` gets the text that each batch gives, and the batch as it has become.
fn process_batches<'a>(
    run: &mut FileRun<'a>,
    table: &Table<'a>,
    reader: &mut (impl RecordBatchReader + Send),
    mut write: impl FnMut(&[u8], Option<&RecordBatch>) -> Result<()> + Send,
) -> Result<()> {
    let mut next_row = 1;
    run.parts(
        |_, part: &mut Part| {
            let Some(batch) = reader.next().transpose()? else { return Ok(Supply::Exhausted) };
            (part.first_row, next_row) = (next_row, next_row + batch.num_rows() as u64);
            part.batch = Some(batch);
            Ok(Supply::More)
        },
        |examiner, part, flush| {
            let batch = table.process(examiner, part.batch.take().expect("it was read"), part.first_row, flush)?;
            if table.is_for_json {
                return json::write_lines(batch, &mut examiner.listing);
            }
            part.batch = Some(batch);
            Ok(())
        },
        // A batch with no rows has lost its dictionaries, which a file could not replace.
        |text, part| write(text, part.and_then(|part| part.batch.take()).filter(|batch| batch.num_rows() > 0).as_ref()),
    )
}

fn buffered<'a>(output: &'a mut Output) -> BufWriter<&'a mut (dyn Write + Send)> {
    BufWriter::with_capacity(BUFFER_BYTES, output)
}

fn options_like(head: &[u8]) -> Result<IpcWriteOptions> {
    Ok(IpcWriteOptions::default().try_with_compression(codec(head))?)
}

/// The codec of the first batch in `head`. The readers do not tell it, and a miss only makes the output larger.
fn codec(head: &[u8]) -> Option<CompressionType> {
    let mut messages = (0..head.len()).step_by(8).filter_map(|at| {
        let (length, rest) = head[at..].strip_prefix(&[0xFF; 4])?.split_first_chunk()?;
        arrow_ipc::root_as_message(rest.get(..u32::from_le_bytes(*length) as usize)?).ok()
    });
    let batch = messages.find_map(|message| {
        message.header_as_record_batch().or_else(|| message.header_as_dictionary_batch()?.data())
    })?;
    Some(batch.compression()?.codec())
}
