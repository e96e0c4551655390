//! Whether a daemon can give its sessions the privileges and limits of their opener.

use shell_use_protocol::{
    Code, DaemonDescription, Privileges, ProcessSettings, Result, SHARE_VARIABLE, shares_daemon,
};
use shell_use_sys as sys;
use shell_use_sys::{CAPABILITIES_SETTING, GROUPS_SETTING};

/// The caller beside the daemon.
pub struct Suitability {
    own: Privileges,
    own_settings: ProcessSettings,
    daemon: DaemonDescription,
}

impl Suitability {
    pub fn new(daemon: DaemonDescription) -> Self {
        Self { own: sys::privileges(), own_settings: sys::process_settings(), daemon }
    }

    /// Whether the user wants this daemon, in whatever sandbox it is.
    fn is_shared(&self) -> bool {
        self.daemon.is_shared || shares_daemon()
    }

    fn has_own_users(&self) -> bool {
        self.own.user_namespace != self.daemon.privileges.user_namespace
    }

    /// Those within a user namespace count for nothing outside it.
    fn own_capabilities(&self) -> u64 {
        if self.has_own_users() { 0 } else { self.own.capabilities }
    }

    /// A difference that the daemon cannot make up for in a session.
    fn conflict(&self) -> Option<String> {
        let (own, daemon) = (&self.own, &self.daemon.privileges);
        let own_capabilities = self.own_capabilities();
        // Within a user namespace, groups mean something else.
        let groups_differ = !self.has_own_users()
            && self.own_settings.get(GROUPS_SETTING) != self.daemon.settings.get(GROUPS_SETTING);
        let differences = [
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
        let Some(conflict) = self.conflict().filter(|_| !self.is_shared()) else { return Ok(()) };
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
        !self.is_shared()
            && (is_outdated
                || self.daemon.is_in_other_sandbox
                || self.conflict().is_some()
                || sys::is_more_limited(&self.daemon.settings, &self.own_settings))
    }

    /// What the caller's session is to get.
    pub fn settings(&self) -> ProcessSettings {
        let (mut settings, daemon) = (self.own_settings.clone(), &self.daemon.privileges);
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
        let (own, daemon) = (&self.own, &self.daemon.privileges);
        let differs = self.daemon.is_in_other_sandbox
            || own.pid_namespace != daemon.pid_namespace
            || own.no_new_privileges != daemon.no_new_privileges
            || self.has_own_users()
            || self.conflict().is_some();
        differs.then(|| {
            "the session is started by the daemon, so this caller's sandbox does not confine it"
                .into()
        })
    }
}
