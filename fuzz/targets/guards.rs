#![no_main]

use toksplit_fuzz::*;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    on_small_map(data, scrubbing_and_escaping_leave_no_token);
    on_small_map(data, rows_that_lie_end_to_end_stay_apart);
});
