//! Keeps a static glibc from loading Name Service Switch (NSS) modules.
//!
//! It would load those that `nsswitch.conf` names, which need a shared glibc, and crash. So each
//! database that this binary can reach is pinned to the services that are built in. That reads
//! `nsswitch.conf`, so it is done only when a lookup may follow.

/// Call it before any thread starts. `std::env::home_dir`, which dependencies use too, looks the
/// user up when `HOME` is unset or empty.
pub fn prepare_user_lookups() {
    if std::env::var_os("HOME").is_none_or(|home| home.is_empty()) {
        pin_databases();
    }
}

/// Call it before the first lookup.
pub fn prepare_host_lookups() {
    pin_databases();
}

fn pin_databases() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if cfg!(any(static_glibc, target_feature = "crt-static")) {
        use std::ffi::{c_char, c_int};
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
        }
        static ONCE: std::sync::Once = std::sync::Once::new();
        let pins = [(c"passwd", c"files"), (c"hosts", c"files dns"), (c"services", c"files")];
        ONCE.call_once(|| {
            for (database, services) in pins {
                // SAFETY: both are C strings, and no lookup is under way.
                unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
            }
        });
    }
}
