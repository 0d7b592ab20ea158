#![no_main]

#[path = "../../tests/rust/vocabulary.rs"]
mod vocabulary;

libfuzzer_sys::fuzz_target!(|data: &[u8]| vocabulary::vocabularies_are_read_or_refused(data));
