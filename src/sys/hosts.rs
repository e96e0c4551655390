//! Looking up hosts by name.

/// A static glibc would load the modules that `nsswitch.conf` names, which may be another glibc's,
/// and crash. It has these two built in. Call it before the first lookup.
pub fn prepare_host_lookups() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if cfg!(any(static_glibc, target_feature = "crt-static")) {
        use std::ffi::{c_char, c_int};
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
        }
        static ONCE: std::sync::Once = std::sync::Once::new();
        ONCE.call_once(|| {
            // SAFETY: both are C strings, and no lookup is under way.
            unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
        });
    }
}
