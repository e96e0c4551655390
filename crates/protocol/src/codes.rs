//! Why a call failed. Callers depend on these names, so a released one never changes its meaning.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The value is the exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    Assertion = 1,
    Usage = 2,
    NoSession = 3,
    Daemon = 4,
    Internal = 5,
}

macro_rules! codes {
    ($($kind:ident { $($code:ident $name:literal: $meaning:literal,)* })*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(into = "KindAndCode", from = "KindAndCode")]
        pub enum Code { $($($code,)*)* }

        /// Each code with its kind, name and meaning, in the order of the variants.
        pub const CODES: &[(Code, ErrorKind, &str, &str)] =
            &[$($((Code::$code, ErrorKind::$kind, $name, $meaning),)*)*];
    };
}

// The first of each kind stands for those that have no code of their own.
codes! {
    Assertion {
        NotMet "not_met": "An assertion failed, and waiting longer would not help",
        Timeout "timeout": "The timeout passed before the expected event happened",
        CommandFailed "command_failed": "The command ended, but not with exit code 0",
        NeedsInput "needs_input": "The command is still running, and is waiting for input",
        FailOnMatched "fail_on_matched": "The program printed text that matches `--fail-on`",
        IncompleteCommand "incomplete_command": "The command is incomplete, for example because of an unclosed quote",
        NotRun "not_run": "The command was not run and will not be, because no shell accepted it",
        ShellLost "shell_lost": "Nothing was sent, because the shell that it was meant for has gone, as when ssh drops",
        NoCommand "no_command": "No command has run, so there is no result to check",
        NotTracked "not_tracked": "shell-use cannot track commands in the shell that is at the prompt",
        ProgramExited "program_exited": "The session's program has exited",
        InputRefused "input_refused": "The program or its terminal cannot accept that input",
        OutputDropped "output_dropped": "That command's output is no longer kept",
        SnapshotMismatch "snapshot_mismatch": "The screen differs from the snapshot",
        SnapshotMissing "snapshot_missing": "The snapshot does not exist, and is not created because `CI` is set",
        Crashed "crashed": "The program crashed, hung or left its terminal broken",
        TestsFailed "tests_failed": "At least one test failed",
        ProblemsFound "problems_found": "`doctor` found a problem",
        StepLimit "step_limit": "The model did not finish within `--max-steps`",
        TokenLimit "token_limit": "The token budget, or the limit on one reply, was reached",
        Cancelled "cancelled": "The user cancelled the model's turn, or an `rpc` client cancelled its call",
    }
    Usage {
        InvalidArgument "invalid_argument": "An argument or an environment variable is invalid",
        InvalidPattern "invalid_pattern": "A regular expression is invalid",
        InvalidScript "invalid_script": "A line of a `.su` script is invalid",
        InvalidFile "invalid_file": "A file is not in the expected format",
        CannotRead "cannot_read": "A file that you named cannot be read",
        CannotRun "cannot_run": "The program was not found, or cannot be started",
        MissingTool "missing_tool": "A required external program is missing or cannot be used",
        LimitExceeded "limit_exceeded": "The request exceeds one of shell-use's limits",
        NoTests "no_tests": "`test` found no test to run",
        NoHome "no_home": "There is no home directory, and `SHELL_USE_HOME` is not set",
        NoTerminal "no_terminal": "The verb must be run from a terminal",
        ModelNotConfigured "model_not_configured": "No model, endpoint or key is set",
        ModelRejected "model_rejected": "The model service's API key, URL or certificate was not accepted",
        ContextTooLong "context_too_long": "The request does not fit in the model's context window",
    }
    NoSession {
        SessionNotFound "session_not_found": "No session of the project has that name",
        SessionClosed "session_closed": "The session was closed during the call",
        SessionLost "session_lost": "The session was lost when the daemon crashed, was killed or was stopped from another project",
        RecordingNotFound "recording_not_found": "There is no such recording",
        TranscriptNotFound "transcript_not_found": "The agent has no such transcript",
        DaemonNotRunning "daemon_not_running": "No daemon is running",
    }
    Daemon {
        DaemonUnreachable "daemon_unreachable": "The daemon cannot be reached, or gave no answer",
        DaemonStartFailed "daemon_start_failed": "The daemon could not be started",
        DaemonStopping "daemon_stopping": "The daemon is stopping",
        DaemonFull "daemon_full": "The daemon has reached its limit on sessions, clients or waiting calls",
        OtherUser "other_user": "The daemon or its folder belongs to another user",
        OtherSandbox "other_sandbox": "The daemon sees different files or has different privileges than the caller",
        Sandboxed "sandboxed": "The caller's sandbox lets no session outlive the call, so use `batch` or the MCP server",
        SessionBusy "session_busy": "The session was too busy to answer, for example with a slow search",
        ProtocolMismatch "protocol_mismatch": "The running daemon is of another version, and still has sessions",
        BadRequest "bad_request": "The daemon cannot parse the request",
    }
    Internal {
        Internal "internal": "Anything else",
        CannotWrite "cannot_write": "A file or stream cannot be written",
        SessionFailed "session_failed": "An internal error in shell-use ended the session",
        ModelFailed "model_failed": "The model's service failed, or cannot be reached",
    }
}

impl Code {
    pub fn kind(self) -> ErrorKind {
        CODES[self as usize].1
    }

    /// For a failure of which only the exit code is known.
    pub fn of_exit_code(exit_code: Option<i32>) -> Self {
        let first = CODES.iter().find(|&&(_, kind, ..)| Some(kind as i32) == exit_code);
        first.map_or(Self::Internal, |&(code, ..)| code)
    }
}

/// A code in JSON.
#[derive(Serialize, Deserialize, JsonSchema)]
struct KindAndCode {
    kind: ErrorKind,
    code: Option<String>,
}

impl From<Code> for KindAndCode {
    fn from(code: Code) -> Self {
        Self { kind: code.kind(), code: Some(CODES[code as usize].2.into()) }
    }
}

impl From<KindAndCode> for Code {
    fn from(KindAndCode { kind, code }: KindAndCode) -> Self {
        match CODES.iter().find(|&&(_, _, name, _)| Some(name) == code.as_deref()) {
            Some(&(known, ..)) => known,
            None => Self::of_exit_code(Some(kind as i32)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_code_stands_for_the_first_of_its_kind() {
        let code: Code = serde_json::from_str(r#"{"kind":"no_session","code":"new"}"#).unwrap();
        assert_eq!(code, Code::SessionNotFound);
    }
}
