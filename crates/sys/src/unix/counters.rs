//! A sample from no more than macOS tells of a process. Linux can take the same, to try the rules.

use std::collections::VecDeque;
use std::time::Duration;

use super::os;
use crate::{ProcessSample, ThreadSample, ThreadState};

/// What is told of any user's process.
pub struct ProcessInfo {
    pub name: String,
    pub parent: u32,
    pub group: i32,
    pub is_stopped: bool,
}

/// The sums over the threads of a process, which are told only of this user's own.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct TaskCounters {
    pub is_running: bool,
    pub switches: u64,
    pub cpu_time: Duration,
}

/// The process group below `leader`, with its descendants. `None` if the system shows none of it.
pub fn sample(leader: i32, group: i32) -> Option<Vec<ProcessSample>> {
    let (mut job, mut pending) = (Vec::new(), VecDeque::from([(leader, false)]));
    while let Some((pid, is_below_job)) = pending.pop_front() {
        let Some(info) = os::process_info(pid) else { continue };
        let is_in_job = is_below_job || info.group == group;
        if is_in_job {
            job.push(describe(pid, group, info, os::task_counters(pid)));
        }
        pending.extend(os::children(pid).into_iter().map(|child| (child, is_in_job)));
    }
    Some(job).filter(|job| !job.is_empty())
}

/// As one thread, which stands for all.
fn describe(pid: i32, group: i32, info: ProcessInfo, task: Option<TaskCounters>) -> ProcessSample {
    let state = match task {
        _ if info.is_stopped => ThreadState::Stopped,
        Some(task) if task.is_running => ThreadState::Running,
        _ => ThreadState::Hidden,
    };
    let (runs, busy_time) = (task.map(|it| it.switches), task.unwrap_or_default().cpu_time);
    ProcessSample {
        pid: pid as u32,
        parent: info.parent,
        name: info.name,
        in_foreground: info.group == group,
        is_opaque: true,
        threads: vec![ThreadSample { id: pid as u32, state, runs, busy_time }],
        ..ProcessSample::default()
    }
}
