#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| shell_use_fuzz::checks::extract(data));
