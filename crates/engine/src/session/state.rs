//! The parts of a session. Each owns its state, and this file passes events between them.

use std::ops::Range;
use std::sync::Weak;

use shell_use_media::cast::Recorder;
use shell_use_protocol::{Error, Result, Settled, Shell, millis};
use shell_use_support::secrets::Secrets;
use shell_use_support::session_markers::LiveMarker;
use shell_use_sys::ExitStatus;
use shell_use_term::{Mark, Pause, ProgramStatus, Size};
use tokio::time::Instant;

use super::commands::{CommandEvent, CommandRecord, Phase, Tracker};
use super::environment_watch::EnvironmentWatch;
use super::events::{EventSource, Job};
use super::input::{COMMAND_START, InputQueue, OpenQuestion, Recipient};
use super::markers::CommandMarkers;
use super::mouse::Pointer;
use super::output::OutputSource;
use super::place::PlaceGuard;
use super::process::Process;
use super::question_watch::QuestionWatch;
use super::status::{Readiness, Settlement};
use super::terminal::SessionTerminal;
use super::timer::Timer;
use super::traffic_log::TrafficLog;
use crate::classifier::timing::FRAME;
use crate::classifier::{Activity, InputKind};
use crate::observer::ProgramObserver;
use crate::shell::{Foreground, hosts_a_shell};

pub struct Session {
    pub(super) process: Process,
    pub(super) terminal: SessionTerminal,
    pub(super) commands: Tracker,
    pub(super) input: InputQueue,
    pub(super) place: PlaceGuard,
    pub(super) pointer: Pointer,
    pub(super) timer: Timer,
    pub(super) recorder: Recorder,
    pub(super) markers: CommandMarkers,
    pub(super) events: EventSource,
    pub(super) questions: QuestionWatch,
    /// The job that `exec --resume` has yet to return the end of.
    pub(super) left_running: Option<Job>,
    pub(super) log: TrafficLog,
    pub(super) secrets: Secrets,
    pub(super) environments: EnvironmentWatch,
    /// The program has printed a declared secret.
    pub(super) has_masked_output: bool,
    pub(super) live_marker: Weak<LiveMarker>,
    /// The command that is about to start gets the terminal in its default modes.
    pub(super) resets_modes: bool,
}

