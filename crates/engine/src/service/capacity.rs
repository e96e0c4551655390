//! How much the daemon takes on. It refuses early, because with no descriptor left it could
//! neither accept a `close` nor find the processes to end.

use std::sync::Arc;

use shell_use_protocol::{Code, Error, MAX_REQUEST_BYTES, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MAX_SESSIONS: u32 = 4096;
const MAX_CONNECTIONS: usize = 4096;
/// Connections beyond the limit, which can only end things.
const SPARE_CONNECTIONS: usize = 8;
/// For all large requests and replies together.
const MAX_LINE_BYTES: usize = 2 * MAX_REQUEST_BYTES;

/// Both ends of the terminal, the recording and the log.
const SESSION_DESCRIPTORS: u32 = 4;
/// The daemon's own, the spare connections', and those that are open only for a moment.
const RESERVED_DESCRIPTORS: u64 = 48;
/// What sessions leave for connections.
const CONNECTION_DESCRIPTORS: usize = 8;
const MIN_DESCRIPTORS: u64 = 64;

pub struct Capacity {
    descriptor_limit: u64,
    descriptors: Arc<Semaphore>,
    sessions: Arc<Semaphore>,
    connections: Arc<Semaphore>,
    spare_connections: Arc<Semaphore>,
    line_bytes: Arc<Semaphore>,
}

/// A part of the capacity, given back when it is dropped.
#[derive(Default)]
pub struct Permit(Vec<OwnedSemaphorePermit>);

impl Permit {
    fn with(mut self, pool: &Arc<Semaphore>, count: u32) -> Option<Self> {
        self.0.push(pool.clone().try_acquire_many_owned(count).ok()?);
        Some(self)
    }
}

impl Capacity {
    pub fn new(descriptor_limit: u64) -> Result<Self> {
        if descriptor_limit < MIN_DESCRIPTORS {
            return Err(Code::DaemonStartFailed.error(format!(
                "it needs {MIN_DESCRIPTORS} file descriptors, and `ulimit -Hn` allows {descriptor_limit}"
            )));
        }
        let pool = |size| Arc::new(Semaphore::new(size));
        Ok(Self {
            descriptor_limit,
            descriptors: pool((descriptor_limit - RESERVED_DESCRIPTORS).min(1 << 24) as usize),
            sessions: pool(MAX_SESSIONS as usize),
            connections: pool(MAX_CONNECTIONS),
            spare_connections: pool(SPARE_CONNECTIONS),
            line_bytes: pool(MAX_LINE_BYTES),
        })
    }

    pub fn session(&self) -> Result<Permit> {
        let permit = Permit::default().with(&self.sessions, 1).ok_or_else(|| {
            Code::DaemonFull
                .error(format!("too many sessions: the limit is {MAX_SESSIONS}"))
                .with_hint(
                    "`close` some sessions; a session counts even after its program has exited",
                )
        })?;
        let permit = permit.with(&self.descriptors, SESSION_DESCRIPTORS);
        permit
            .filter(|_| self.descriptors.available_permits() >= CONNECTION_DESCRIPTORS)
            .ok_or_else(|| self.out_of_descriptors("session"))
    }

    /// Ends when no session is opening, open or closing. Meanwhile no other is admitted.
    pub async fn sessions_ended(&self) {
        self.sessions.acquire_many(MAX_SESSIONS).await.ok();
    }

    pub fn connection(&self) -> Result<Permit> {
        let permit = Permit::default().with(&self.connections, 1).ok_or_else(|| {
            Code::DaemonFull
                .error(format!("too many clients at once: the limit is {MAX_CONNECTIONS}"))
        })?;
        permit.with(&self.descriptors, 1).ok_or_else(|| self.out_of_descriptors("client"))
    }

    pub fn spare_connection(&self) -> Option<Permit> {
        Permit::default().with(&self.spare_connections, 1)
    }

    /// Adds room for `bytes` of a request or reply to `permit`.
    pub fn reserve_bytes(&self, permit: &mut Permit, bytes: usize) -> Result<()> {
        let more = Permit::default().with(&self.line_bytes, bytes.min(MAX_LINE_BYTES) as u32);
        let more = more.ok_or_else(|| {
            Code::DaemonFull.error(format!(
                "too many large requests and replies at once: the limit is {MAX_LINE_BYTES} bytes in all"
            ))
            .with_hint("try again when the others have finished")
        })?;
        permit.0.extend(more.0);
        Ok(())
    }

    fn out_of_descriptors(&self, newcomer: &str) -> Error {
        Code::DaemonFull
            .error(format!(
                "the daemon has no file descriptors left for another {newcomer}: its limit is {}",
                self.descriptor_limit
            ))
            .with_hint("`close` a session, or raise `ulimit -Hn` and restart the daemon")
    }
}

/// How many sessions one client could open in a daemon with so many descriptors.
pub fn room_for_sessions(descriptor_limit: u64) -> u64 {
    let Ok(capacity) = Capacity::new(descriptor_limit) else { return 0 };
    let _client = capacity.connection();
    let sessions: Vec<_> = std::iter::from_fn(|| capacity.session().ok()).collect();
    sessions.len() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The real thing would take every terminal that a machine has.
    #[test]
    fn sessions_and_clients_are_refused_at_their_limits_until_one_leaves() {
        let capacity = Capacity::new(u64::MAX).unwrap();
        for take in [Capacity::session, Capacity::connection] {
            let mut taken: Vec<_> = std::iter::from_fn(|| take(&capacity).ok()).collect();
            assert_eq!(taken.len(), 4096);
            assert!(take(&capacity).is_err_and(|error| error.message.contains("limit is 4096")));
            taken.pop();
            assert!(take(&capacity).is_ok());
        }
    }

    #[test]
    fn a_thousand_sessions_fit_the_kernels_default_descriptor_limit() {
        let capacity = Capacity::new(4096).unwrap();
        assert!(std::iter::from_fn(|| capacity.session().ok()).collect::<Vec<_>>().len() >= 1000);
    }
}
