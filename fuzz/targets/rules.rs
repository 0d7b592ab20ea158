#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    toksplit_fuzz::splitting_follows_the_model(data);
    toksplit_fuzz::scrubbing_and_escaping_leave_no_token(data);
});
