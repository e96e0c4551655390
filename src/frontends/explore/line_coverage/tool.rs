//! Runs a coverage tool, for a limited time.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use shell_use_protocol::{Code, Result};
use shell_use_support::tool::{self, Version};

/// Go builds its tool when it is first asked for, and a large program's report takes its time.
pub const TIMEOUT: Duration = Duration::from_secs(120);
pub const MAX_OUTPUT_BYTES: u64 = 512 << 20;

pub struct CoverageTool {
    pub name: &'static str,
    pub path: PathBuf,
    pub version: Option<Version>,
}

/// Its stdout.
pub fn output(command: &mut Command, timeout: Duration) -> Result<String> {
    let program = Path::new(command.get_program()).display().to_string();
    tool::run(command, timeout, MAX_OUTPUT_BYTES)
        .map_err(|error| Code::MissingTool.error(format!("{program} failed: {error}")))
}