impl Session {
    pub(super) fn readiness(&self) -> Readiness<'_> {
        let Self { process, terminal, commands, timer, input, .. } = self;
        Readiness { process, terminal, commands, timer, input: input.status() }
    }

    pub(super) fn set_time(&mut self, now: Instant) {
        self.timer.set_time(now);
        self.commands.set_time(now);
        self.place.set_time(now);
        self.events.set_time(now);
    }

    /// Takes the shell's word where it has sent no mark, from what the kernel and the screen show.
    pub(super) fn notice_rest(&mut self) {
        if self.readiness().has_come_to_rest() {
            self.commands.found_at_rest(&self.terminal);
            self.publish_events();
        }
    }

    /// Ends a wait for what an input has brought about, if it is time. What comes next is new work.
    pub(super) fn finish_wait(&mut self, expired: bool) -> Option<Settlement> {
        let settlement = self.readiness().final_settlement(expired)?;
        self.process.observer.note_done(settlement.settled == Settled::Input);
        Some(settlement)
    }

    /// The input queue, and the parts that it sends to.
    pub(super) fn input(&mut self) -> (&mut InputQueue, Recipient<'_>) {
        let recipient = Recipient {
            process: &mut self.process,
            terminal: &mut self.terminal,
            commands: &mut self.commands,
            place: &mut self.place,
            timer: &mut self.timer,
            recorder: &mut self.recorder,
            log: &mut self.log,
            secrets: &self.secrets,
            has_person: self.events.attached() > 0,
        };
        (&mut self.input, recipient)
    }

    pub(super) fn observe_place(&mut self) {
        self.place.observe(&self.process, &self.terminal, &mut self.commands);
    }

    /// Takes the program's output off the front of `text`, up to where the terminal pauses.
    /// Returns whether it paused. `original` has the bytes, if `text` only stands for them.
    pub(super) fn on_output(&mut self, text: &mut &str, original: Option<&[u8]>) -> bool {
        let before = *text;
        let (pause, replies) = self.terminal.feed(text);
        // No further than was fed, so that a command's markers enclose just its output.
        let fed = &before[..before.len() - text.len()];
        self.recorder.output(fed);
        self.terminal.mask_status(&self.secrets);
        self.terminal.log.append(original.unwrap_or(fed.as_bytes()));
        if !replies.is_empty() {
            self.commands.replied();
            self.input.queue_replies(&replies);
        }
        let has_paused = pause.is_some();
        if let Some(Pause::Mark(mark)) = pause {
            self.on_mark(mark);
        }
        has_paused
    }

    pub(super) fn on_mark(&mut self, mark: Mark) {
        if let Some(end) = self.commands.follow_shell(&mark, &self.terminal) {
            self.place.on_shell_end(end, &mut self.commands);
        }
        match self.commands.on_mark(mark, &self.terminal) {
            Some(CommandEvent::Requested) => {
                let (input, mut to) = self.input();
                input.on_request(&mut to);
            }
            Some(CommandEvent::Loaded(confirmation)) => {
                let erased =
                    self.input.take_erased_text().filter(|_| self.terminal.cursor().col == 0);
                self.show(&erased.unwrap_or_default());
                let (input, mut to) = self.input();
                self.resets_modes = input.on_loaded(confirmation, &mut to);
                self.observe_new_program();
                // Before the line is echoed. The input modes are the editor's until it has accepted.
                if self.resets_modes {
                    self.show(&self.terminal.display_reset());
                }
            }
            Some(CommandEvent::NoDirectory(id)) => {
                let (input, mut to) = self.input();
                input.on_no_directory(id, &mut to);
            }
            Some(CommandEvent::Variables) => self.detect_shells_secrets(),
            Some(CommandEvent::Started) => {
                if std::mem::take(&mut self.resets_modes) {
                    self.show(&self.terminal.input_reset());
                }
                self.terminal.note_command_start(self.commands.prompt());
                self.observe_new_program();
                let line = self.commands.current().and_then(|it| it.line.as_deref());
                self.process.note_command_start(line.unwrap_or_default());
                self.input.let_program_start(self.timer.now() + COMMAND_START);
                self.input.clear_line_file(self.process.io_mut());
            }
            Some(CommandEvent::Ended) => {
                self.place.note_command_end(&self.commands);
                self.terminal.clear_status();
                self.process.note_command_end();
                self.terminal.log.note_command_end();
                self.resets_modes = false;
                self.terminal.end_update();
                self.input.clear_line_file(self.process.io_mut());
            }
            None => {}
        }
        self.place.catch_up(&self.commands);
        self.publish_events();
        if let Some((marker, cwd)) = self.live_marker.upgrade().zip(self.commands.cwd()) {
            marker.set_cwd(cwd);
        }
        if !self.process.has_tracked_shell() && self.commands.phase() == Phase::Returning {
            self.process.note_tracked_shell();
        }
    }

    fn observe_new_program(&mut self) {
        self.terminal.clear_status();
        let (cursor, status) = (self.terminal.cursor(), self.terminal.status().changes());
        self.process.observer = ProgramObserver::new(cursor, status, self.timer.now());
        self.environments = EnvironmentWatch::new(self.timer.now());
    }

    pub(super) fn program_status(&self) -> Option<ProgramStatus> {
        self.terminal.status().current().cloned()
    }

    /// A program that is killed leaves its status behind, and an untracked shell marks no end.
    pub(super) fn notice_end_of_status(&mut self) {
        if self.terminal.status().current().is_none()
            || !self.commands.phase().runs_a_program()
            || !self.timer.is_silent_for(millis(FRAME))
        {
            return;
        }
        let is_shell =
            |pid| matches!(self.process.foreground_kind(pid), Foreground::InteractiveShell(_));
        let may_be_nested = self.process.io().foreground().is_some_and(is_shell);
        let is_at_prompt = may_be_nested
            && self.process.is_raw()
            && self.readiness().is_nested_shell()
            || !self.terminal.is_full_screen() && hosts_a_shell(&[], &self.terminal.cursor_line());
        if is_at_prompt {
            self.terminal.clear_status();
        }
    }

    /// Tells the recording and the event log what has happened since the last call.
    pub(super) fn publish_events(&mut self) {
        self.events.compare(&self.terminal);
        self.markers.catch_up(&self.commands, &self.terminal, &mut self.recorder, &mut self.events);
        self.detect_printed_secrets();
    }

    /// Acts as if the program had printed this, so that the recording plays as the screen looked.
    pub(super) fn show(&mut self, mut text: &str) {
        if !text.is_empty() {
            self.recorder.output(text);
            while self.terminal.feed(&mut text).0.is_some() {}
        }
    }

    pub(super) fn on_exit(&mut self, status: ExitStatus) {
        self.terminal.end_update();
        self.terminal.clear_status();
        let ends_a_command = self.commands.current().is_some();
        self.commands.on_exit(status, &self.terminal);
        self.recorder.note_answer(|| self.terminal.text());
        self.publish_events();
        self.events.exited(status, ends_a_command);
        self.process.note_exit(status, self.timer.now());
        self.log.event(format_args!("exited with {status}"));
    }

    pub(super) fn resize(&mut self, size: Size) -> Result<()> {
        self.note_control();
        let resized = self.process.io().resize(size);
        resized.map_err(|error| Error::internal(format!("cannot resize: {error}")))?;
        self.terminal.resize(size, self.commands.anchors());
        self.recorder.resize(size);
        self.log.event(format_args!("resized to {size}"));
        self.timer.note_input();
        Ok(())
    }

    /// To be called before the program is signalled or resized, which it answers as it does a key.
    pub(super) fn note_control(&mut self) {
        let to_program = self.commands.phase().runs_a_program();
        self.process.note_input(
            InputKind::Other,
            &[],
            &self.terminal,
            to_program,
            self.timer.now(),
        );
    }

    /// A caller is being told that the program waits for input. One with an event loop or the whole
    /// screen may only be pausing on its way out, so what comes next need not be meant for it.
    pub(super) fn note_question(&mut self) {
        let reads_alone =
            matches!(self.process.activity(), Some(Activity::Reading(it)) if it.alone);
        if !self.process.may_be_raw() || reads_alone && !self.terminal.is_full_screen() {
            let question = OpenQuestion::current(&self.readiness());
            self.input.set_question(question);
        }
    }

    /// Whether a command that the shell has just ended has only stopped.
    pub(super) fn has_only_stopped(&self, command: &CommandRecord) -> bool {
        /// 128 and the number of STOP, TSTP, TTIN or TTOU, on any system.
        const STOPPED_CODES: Range<i64> = 145..151;
        const LAST_LINE_BYTES: u64 = 256;
        // fish leaves the status as it was, and says so in words.
        let fish_says = || {
            let span = self.commands.output(command, &self.terminal).last_bytes(LAST_LINE_BYTES);
            OutputSource::new(span, &self.terminal.log).short_text().ends_with("has stopped")
        };
        let may_have = command.exit_code.is_some_and(|code| STOPPED_CODES.contains(&code))
            || self.commands.shell() == Some(Shell::Fish) && fish_says();
        may_have && self.process.stopped_job().is_some()
    }

    /// Whether input has been queued or submitted that the program has not begun to act on.
    pub(super) fn has_input_in_flight(&self) -> bool {
        !self.input.is_empty() || self.commands.phase() == Phase::Accepting
    }

    /// The status of the program once it has exited, or else of the latest command once it has ended.
    pub(super) fn last_exit_code(&self) -> Option<i64> {
        match self.process.exit_code() {
            None if !self.input.holds_commands() => self.commands.latest()?.exit_code,
            code => code,
        }
    }
}
