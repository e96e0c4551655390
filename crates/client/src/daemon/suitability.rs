//! Whether a daemon's sessions would be what their opener expects.

use std::env;

use shell_use_protocol::{Code, Confinement, DaemonDescription, ProcessSettings, Result};
use shell_use_sys as sys;
use shell_use_sys::{CAPABILITIES_SETTING, GROUPS_SETTING};

pub const SHARE_VARIABLE: &str = "SHELL_USE_SHARE_DAEMON";

/// The caller beside the daemon.
pub struct Suitability {
    own: Confinement,
    own_settings: ProcessSettings,
    daemon: DaemonDescription,
}

/// Whether the user wants this daemon, in whatever sandbox it is.
pub fn is_shared() -> bool {
    env::var_os(SHARE_VARIABLE).is_some_and(|value| !value.is_empty() && value != "0")
}

impl Suitability {
    pub fn new(daemon: DaemonDescription, sandbox_id: &str) -> Self {
        let own = sys::confinement(daemon.sandbox_id != sandbox_id);
        Self { own, own_settings: sys::process_settings(), daemon }
    }

    fn has_own_users(&self) -> bool {
        self.own.user_namespace != self.daemon.confinement.user_namespace
    }

    /// Those within a user namespace count for nothing outside it.
    fn own_capabilities(&self) -> u64 {
        if self.has_own_users() { 0 } else { self.own.capabilities }
    }

    /// A difference that the daemon cannot make up for in a session.
    fn conflict(&self) -> Option<String> {
        let (own, daemon) = (&self.own, &self.daemon.confinement);
        let mut points = own.mounts.keys().chain(daemon.mounts.keys());
        if let Some(point) = points.find(|&it| own.mounts.get(it) != daemon.mounts.get(it)) {
            return Some(format!(
                "sees different files at {point}, because it has a different mount namespace or \
                 root"
            ));
        }
        let own_capabilities = self.own_capabilities();
        // Within a user namespace, groups mean something else.
        let groups_differ = !self.has_own_users()
            && self.own_settings.get(GROUPS_SETTING) != self.daemon.settings.get(GROUPS_SETTING);
        let differences = [
            (own.network_namespace != daemon.network_namespace, "has another network namespace"),
            (own.seccomp_filters != daemon.seccomp_filters, "has different seccomp filters"),
            (own.security_label != daemon.security_label, "has another AppArmor or SELinux label"),
            (
                self.has_own_users() && daemon.mapped_users <= own.mapped_users,
                "is confined to another user namespace",
            ),
            (
                daemon.no_new_privileges && !own.no_new_privileges,
                "has fewer privileges, as it runs with no_new_privs",
            ),
            (own_capabilities & !daemon.capabilities != 0, "has fewer privileges (capabilities)"),
            (
                daemon.capabilities & !own_capabilities != 0 && !daemon.can_drop_capabilities,
                "has more privileges (capabilities)",
            ),
            (groups_differ && !daemon.can_set_groups, "belongs to different groups"),
        ];
        differences.into_iter().find(|&(differs, _)| differs).map(|(_, what)| what.into())
    }

    pub fn require(&self) -> Result<()> {
        let Some(conflict) = self.conflict().filter(|_| !is_shared()) else { return Ok(()) };
        Err(Code::OtherSandbox
            .error(format!("not run: compared with this caller, the daemon {conflict}"))
            .with_hint(format!(
                "set SHELL_USE_HOME to another folder to get your own daemon, or close this \
                 daemon's sessions; or set {SHARE_VARIABLE}=1 to run your commands in the \
                 daemon's sandbox"
            )))
    }

    /// Whether a daemon that this caller started would serve it better.
    pub fn prefers_new_daemon(&self) -> bool {
        let numbers =
            |version: &str| -> Vec<u64> { version.split('.').flat_map(str::parse).collect() };
        let is_outdated = numbers(&self.daemon.version) < numbers(env!("CARGO_PKG_VERSION"));
        !is_shared()
            && (is_outdated
                || self.conflict().is_some()
                || sys::is_more_limited(&self.daemon.settings, &self.own_settings))
    }

    /// What the caller's session is to get.
    pub fn settings(&self) -> ProcessSettings {
        let (mut settings, daemon) = (self.own_settings.clone(), &self.daemon.confinement);
        if self.has_own_users() {
            settings.remove(GROUPS_SETTING);
            settings.remove(CAPABILITIES_SETTING);
        }
        let capabilities = self.own_capabilities();
        if daemon.capabilities & !capabilities != 0 {
            settings.insert(CAPABILITIES_SETTING.into(), vec![capabilities]);
        }
        settings
    }

    /// For a caller who might take its own sandbox to hold for the session.
    pub fn note(&self) -> Option<String> {
        let (own, daemon) = (&self.own, &self.daemon.confinement);
        let differs = own.pid_namespace != daemon.pid_namespace
            || own.no_new_privileges != daemon.no_new_privileges
            || self.has_own_users()
            || self.conflict().is_some();
        differs.then(|| {
            "the session is started by the daemon, so this caller's sandbox does not confine it"
                .into()
        })
    }
}
