//! The one error type.

use std::fmt;
use std::panic::Location;

use shell_use_protocol::to_json;
use shell_use_testkit::TestFailure;

/// The result of every call that can fail.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why a call has failed. It prints the caller's line, the reason and the screen, also through
/// `unwrap` and when a test returns it.
///
/// ```
/// # let terminal = shell_use_sdk::Terminal::run(["echo", "hello"])?;
/// let error = terminal.expect_text("goodbye").unwrap_err();
/// assert_eq!((error.code(), error.screen()), ("program_exited", Some("hello")));
/// # shell_use_sdk::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    code: String,
    cause: shell_use_protocol::Error,
    step: String,
    location: &'static Location<'static>,
}

impl Error {
    pub(crate) fn new(
        cause: shell_use_protocol::Error,
        step: &str,
        location: &'static Location<'static>,
    ) -> Self {
        let code = to_json(cause.code)["code"].as_str().unwrap_or_default().into();
        Self(Box::new(Details { code, cause, step: step.into(), location }))
    }

    pub(crate) fn cause(&self) -> &shell_use_protocol::Error {
        &self.0.cause
    }

    /// The same code as the command line gives, such as `timeout`, `crashed` or `snapshot_mismatch`.
    pub fn code(&self) -> &str {
        &self.0.code
    }

    /// The reason alone.
    pub fn message(&self) -> &str {
        &self.0.cause.message
    }

    /// What the terminal showed at the time, if that matters to the failure.
    pub fn screen(&self) -> Option<&str> {
        self.0.cause.screen.as_deref()
    }

    /// The call in your code.
    pub fn location(&self) -> &'static Location<'static> {
        self.0.location
    }
}

pub(crate) fn line_of(location: &Location<'_>) -> shell_use_testkit::Location {
    shell_use_testkit::Location { file: location.file().into(), line: location.line() as usize }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        TestFailure::new(&line_of(self.0.location), &self.0.step, &self.0.cause).fmt(f)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
