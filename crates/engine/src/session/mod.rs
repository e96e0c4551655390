//! One program on one terminal, and the task that owns both.
//!
//! A [`Session`] is a set of parts. Each owns its state, and this file passes events between them.

mod commands;
mod events;
mod finder;
mod handle;
mod handlers;
mod input;
mod job;
mod log;
mod markers;
mod mouse;
mod output_watcher;
mod place;
mod probe;
mod process;
mod pty_reader;
mod questions;
mod readiness;
mod start;
mod startup;
mod task;
mod terminal;
mod timer;
mod unread_output;
mod waiters;

use std::ops::Range;
use std::sync::Weak;

use shell_use_media::cast::Recorder;
use shell_use_protocol::{Error, Result, Shell};
use shell_use_support::secrets::Secrets;
use shell_use_support::session_markers::LiveMarker;
use shell_use_sys::ExitStatus;
use shell_use_term::{Mark, Pause, Size};

pub use self::commands::Output;
use self::commands::{CommandEvent, CommandRecord, Phase, Tracker};
pub use self::handle::SessionHandle;
pub use self::handlers::{SessionHandler, timed_out};
use self::input::{InputQueue, OpenQuestion, Recipient};
use self::place::PlaceGuard;
use self::process::Process;
use self::readiness::Readiness;
pub use self::start::PreparedSession;
pub use self::startup::FirstPrompt;
use self::terminal::SessionTerminal;
use self::timer::Timer;
use crate::classifier::{Activity, InputKind};
use crate::observer::ProgramObserver;
use crate::shell::SessionFiles;

struct Session {
    process: Process,
    terminal: SessionTerminal,
    commands: Tracker,
    input: InputQueue,
    place: PlaceGuard,
    pointer: mouse::Pointer,
    timer: Timer,
    recorder: Recorder,
    markers: markers::CommandMarkers,
    events: events::EventSource,
    questions: questions::QuestionWatch,
    /// The job that `exec --resume` has yet to return the end of.
    left_running: Option<job::Job>,
    log: log::TrafficLog,
    files: SessionFiles,
    secrets: Secrets,
    live_marker: Weak<LiveMarker>,
    /// The command that is about to start gets the terminal in its default modes.
    resets_modes: bool,
}

