//! Runs the steps of the test that is being written, as the runner will.

use std::path::Path;

use shell_use_protocol::{Caller, Error, Result, SessionName, quote};
use shell_use_testkit::{TestBed, TestEnvironment, TestSetup};
use tokio_util::sync::CancellationToken;

use crate::verbs::{Context, Globals, Invocation};

pub fn start_bed(test_folder: &Path) -> Result<TestBed> {
    TestBed::start(TestSetup::new(TestEnvironment::plain()?, test_folder.into())?)
}

pub fn context(bed: &TestBed, cancel: CancellationToken) -> Result<Context> {
    let caller = Caller { session: SessionName::default(), ..Globals::default().context()?.caller };
    Ok(Context::in_test(bed, bed.endpoint().cancellable_client(cancel), caller))
}

pub fn run(words: &[&str], context: &mut Context) -> Result<()> {
    let invocation = Invocation::match_quickly(words).and_then(|it| Invocation::of(it).ok());
    let invalid = || Error::usage(format!("{} is not a valid step", quote(&words.join(" "))));
    invocation.ok_or_else(invalid)?.verb.run(context).map(drop)
}
