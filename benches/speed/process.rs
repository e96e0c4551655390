//! What /proc says of a daemon.

use std::fs;

use anyhow::{Context, Result};

fn status(pid: u32, field: &str) -> Result<f64> {
    number_in(&format!("/proc/{pid}/status"), field)
}

/// Of the whole machine.
pub fn available_mib() -> Result<f64> {
    Ok(number_in("/proc/meminfo", "MemAvailable:")? / 1024.0)
}

fn number_in(file: &str, field: &str) -> Result<f64> {
    let status = fs::read_to_string(file)?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    Ok(value.with_context(|| format!("no {field}"))?.parse()?)
}

pub fn resident_mib(pid: u32) -> Result<f64> {
    Ok(status(pid, "VmRSS:")? / 1024.0)
}

pub fn peak_mib(pid: u32) -> Result<f64> {
    Ok(status(pid, "VmHWM:")? / 1024.0)
}

pub fn threads(pid: u32) -> Result<f64> {
    status(pid, "Threads:")
}

/// The time that its threads have run so far.
pub fn cpu_ms(pid: u32) -> Result<f64> {
    let nanoseconds = |thread: fs::DirEntry| {
        let schedule = fs::read_to_string(thread.path().join("schedstat")).ok()?;
        schedule.split(' ').next()?.parse::<f64>().ok()
    };
    let threads = fs::read_dir(format!("/proc/{pid}/task"))?;
    Ok(threads.flatten().filter_map(nanoseconds).sum::<f64>() / 1e6)
}
