//! Folders named `key=value`, which readers of a dataset turn into a column.

use super::Result;
use super::file::FileRun;

/// Examines the names of the partitions that a file lies in.
pub fn examine(run: &mut FileRun) -> Result<()> {
    let path = &run.task.name[..];
    if !run.job.fields.reads_all() || !path.contains(&b'=') {
        return Ok(());
    }
    let folders = || path.rsplit(|&byte| std::path::is_separator(byte.into())).skip(1);
    run.preamble(|examiner| {
        for folder in folders() {
            let Some(end) = folder.iter().position(|&byte| byte == b'=') else { continue };
            let key = String::from_utf8_lossy(&folder[..end]);
            examiner.examine_name(&percent_decoded(folder), &key, "the folder of the partition")?;
        }
        Ok(())
    })
}

fn percent_decoded(mut name: &[u8]) -> Vec<u8> {
    let mut decoded = Vec::new();
    while let Some(&byte) = name.split_off_first() {
        let code = name
            .get(..2)
            .filter(|_| byte == b'%')
            .and_then(|hex| u8::from_str_radix(str::from_utf8(hex).ok()?, 16).ok());
        decoded.push(code.unwrap_or(byte));
        name = &name[2 * usize::from(code.is_some())..];
    }
    decoded
}
