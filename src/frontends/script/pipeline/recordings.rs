//! Copies a run's recordings into its folder, each named after the stage in which it began.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use shell_use_media::cast::{self, RecordingFile};
use shell_use_protocol::{Result, cannot_write};

use crate::verbs::Context;

const FOLDER: &str = "recordings";

pub struct RecordingCopier {
    /// Where each goes, and how long it was when last copied. `None` for an earlier run's.
    copies: HashMap<PathBuf, Option<(PathBuf, u64)>>,
    /// Starts the name of each new copy.
    pub stage: String,
}

fn own_recordings(context: &Context) -> Vec<RecordingFile> {
    let is_own = |session: &str| context.names.own_name(session).is_some();
    cast::list_where(context.client.home(), &context.caller.project, is_own)
}

impl RecordingCopier {
    pub fn new(context: &Context) -> Self {
        let copies = own_recordings(context).into_iter().map(|kept| (kept.path, None)).collect();
        Self { copies, stage: "00-start".into() }
    }

    pub fn copy(&mut self, context: &Context) -> Result<()> {
        for kept in own_recordings(context) {
            let copy = self.copies.entry(kept.path.clone());
            let copy = copy.or_insert_with(|| Some((unused_path(&self.stage), 0)));
            if let Some((path, bytes)) = copy.as_mut().filter(|(_, bytes)| *bytes != kept.bytes) {
                let copied = fs::create_dir_all(FOLDER).and_then(|()| fs::copy(&kept.path, &path));
                *bytes = copied.map_err(cannot_write(path))?;
            }
        }
        Ok(())
    }
}

fn unused_path(stage: &str) -> PathBuf {
    let suffixes = [String::new()].into_iter().chain((2..).map(|number| format!("-{number}")));
    let mut paths = suffixes.map(|suffix| Path::new(FOLDER).join(format!("{stage}{suffix}.cast")));
    paths.find(|path| !path.exists()).expect("the numbers do not end")
}
