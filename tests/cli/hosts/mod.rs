//! Where agents run: their hosts, the hosts' sandboxes, and gVisor.

mod gvisor;
mod mcp;
mod plugin;
mod sandboxes;

use std::env;
use std::path::PathBuf;

use crate::harness::{Sandbox, have, skip};

/// With the programs of `tests/corpus/package.json` below it. Codex refuses a home in /tmp.
fn with_hosts() -> Option<Sandbox> {
    let modules = env::var_os("SHELL_USE_TEST_NODE_MODULES").map(PathBuf::from);
    let Some(modules) = modules.filter(|it| it.join(".bin/srt").exists()) else {
        skip("Codex, Claude Code and srt, in SHELL_USE_TEST_NODE_MODULES");
        return None;
    };
    let su = Sandbox::within(env!("CARGO_TARGET_TMPDIR").as_ref());
    std::os::unix::fs::symlink(modules, su.dir().join("node_modules")).unwrap();
    ["bwrap", "socat", "rg", "node", "python3"].into_iter().all(have).then_some(su)
}
