#![no_main]

use toksplit_fuzz::*;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    on_small_map(data, search_agrees_with_the_plain_automaton);
});
