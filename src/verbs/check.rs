//! Verbs that wait and assert.

use clap::Subcommand;

use super::file::FileArgs;
use super::snapshot::SnapshotArgs;
use super::{Context, Outcome};
use crate::protocol::{Expect, Result, SessionRequest, Timeout, Wait};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Wait for something to happen
    Wait {
        #[command(subcommand)]
        condition: Wait,
    },
    /// Assert something, retrying until the timeout
    Expect {
        #[command(subcommand)]
        assertion: Assertion,
    },
}

#[derive(Debug, Subcommand)]
pub enum Assertion {
    #[command(flatten)]
    InSession(Expect),
    /// The program has taken its input, and has not crashed, hung or left the terminal broken
    NoCrash(Timeout),
    /// The screen equals __snapshots__/NAME.snap
    Snapshot(SnapshotArgs),
    /// A file exists, or holds a text; needs no session
    File(FileArgs),
}

impl Verb {
    pub(super) fn run(self, context: &mut Context) -> Result<Outcome> {
        let request = match self {
            Self::Wait { condition } => SessionRequest::Wait(condition),
            Self::Expect { assertion: Assertion::InSession(expect) } => {
                SessionRequest::Expect(expect)
            }
            Self::Expect { assertion: Assertion::NoCrash(timeout) } => {
                return super::no_crash::expect(context, timeout);
            }
            Self::Expect { assertion: Assertion::Snapshot(snapshot) } => {
                return snapshot.run(context);
            }
            Self::Expect { assertion: Assertion::File(file) } => return file.run(context),
        };
        Ok(context.ask_session(request)?.into())
    }
}
