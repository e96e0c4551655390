//! Which requests a caller in another sandbox may make.

use shell_use_protocol::{Code, Envelope, Result, SHARE_VARIABLE, shares_daemon};
use shell_use_sys::SandboxDifference;

/// The daemon's programs run where the daemon does, so it must not act for a caller that is more
/// confined. One that is less confined may look and type, but its commands would see other files.
pub fn check(envelope: &Envelope, difference: &SandboxDifference) -> Result<()> {
    let SandboxDifference { is_confined, cause } = difference;
    let Envelope { request, accepts_other_sandbox, .. } = envelope;
    // Stopping a daemon that has no session reaches nothing, and lets a caller start its own.
    if shares_daemon() || request.is_stop_if_unused() {
        return Ok(());
    }
    let hint = match is_confined {
        true => format!(
            "use `batch` or the MCP server, or set SHELL_USE_HOME to get a daemon inside this \
             sandbox; only whoever starts a daemon can open it to sandboxes, with {SHARE_VARIABLE}=1"
        ),
        false if *accepts_other_sandbox || !request.runs_a_command() => return Ok(()),
        false => format!(
            "set SHELL_USE_HOME to another folder to get your own daemon, or close this daemon's \
             sessions; or set {SHARE_VARIABLE}=1 to run your commands in the daemon's sandbox"
        ),
    };
    let message = format!("not run: compared with the daemon, this caller {cause}");
    Err(Code::OtherSandbox.error(message).with_hint(hint))
}
