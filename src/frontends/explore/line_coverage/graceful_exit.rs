//! Gets an app to exit by itself, since most write their coverage only then.
//!
//! The launch has been judged and logged by now, so nothing here is an action or a finding.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use shell_use_protocol::{HealthReport, Liveness, SendSignal, Signal, Timeout, Wait};

use crate::frontends::explore::action::Action;
use crate::frontends::explore::app::{App, WaitPolicy, has_ended};

const PACE: WaitPolicy = WaitPolicy { eager: true, hang_ms: 500 };
const EXIT_MS: u64 = 3000;
/// Ctrl+C is last: where it is a signal, it ends the app with nothing written.
const QUIT_KEYS: [&str; 10] =
    ["q", "Escape", "q", "Escape", "q", "y", "Ctrl+q", "Ctrl+d", "F10", "Ctrl+c"];
const QUIT_COMMANDS: [&str; 3] = ["q", "quit", "exit"];

/// When an app writes its data.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FlushPolicy {
    AtExit,
    AtExitOrTerm,
    Continuously,
}

pub struct GracefulExit {
    flush_policy: FlushPolicy,
    /// The latest action that the app has quit at.
    quit_action: Mutex<Option<Action>>,
    /// The app has ignored TERM before, so keys come first.
    ignores_term: AtomicBool,
}

impl GracefulExit {
    pub fn new(flush_policy: FlushPolicy) -> Self {
        Self { flush_policy, quit_action: None.into(), ignores_term: false.into() }
    }

    pub fn run(&self, app: &mut App, seen: &HealthReport, last: Option<&Action>) {
        if let (Liveness::Exited(0), Some(last)) = (seen.liveness, last) {
            *self.quit_action.lock() = Some(last.clone());
        }
        if self.flush_policy == FlushPolicy::Continuously
            || matches!(seen.liveness, Liveness::Exited(_))
        {
            return;
        }
        let is_stuck = has_ended(seen);
        let term_first = self.flush_policy == FlushPolicy::AtExitOrTerm
            && !self.ignores_term.load(Ordering::Relaxed);
        if term_first && terminate(app) {
            return;
        }
        self.ignores_term.fetch_or(term_first && !is_stuck, Ordering::Relaxed);
        if !is_stuck && !self.press_keys(app, seen.line_mode) && !term_first {
            terminate(app);
        }
    }

    /// Returns whether there is nothing left to end.
    fn press_keys(&self, app: &mut App, line_mode: bool) -> bool {
        let known = self.quit_action.lock().clone();
        let usual: Vec<_> = match line_mode {
            true => [Action::press("Ctrl+d"), Action::press("Ctrl+d")]
                .into_iter()
                .chain(QUIT_COMMANDS.map(|line| Action::Submit(line.into())))
                .chain([Action::press("Ctrl+c")])
                .collect(),
            false => QUIT_KEYS.map(Action::press).into(),
        };
        // Again after Escape, for when a dialog has taken it.
        let again = known.iter().filter(|_| !line_mode);
        let again = again.flat_map(|quit| [Action::press("Escape"), quit.clone()]);
        for action in known.iter().cloned().chain(again).chain(usual) {
            match app.act(&action, PACE).map(|(seen, _)| seen.liveness) {
                Ok(Liveness::Exited(_)) | Err(_) => return true,
                Ok(Liveness::Stuck(_)) => break,
                Ok(Liveness::Reading | Liveness::Working) => {}
            }
        }
        false
    }
}

/// Returns whether it has exited.
fn terminate(app: &mut App) -> bool {
    app.context.send(SendSignal(Signal::TERM)).ok();
    app.context.send(Wait::Exit(Timeout { timeout: Some(EXIT_MS) })).is_ok()
}
