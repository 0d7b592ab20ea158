#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    toksplit_fuzz::streams_follow_the_model(data);
    toksplit_fuzz::text_files_ignore_block_edges(data);
});
