#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    toksplit_fuzz::search_agrees_with_the_plain_automaton(data);
});
