//! Ctrl+C cancels a turn. The other signals end the agent, wherever it is blocked.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use shell_use_support::interrupt;
use shell_use_sys as sys;
use tokio_util::sync::CancellationToken;

use crate::verbs::Context;

#[derive(Clone, Default)]
pub struct Signals(Arc<Mutex<CancellationToken>>);

impl Signals {
    /// Call it in a runtime's context. `sessions` are closed before the process ends.
    pub fn catch(mut sessions: Context) -> io::Result<Self> {
        let (mut interrupts, termination) =
            (sys::interrupts()?, sys::termination_except_interrupt()?);
        let (signals, restore_terminal) = (Self::default(), sys::terminal_restorer());
        let turn = signals.clone();
        tokio::spawn(async move {
            while interrupts.recv().await.is_some() {
                turn.0.lock().cancel();
            }
        });
        let turn = signals.clone();
        tokio::spawn(async move {
            termination.await;
            // Held to the end, so that the main thread starts no other turn.
            let turn = turn.0.lock();
            turn.cancel();
            sessions.close_own_sessions().ok();
            restore_terminal();
            std::process::exit(interrupt::EXIT_CODE.into());
        });
        Ok(signals)
    }

    /// What the next Ctrl+C cancels.
    pub fn new_turn(&self) -> CancellationToken {
        let mut current = self.0.lock();
        *current = CancellationToken::new();
        current.clone()
    }
}