impl Session {
    fn readiness(&mut self) -> Readiness<'_> {
        let Self { process, terminal, commands, timer, input, log, .. } = self;
        Readiness { process, terminal, commands, timer, log, input: input.status() }
    }

    /// The input queue, and the parts that it sends to.
    fn input(&mut self) -> (&mut InputQueue, Recipient<'_>) {
        let recipient = Recipient {
            process: &mut self.process,
            terminal: &mut self.terminal,
            commands: &mut self.commands,
            place: &mut self.place,
            timer: &mut self.timer,
            recorder: &mut self.recorder,
            log: &mut self.log,
            files: &self.files,
            secrets: &self.secrets,
            has_person: self.events.attached() > 0,
        };
        (&mut self.input, recipient)
    }

    fn observe_place(&mut self) {
        self.place.observe(&self.process, &self.terminal, &mut self.commands);
    }

    /// Takes the program's output off the front of `text`, up to where the terminal pauses.
    /// Returns whether it paused.
    fn on_output(&mut self, text: &mut &str) -> bool {
        let before = *text;
        let (pause, replies) = self.terminal.feed(text);
        // No further than was fed, so that a command's markers enclose just its output.
        let fed = &before[..before.len() - text.len()];
        self.recorder.output(fed);
        self.commands.on_output(fed, &self.terminal);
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

    fn on_mark(&mut self, mark: Mark) {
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
                *self.process.observer() = ProgramObserver::new(self.terminal.cursor());
                // Before the line is echoed. The input modes are the editor's until it has accepted.
                if self.resets_modes {
                    self.show(&self.terminal.display_reset());
                }
            }
            Some(CommandEvent::NoDirectory(id)) => {
                let (input, mut to) = self.input();
                input.on_no_directory(id, &mut to);
            }
            Some(CommandEvent::Started) => {
                if std::mem::take(&mut self.resets_modes) {
                    self.show(&self.terminal.input_reset());
                }
                self.terminal.note_command_start(self.commands.prompt());
                *self.process.observer() = ProgramObserver::new(self.terminal.cursor());
                self.input.let_program_start(input::COMMAND_START);
                self.input.clear_line_file();
            }
            Some(CommandEvent::Ended) => {
                self.place.note_command_end(&self.commands);
                self.resets_modes = false;
                self.terminal.end_update();
                self.input.clear_line_file();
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

    /// Tells the recording and the event log what has happened since the last call.
    fn publish_events(&mut self) {
        self.events.compare(&self.terminal);
        self.markers.catch_up(&self.commands, &mut self.recorder, &mut self.events);
    }

    /// Acts as if the program had printed this, so that the recording plays as the screen looked.
    fn show(&mut self, mut text: &str) {
        if !text.is_empty() {
            self.recorder.output(text);
            while self.terminal.feed(&mut text).0.is_some() {}
        }
    }

    fn on_exit(&mut self, status: ExitStatus) {
        self.terminal.end_update();
        let ends_a_command = self.commands.current().is_some();
        self.commands.on_exit(status, &self.terminal);
        self.publish_events();
        self.events.exited(status, ends_a_command);
        self.process.note_exit(status);
        self.log.event(format_args!("exited with {status}"));
    }

    fn resize(&mut self, size: Size) -> Result<()> {
        self.note_control();
        let resized = self.process.pty().resize(size);
        resized.map_err(|error| Error::internal(format!("cannot resize: {error}")))?;
        self.terminal.resize(size, self.commands.anchors());
        self.commands.on_resize(size);
        self.recorder.resize(size);
        self.log.event(format_args!("resized to {size}"));
        self.timer.note_input();
        Ok(())
    }

    /// To be called before the program is signalled or resized, which it answers as it does a key.
    fn note_control(&mut self) {
        let to_program = self.commands.phase().runs_a_program();
        self.process.note_input(InputKind::Other, &[], &self.terminal, to_program);
    }

    /// A caller is being told that the program waits for input. One with an event loop or the whole
    /// screen may only be pausing on its way out, so what comes next need not be meant for it.
    fn note_question(&mut self) {
        let reads_alone =
            matches!(self.process.activity(), Some(Activity::Reading(it)) if it.alone);
        if !self.process.may_be_raw() || reads_alone && !self.terminal.is_full_screen() {
            let question = OpenQuestion::current(&self.readiness());
            self.input.set_question(question);
        }
    }

    /// Whether a command that the shell has just ended has only stopped.
    fn has_only_stopped(&self, command: &CommandRecord) -> bool {
        /// 128 and the number of STOP, TSTP, TTIN or TTOU, on any system.
        const STOPPED_CODES: Range<i64> = 145..151;
        // fish leaves the status as it was, and says so in words.
        let fish_says =
            || self.commands.output(command).is_ok_and(|it| it.text.ends_with("has stopped"));
        let may_have = command.exit_code.is_some_and(|code| STOPPED_CODES.contains(&code))
            || self.commands.shell() == Some(Shell::Fish) && fish_says();
        may_have && self.process.stopped_job().is_some()
    }

    /// Whether input has been queued or submitted that the program has not begun to act on.
    fn has_input_in_flight(&self) -> bool {
        !self.input.is_empty() || self.commands.phase() == Phase::Accepting
    }

    /// The status of the program once it has exited, or else of the latest command once it has ended.
    fn last_exit_code(&self) -> Option<i64> {
        match self.process.exit_code() {
            None if !self.input.holds_commands() => self.commands.latest()?.exit_code,
            code => code,
        }
    }
}
