//! The folders that a sandboxed program may write to.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use shell_use_protocol::Result;
use shell_use_support::container_engine::mountable_temp_dir;
use shell_use_support::files;
use shell_use_support::logging::LogFailure;

use crate::inputs::copy_inputs;

pub struct ScratchDir(PathBuf);

impl Drop for ScratchDir {
    fn drop(&mut self) {
        files::remove_folder(&self.0).log_failure("remove a sandbox's folder");
    }
}

impl ScratchDir {
    pub const WORK: &str = "work";

    pub fn new(inputs: &[(PathBuf, PathBuf)]) -> Result<Self> {
        let root = mountable_temp_dir("su-sandbox-").context("cannot make a scratch directory")?;
        let scratch = Self(root.keep());
        // Some apps count on the folders that every real home has.
        for folder in ["home/.cache", "home/.config", "home/.local/share", "tmp", Self::WORK] {
            fs::create_dir_all(scratch.0.join(folder))
                .context("cannot make a scratch directory")?;
        }
        copy_inputs(inputs, &scratch.0.join(Self::WORK))?;
        Ok(scratch)
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    /// For a program that sees the scratch folder at `root`.
    pub fn variables(root: &Path) -> [(&'static str, PathBuf); 4] {
        // ncurses would wait a second after each Escape.
        [
            ("HOME", root.join("home")),
            ("TMPDIR", root.join("tmp")),
            ("PWD", root.join(Self::WORK)),
            ("ESCDELAY", "25".into()),
        ]
    }
}
