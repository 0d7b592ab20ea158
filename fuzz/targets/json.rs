#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    toksplit_fuzz::json_agrees_with_serde(data);
    toksplit_fuzz::json_files_ignore_block_edges(data);
    toksplit_fuzz::csv_files_ignore_block_edges(data);
});
