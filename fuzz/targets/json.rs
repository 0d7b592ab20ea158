#![no_main]

use toksplit_fuzz::*;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    json_agrees_with_serde(data);
    json_files_ignore_block_edges(data);
});
