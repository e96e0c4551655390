//! What libproc tells of processes.

use std::ffi::{c_int, c_void};
use std::time::Duration;

use mach2::mach_time::mach_timebase_info;

use crate::unix::counters::{ProcessInfo, TaskCounters};

pub fn all_pids() -> Vec<i32> {
    // SAFETY: `list` passes a buffer with its size.
    list(|buffer, size| unsafe { libc::proc_listallpids(buffer, size) })
}

/// The oldest first.
pub fn children(parent: i32) -> Vec<i32> {
    // SAFETY: `list` passes a buffer with its size.
    let mut pids = list(|buffer, size| unsafe { libc::proc_listchildpids(parent, buffer, size) });
    pids.reverse();
    pids
}

/// With no buffer, such a call returns a count that is large enough.
fn list(call: impl Fn(*mut c_void, c_int) -> c_int) -> Vec<i32> {
    let mut pids = vec![0; call(std::ptr::null_mut(), 0).max(0) as usize + 64];
    let count = call(pids.as_mut_ptr().cast(), size_of_val(&*pids) as c_int);
    pids.truncate(count.max(0) as usize);
    pids
}

/// `None` for a process that has ended.
pub fn process_info(pid: i32) -> Option<ProcessInfo> {
    // SAFETY: that is the struct of this flavour, which alone is told of other users' processes.
    let info: libc::proc_bsdshortinfo = unsafe { pid_info(pid, libc::PROC_PIDT_SHORTBSDINFO) }?;
    let name = Vec::from_iter(info.pbsi_comm.iter().map(|&it| it as u8).take_while(|&it| it != 0));
    Some(ProcessInfo {
        name: String::from_utf8_lossy(&name).into(),
        parent: info.pbsi_ppid,
        group: info.pbsi_pgid as i32,
        is_stopped: info.pbsi_status == libc::SSTOP,
    })
}

pub fn task_counters(pid: i32) -> Option<TaskCounters> {
    // SAFETY: that is the struct of this flavour.
    let info: libc::proc_taskinfo = unsafe { pid_info(pid, libc::PROC_PIDTASKINFO) }?;
    // The times are in ticks, which are nanoseconds only on Intel.
    let mut tick = mach_timebase_info::default();
    // SAFETY: `tick` outlives the call.
    unsafe { mach_timebase_info(&mut tick) };
    let ticks = info.pti_total_user + info.pti_total_system;
    Some(TaskCounters {
        is_running: info.pti_numrunning > 0,
        switches: info.pti_csw as u64,
        cpu_time: Duration::from_nanos(
            ticks.checked_div(tick.denom.into())? * u64::from(tick.numer),
        ),
    })
}

/// # Safety
///
/// `T` must be the plain struct that `flavor` fills.
unsafe fn pid_info<T>(pid: i32, flavor: c_int) -> Option<T> {
    let size = size_of::<T>() as c_int;
    // SAFETY: zero is valid for such a struct, and `size` is its size.
    unsafe {
        let mut info: T = std::mem::zeroed();
        (libc::proc_pidinfo(pid, flavor, 0, (&raw mut info).cast(), size) == size).then_some(info)
    }
}
