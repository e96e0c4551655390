//! From the tests that were found to the runs that are wanted: filters, shells, sizes, shard, repeats.

use std::collections::BTreeSet;
use std::path::PathBuf;

use shell_use_protocol::{Code, Result, Shell, quote};
use shell_use_support::{files, text};
use shell_use_term::{Size, Widths};

use super::discovery::DiscoveredTest;
use super::{TestOptions, last_failed};
use crate::verbs::sized_snapshot;
use shell_use_support::words;

/// One test, with one shell and size, once.
#[derive(Clone, Copy)]
pub struct TestCase<'a> {
    pub test: &'a DiscoveredTest,
    /// From `--shell`, if that makes a difference to the test.
    pub shell: Option<Shell>,
    /// From `--size`, on its `test` line or of the runner.
    pub size: Option<Size>,
    /// From 1, with `--repeat`.
    pub repeat: Option<u32>,
}

impl DiscoveredTest {
    pub fn file(&self) -> String {
        text::one_line(&self.location.file.to_string_lossy())
    }

    /// A file with no `test` line gives its own.
    pub fn short_name(&self) -> String {
        let stem = || self.location.file.file_stem().unwrap_or_default().to_string_lossy().into();
        text::one_line(&self.name.clone().unwrap_or_else(stem))
    }

    fn title(&self) -> String {
        match self.name {
            Some(_) => format!("{} > {}", self.file(), self.short_name()),
            None => self.file(),
        }
    }
}

impl TestCase<'_> {
    /// What distinguishes it from the other cases of its test.
    fn variant(&self) -> String {
        let shell = self.shell.map(|shell| format!(" [{shell}]"));
        let size = self.size.map(|size| format!(" [{size}]"));
        shell
            .into_iter()
            .chain(size)
            .chain(self.repeat.map(|repeat| format!(" #{repeat}")))
            .collect()
    }

    /// Absolute, and sorted.
    pub fn snapshots(&self) -> BTreeSet<PathBuf> {
        self.test.snapshots.iter().map(|file| sized_snapshot(file, self.size)).collect()
    }

    /// The command that runs it again. It may be passed on, so it has no absolute path.
    pub fn command(&self, options: &TestOptions) -> String {
        let file = files::portable_path(&self.test.location.file).display().to_string();
        let mut words = vec!["shell-use".into(), "test".into(), file];
        words.extend(self.test.name.as_ref().map(|name| format!("--filter={name}")));
        words.extend(self.shell.map(|shell| format!("--shell={shell}")));
        let size = self.size.filter(|_| self.test.options.size.is_empty());
        words.extend(size.map(|size| format!("--size={size}")));
        words.extend((options.widths == Some(Widths::Legacy)).then(|| "--widths=legacy".into()));
        words.extend(options.strict_exit.then(|| "--strict-exit".into()));
        words::join(&words)
    }

    pub fn artifacts_name(&self) -> String {
        let file = self.test.name.as_ref().and(self.test.location.file.file_stem());
        let label = format!("{} {}", file.unwrap_or_default().display(), self.name());
        shell_use_testkit::artifacts_folder_name(&self.title(), &label)
    }

    pub fn title(&self) -> String {
        self.test.title() + &self.variant()
    }

    pub fn name(&self) -> String {
        self.test.short_name() + &self.variant()
    }
}

fn distinct<T: Copy + PartialEq>(values: &[T]) -> Vec<Option<T>> {
    let firsts = values.iter().enumerate().filter(|&(index, it)| !values[..index].contains(it));
    if values.is_empty() { vec![None] } else { firsts.map(|(_, it)| Some(*it)).collect() }
}

fn is_wanted(
    test: &DiscoveredTest,
    TestOptions { filter, tag, exclude_tag, .. }: &TestOptions,
) -> bool {
    let has_any = |tags: &[String]| tags.iter().any(|tag| test.options.tag.contains(tag));
    (filter.is_empty() || filter.iter().any(|text| test.title().contains(text)))
        && (tag.is_empty() || has_any(tag))
        && !has_any(exclude_tag)
}

fn variants<'a>(test: &'a DiscoveredTest, options: &TestOptions) -> Vec<TestCase<'a>> {
    let shells = distinct(if test.opens_default_shell { &options.shell } else { &[] });
    let sizes =
        distinct(if test.options.size.is_empty() { &options.size } else { &test.options.size });
    let with_shell =
        |shell| sizes.iter().map(move |&size| TestCase { test, shell, size, repeat: None });
    shells.into_iter().flat_map(with_shell).collect()
}

pub fn cases<'a>(tests: &'a [DiscoveredTest], options: &TestOptions) -> Result<Vec<TestCase<'a>>> {
    let TestOptions { filter, tag, shard, repeat, .. } = options;
    let wanted: Vec<_> = tests.iter().filter(|test| is_wanted(test, options)).collect();
    if wanted.is_empty() {
        let texts: Vec<_> = filter.iter().chain(tag).map(|text| quote(text)).collect();
        let message = match texts.is_empty() {
            true => "every test has a tag that is excluded".into(),
            false => format!("no test found that matches {}", texts.join(" or ")),
        };
        return Err(Code::NoTests.error(message).with_hint("--list shows the tests"));
    }
    let failed = options.last_failed.then(last_failed::read);
    let of_test = |test| match &failed {
        None => variants(test, options),
        Some(failed) => (failed.iter().filter(|it| it.is_of(test)))
            .map(|it| TestCase { test, shell: it.shell, size: it.size, repeat: None })
            .collect(),
    };
    let all: Vec<_> = wanted.into_iter().flat_map(of_test).collect();
    if all.is_empty() {
        return Err(
            Code::NoTests.error("none of these tests failed when it last ran from this directory")
        );
    }
    let own =
        all.into_iter().enumerate().filter(|(index, _)| shard.is_none_or(|s| s.holds(*index)));
    let repeats = |(_, case)| {
        (1..=*repeat).map(move |nth| TestCase { repeat: (*repeat > 1).then_some(nth), ..case })
    };
    Ok(own.flat_map(repeats).collect())
}
