//! The job object that this process was started in, which may take a daemon with it when it closes.

use std::ptr::null_mut;

use interprocess::local_socket::traits::StreamCommon;
use windows_sys::Win32::System::JobObjects::{
    JOB_OBJECT_LIMIT_BREAKAWAY_OK, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectBasicProcessIdList, JobObjectExtendedLimitInformation,
};

use super::job::query;
use crate::SandboxDifference;

const MAX_PROCESSES: usize = 16 << 10;

/// A `JOBOBJECT_BASIC_PROCESS_ID_LIST` with room for its list.
#[repr(C)]
struct ProcessList {
    assigned: u32,
    listed: u32,
    pids: [usize; MAX_PROCESSES],
}

/// Whether the job ends its processes when it closes, and lets none of them leave.
pub fn binds_daemon() -> bool {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    // SAFETY: that is the struct of this class.
    unsafe { query(null_mut(), JobObjectExtendedLimitInformation, &mut limits) };
    let has = |flags| limits.BasicLimitInformation.LimitFlags & flags != 0;
    has(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
        && !has(JOB_OBJECT_LIMIT_BREAKAWAY_OK | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK)
}

/// A caller from outside such a job would lose its sessions when the job closes.
pub fn peer_sandbox(stream: &impl StreamCommon) -> Option<SandboxDifference> {
    let peer = binds_daemon().then(|| stream.peer_creds().ok()?.pid())??;
    let mut list = Box::new(ProcessList { assigned: 0, listed: 0, pids: [0; MAX_PROCESSES] });
    // SAFETY: the struct starts as that of this class does.
    let is_listed = unsafe { query(null_mut(), JobObjectBasicProcessIdList, &mut *list) };
    (is_listed && !list.pids.contains(&(peer as usize))).then(|| SandboxDifference {
        is_confined: false,
        cause: "is outside the job object that will end the daemon with its first caller".into(),
    })
}
