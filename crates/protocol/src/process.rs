//! What a process hands down to its children, and what confines it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Such as a resource limit or a priority. Each platform has its own names and values.
pub type ProcessSettings = BTreeMap<String, Vec<u64>>;

/// Makes a daemon serve callers in any sandbox, and a caller accept a daemon that is in one.
pub const SHARE_VARIABLE: &str = "SHELL_USE_SHARE_DAEMON";

pub fn shares_daemon() -> bool {
    std::env::var_os(SHARE_VARIABLE).is_some_and(|value| !value.is_empty() && value != "0")
}

/// What a session has from the daemon, whoever opens it. What a platform lacks is empty.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Privileges {
    pub pid_namespace: Option<u64>,
    pub user_namespace: Option<u64>,
    /// How many users the user namespace has.
    pub mapped_users: u64,
    pub no_new_privileges: bool,
    /// One bit for each.
    pub capabilities: u64,
    pub can_drop_capabilities: bool,
    pub can_set_groups: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct DescribeDaemon;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct DaemonDescription {
    pub version: String,
    pub is_shared: bool,
    /// It has other mounts, another network or other filters than the caller.
    pub is_in_other_sandbox: bool,
    pub privileges: Privileges,
    pub settings: ProcessSettings,
}

/// Stops the daemon, unless it has a session or someone reads its events. Its JSON and its reply's
/// are the same in every version.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StopIfUnused;
