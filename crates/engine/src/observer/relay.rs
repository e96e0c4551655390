//! Looks through a local relay, such as apt, to the program that it has put on a terminal of its own.

use shell_use_sys::{ProcessSample, ThreadState};

/// Makes a sample read as if that program had the session's terminal. `is_relay` is told the pid, and
/// whether a program behind it is reading. `relays_to` stays set only where it has agreed.
pub fn look_through_relays(job: &mut [ProcessSample], is_relay: impl Fn(u32, bool) -> bool) {
    let mut is_seen_through = false;
    for index in 0..job.len() {
        let (process, rest) = job[index..].split_first_mut().expect("the index is in range");
        process.in_foreground |= process.is_relayed_to && is_seen_through;
        if process.relays_to.is_none() {
            continue;
        }
        let has_reader = rest.iter().any(|it| it.is_relayed_to && it.reads_terminal());
        is_seen_through = process.in_foreground && is_relay(process.pid, has_reader);
        process.relays_to.take_if(|_| !is_seen_through);
        for thread in process.threads.iter_mut().filter(|_| is_seen_through) {
            if let ThreadState::Blocked(wait) = &mut thread.state {
                (wait.terminal, wait.timer) = (false, None);
            }
        }
    }
}
