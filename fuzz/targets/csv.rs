#![no_main]

use toksplit_fuzz::*;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    csv_files_ignore_block_edges(data);
});
