//! Failures that are ignored on purpose still leave a trace.

use std::fmt::Display;
use std::panic::Location;

pub trait LogFailure<T> {
    /// As `ok`. `action` says what has failed, as in "remove the socket".
    fn log_failure(self, action: &str) -> Option<T>;
}

impl<T, E: Display> LogFailure<T> for Result<T, E> {
    #[track_caller]
    fn log_failure(self, action: &str) -> Option<T> {
        let place = Location::caller();
        self.inspect_err(|error| tracing::debug!(%place, "cannot {action}: {error}")).ok()
    }
}
