//! A job object, which holds everything that one session has started.

use std::io;
use std::os::windows::io::{AsRawHandle, BorrowedHandle, FromRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::time::Duration;

use shell_use_protocol::Survivors;
use tokio::time::{Instant, sleep};
use windows_sys::Win32::Foundation::{HANDLE, WAIT_TIMEOUT};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JOBOBJECTINFOCLASS, JobObjectBasicAccountingInformation, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{GetProcessId, TerminateProcess, WaitForSingleObject};

use super::check;
use crate::{ProcessSample, ThreadSample, ThreadState};

const KILLED: u32 = 1;
const KILL_TIMEOUT: Duration = Duration::from_secs(2);
/// Windows does not promise to tell when a job is empty.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Debug, Clone)]
pub struct Processes {
    job: Arc<OwnedHandle>,
    leader: Arc<OwnedHandle>,
}

impl Processes {
    /// portable-pty cannot start a process suspended, so a child that the leader starts right
    /// away escapes the job. It still ends with the console.
    pub(super) fn in_new_job(leader: BorrowedHandle<'_>) -> io::Result<Self> {
        let leader = leader.try_clone_to_owned()?;
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        // SAFETY: the job's handle is checked and then owned once; `limits` has the size passed.
        unsafe {
            let job = CreateJobObjectW(null(), null());
            check((!job.is_null()).into())?;
            let job = OwnedHandle::from_raw_handle(job);
            check(SetInformationJobObject(
                job.as_raw_handle(),
                JobObjectExtendedLimitInformation,
                (&raw const limits).cast(),
                size_of_val(&limits) as u32,
            ))?;
            // This fails for a program that has already ended, which needs no job.
            AssignProcessToJobObject(job.as_raw_handle(), leader.as_raw_handle());
            Ok(Self { job: job.into(), leader: leader.into() })
        }
    }

    pub fn pid(&self) -> u32 {
        // SAFETY: the handle is open.
        unsafe { GetProcessId(self.leader.as_raw_handle()) }
    }

    pub fn kill_leader(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateProcess(self.leader.as_raw_handle(), KILLED) };
    }

    pub(super) fn kill_all(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.job.as_raw_handle(), KILLED) };
        self.kill_leader();
    }

    /// portable-pty cannot start a program paused.
    pub async fn resume(&self) {}

    pub fn unapplied_settings(&self) -> &[String] {
        &[]
    }

    /// Killing only begins a process's end. Until that is over it keeps its files and directory.
    pub async fn end(&self) -> Survivors {
        self.kill_all();
        let started = Instant::now();
        while !self.have_ended() && started.elapsed() < KILL_TIMEOUT {
            sleep(POLL_INTERVAL).await;
        }
        // A job ends every process in it, whoever that runs as.
        Survivors::default()
    }

    /// The whole job as one process, since Windows tells neither who reads nor who could run.
    pub(super) fn sample(&self) -> Option<ProcessSample> {
        let counts = self.accounting()?;
        let busy_time =
            Duration::from_nanos(100 * (counts.TotalUserTime + counts.TotalKernelTime) as u64);
        let thread = ThreadSample { id: 0, state: ThreadState::Hidden, runs: None, busy_time };
        Some(ProcessSample {
            pid: self.pid(),
            in_foreground: true,
            is_opaque: true,
            threads: vec![thread],
            ..ProcessSample::default()
        })
    }

    fn accounting(&self) -> Option<JOBOBJECT_BASIC_ACCOUNTING_INFORMATION> {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        // SAFETY: the handle is open, and that is the struct of this class.
        unsafe { query(self.job.as_raw_handle(), JobObjectBasicAccountingInformation, &mut counts) }
            .then_some(counts)
    }

    fn have_ended(&self) -> bool {
        // SAFETY: the handle is open.
        let waited = unsafe { WaitForSingleObject(self.leader.as_raw_handle(), 0) };
        waited != WAIT_TIMEOUT && self.accounting().is_none_or(|it| it.ActiveProcesses == 0)
    }
}

/// A null `job` is the one that this process is in. Returns whether `value` has been filled.
///
/// # Safety
///
/// `T` must be the struct of `class`.
pub(super) unsafe fn query<T>(job: HANDLE, class: JOBOBJECTINFOCLASS, value: &mut T) -> bool {
    let size = size_of::<T>() as u32;
    // SAFETY: `value` has the size passed.
    unsafe {
        QueryInformationJobObject(job, class, (&raw mut *value).cast(), size, null_mut()) != 0
    }
}
