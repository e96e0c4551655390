//! What the input queue may see and change.

use shell_use_media::cast::Recorder;
use shell_use_support::secrets::Secrets;

use crate::classifier::{Policy, Verdict, classify};
use crate::session::commands::{Phase, Tracker};
use crate::session::place::PlaceGuard;
use crate::session::probe::ProbeResult;
use crate::session::process::Process;
use crate::session::status::{QueueStatus, Readiness};
use crate::session::terminal::SessionTerminal;
use crate::session::timer::Timer;
use crate::session::traffic_log::TrafficLog;
/// The parts of the session that input goes to, or is noted in.
pub struct Recipient<'a> {
    pub process: &'a mut Process,
    pub terminal: &'a mut SessionTerminal,
    pub commands: &'a mut Tracker,
    pub place: &'a mut PlaceGuard,
    pub timer: &'a mut Timer,
    pub recorder: &'a mut Recorder,
    pub log: &'a mut TrafficLog,
    pub secrets: &'a Secrets,
    /// A person has the keyboard, and sees where the keys go.
    pub has_person: bool,
}

impl Recipient<'_> {
    /// Whether the shell at the prompt can load a line. With line editing off it takes no keys.
    pub fn can_load(&self) -> bool {
        self.commands.loader().is_some() && self.process.may_be_raw()
    }

    pub fn readiness(&self, input: QueueStatus) -> Readiness<'_> {
        let Self { process, terminal, commands, timer, .. } = self;
        Readiness { process, terminal, commands, timer, input }
    }

    /// Asks the kernel at once, for input that cannot wait for a probe. A relay counts as a reader.
    pub fn verdict_now(&mut self, policy: &Policy) -> Verdict {
        let had_input = self.process.io().has_unread_input();
        let sample = self.process.sample(self.commands.phase() == Phase::Prompt);
        let job = self.process.observer.job(
            sample.as_deref(),
            had_input,
            self.terminal,
            self.timer.now(),
        );
        let is_relay = self.process.io().foreground().is_some_and(|pid| self.process.is_relay(pid));
        classify(
            &self.readiness(QueueStatus::default()).evidence(ProbeResult { job, is_relay }),
            policy,
        )
    }
}
