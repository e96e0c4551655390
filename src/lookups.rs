//! Makes lookups of users and hosts safe in a binary that `build.rs` has linked statically. That
//! reads `nsswitch.conf`, so it is done only when a lookup may follow.

use std::env;

const IS_STATIC: bool = cfg!(any(static_glibc, target_feature = "crt-static"));

/// Call it before any thread starts. `std::env::home_dir`, which dependencies use too, looks the
/// user up when `HOME` is unset or empty.
pub fn prepare_user_lookups() {
    if IS_STATIC && env::var_os("HOME").is_none_or(|home| home.is_empty()) {
        shell_use_sys::pin_nss_databases();
    }
}

/// Call it before the first lookup.
pub fn prepare_host_lookups() {
    if IS_STATIC {
        shell_use_sys::pin_nss_databases();
    }
}
