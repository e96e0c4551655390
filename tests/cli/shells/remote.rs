//! Shells that the kernel says nothing of, behind ssh or another relay.

use crate::harness::{Sandbox, have, skip};
use crate::shells::cases::NEWER_SHELLS;

/// `script` stands in for `docker exec`: it passes the terminal on to a shell on another one.
#[test]
fn a_shell_behind_a_relay_is_untracked_until_integrate() {
    if !have("script") {
        return;
    }
    let su = Sandbox::bash();
    su.ok(&["submit", "--wait", "script -qc 'bash --norc' /dev/null"]);
    su.ok(&["submit", "true"]);
    su.fails(&["wait", "command"], 1, "inside script are not tracked");
    su.ok(&["integrate", "--shell", "bash"]);
    assert_eq!(su.ok(&["exec", "sleep 1.5; echo far"]), "far");
    su.fails(&["submit", "--wait", "--timeout", "400", "cat"], 1, "the operating system cannot");
    su.ok(&["press", "Ctrl+D"]);
    su.ok(&["submit", "sleep .5"]);
    su.ok(&["submit", "sleep .5; (exit 4)"]);
    su.ok(&["expect", "exit-code", "4"]);
}

#[test]
fn a_cancelled_line_does_not_stall_fish_4_behind_a_relay() {
    let Ok(folder) = std::env::var(NEWER_SHELLS) else {
        skip(&format!("newer shells in ${NEWER_SHELLS}"));
        return;
    };
    let su = Sandbox::bash();
    su.ok(&["submit", &format!("script -qc '{folder}/fish --no-config' /dev/null")]);
    su.ok(&["wait", "text", "--regex", "@.*[#>]$"]);
    su.ok(&["integrate", "--shell", "fish"]);
    su.ok(&["type", "left over"]);
    assert_eq!(su.ok(&["exec", "echo far"]), "far");
}

/// With the host `far` in `ssh.conf`. Its server is a child of the client, and listens on no port.
pub fn with_ssh() -> Option<Sandbox> {
    if !["ssh", "sshd", "ssh-keygen"].into_iter().all(have) {
        return None;
    }
    let (su, sshd) = (Sandbox::bash(), which::which("sshd").unwrap());
    let (dir, sshd) = (su.dir().display().to_string(), sshd.display());
    su.ok(&["exec", "for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done"]);
    let server = format!(
        "HostKey {dir}/host\nAuthorizedKeysFile {dir}/user.pub\nStrictModes no\n\
         PermitUserRC no\nSetEnv HOME={dir}\nLogLevel FATAL\n"
    );
    su.write("sshd.conf", server);
    let client = format!(
        "Host far\nProxyCommand {sshd} -i -e -f {dir}/sshd.conf\nIdentityFile {dir}/user\n\
         IdentityAgent none\nUserKnownHostsFile {dir}/known\nGlobalKnownHostsFile none\n"
    );
    su.write("ssh.conf", client);
    Some(su)
}

#[test]
fn commands_are_tracked_through_ssh() {
    let Some(su) = with_ssh() else { return };
    su.fails(&["exec", "ssh -F ssh.conf -t far 'PS1=far: bash --norc'"], 1, "(yes/no");
    su.ok(&["submit", "yes"]);
    su.ok(&["wait", "text", "--regex", "^far:$"]);
    su.fails(&["exec", "true"], 1, "`integrate`");
    assert_eq!(su.data(&["integrate"])["shell"], "bash");

    assert_eq!(su.submit_and_wait("cd /; echo ${SSH_TTY:+remote}; (exit 3)"), ("remote".into(), 3));
    assert_eq!(su.get("cwd"), "/");
    let asked = su.json(&["exec", "read -p 'Name? ' name; echo Hi, $name"]);
    assert_eq!(asked["data"]["guess"], true, "{asked}");
    assert!(!asked["message"].as_str().unwrap().contains("integrate"), "{asked}");
    su.ok(&["submit", "Ada"]);
    su.ok(&["expect", "output", "Hi, Ada"]);

    assert_eq!(su.submit_and_wait("exit 5").1, 5);
    assert_eq!(su.submit_and_wait("echo ${SSH_TTY:-local}"), ("local".into(), 0));
}
