//! Copies a run's recordings into its folder, each named after the stage in which it began.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context as _;

use crate::media::cast::{self, Kept};
use crate::protocol::Result;
use crate::support::files;
use crate::verbs::Context;

const FOLDER: &str = "recordings";

pub struct Recordings {
    /// Where each goes, and how long it was when last copied. `None` for an earlier run's.
    copies: HashMap<PathBuf, Option<(PathBuf, u64)>>,
    stage: String,
}

fn own(context: &Context) -> Vec<Kept> {
    cast::kept_of(&context.client.home, |session| context.preset.own_name(session).is_some())
}

impl Recordings {
    pub fn new(context: &Context) -> Self {
        let copies = own(context).into_iter().map(|kept| (kept.path, None)).collect();
        Self { copies, stage: "00-start".into() }
    }

    pub fn begin_stage(&mut self, number: usize, name: &str) {
        self.stage = format!("{number:02}-{}", files::slug(name));
    }

    pub fn copy(&mut self, context: &Context) -> Result<()> {
        for kept in own(context) {
            let copy = self.copies.entry(kept.path.clone());
            let copy = copy.or_insert_with(|| Some((unused_path(&self.stage), 0)));
            if let Some((path, bytes)) = copy.as_mut().filter(|(_, bytes)| *bytes != kept.bytes) {
                let copied = fs::create_dir_all(FOLDER).and_then(|()| fs::copy(&kept.path, &path));
                *bytes = copied.with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
        Ok(())
    }
}

fn unused_path(stage: &str) -> PathBuf {
    let numbered = (2..).map(|number| format!("{stage}-{number}.cast"));
    let mut paths = [format!("{stage}.cast")]
        .into_iter()
        .chain(numbered)
        .map(|name| Path::new(FOLDER).join(name));
    paths.find(|path| !path.exists()).expect("the numbers do not end")
}
