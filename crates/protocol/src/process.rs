//! What a process hands down to its children, and what confines it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Such as a resource limit or a priority. Each platform has its own names and values.
pub type ProcessSettings = BTreeMap<String, Vec<u64>>;

/// What a session has from the daemon, whoever opens it. What a platform lacks is empty.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Confinement {
    /// What is mounted at each path.
    pub mounts: BTreeMap<String, String>,
    pub network_namespace: String,
    pub pid_namespace: String,
    pub user_namespace: String,
    /// How many users the user namespace has.
    pub mapped_users: u64,
    pub seccomp_filters: u64,
    /// Of AppArmor or SELinux.
    pub security_label: String,
    pub no_new_privileges: bool,
    /// One bit for each.
    pub capabilities: u64,
    pub can_drop_capabilities: bool,
    pub can_set_groups: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct DescribeDaemon {
    /// The caller's. If the daemon has the same, it leaves its mounts out.
    pub sandbox_id: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct DaemonDescription {
    pub version: String,
    pub sandbox_id: String,
    pub confinement: Confinement,
    pub settings: ProcessSettings,
}

/// Stops the daemon, unless it has a session or someone reads its events. Its JSON and its reply's
/// are the same in every version.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StopIfUnused;
