//! The names and numbers of signals.

use shell_use_protocol::Signal;

use super::os;

macro_rules! named {
    ($($name:ident)*) => { &[$((stringify!($name), libc::$name)),*] };
}

const COMMON: &[(&str, i32)] = named!(
    SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2
    SIGPIPE SIGALRM SIGTERM SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ
    SIGVTALRM SIGPROF SIGWINCH SIGIO SIGSYS
);
#[cfg(target_os = "linux")]
const OF_THIS_SYSTEM: &[(&str, i32)] = named!(SIGSTKFLT SIGPWR);
#[cfg(not(target_os = "linux"))]
const OF_THIS_SYSTEM: &[(&str, i32)] = named!(SIGEMT SIGINFO);

pub fn signal_name(number: i32) -> Option<&'static str> {
    COMMON.iter().chain(OF_THIS_SYSTEM).find(|it| it.1 == number).map(|it| it.0)
}

pub fn signal_number(signal: &Signal) -> Option<i32> {
    let named =
        COMMON.iter().chain(OF_THIS_SYSTEM).find(|it| it.0["SIG".len()..] == *signal.name());
    named.map(|it| it.1).or_else(|| os::real_time_signal(signal.name()))
}
