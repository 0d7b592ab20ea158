#![no_main]

use toksplit_fuzz::*;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    on_small_map(data, splitting_follows_the_model);
    on_small_map(data, threads_change_nothing_under_a_normalizer);
});
