//! `rpc`: the verbs as JSON lines on standard input and output, for libraries. See docs/rpc.md.

mod call;
mod calls;
mod methods;
mod projects;
mod request;
mod schema;
mod scope;
mod server;
mod test_scope;
mod transfer;

use clap::Args;
use shell_use_protocol::Result;

pub use self::methods::RpcMethods;
use crate::verbs::{Globals, Outcome};

/// It changes only if a client of an earlier version could no longer work.
const RPC_VERSION: u32 = 1;

#[derive(Debug, Args)]
pub struct RpcOptions {
    /// Print the JSON Schemas of every method's parameters and result, and exit
    #[arg(long)]
    schema: bool,
}

pub fn run(options: &RpcOptions, globals: &Globals) -> Result<Outcome> {
    if options.schema {
        return Ok(Outcome::plain(schema::text()));
    }
    server::serve(globals.front_end_context()?).map(Outcome::from)
}
