//! Keeps a static glibc from loading Name Service Switch (NSS) modules.
//!
//! It would load those that `nsswitch.conf` names, which need a shared glibc, and crash. So each
//! database that this binary can reach is pinned to the services that are built in.

/// For a binary that is linked statically, before any lookup is under way.
pub fn pin_nss_databases() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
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
