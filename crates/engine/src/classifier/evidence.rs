//! All that the classifier is told. It is plain data, so it can be logged and read back.

use serde::{Deserialize, Serialize};
use shell_use_sys::LineDiscipline;
use shell_use_term::ProgramStatus;

use super::timing::Millis;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares a struct whose JSON has only the fields that are set.
macro_rules! sparse {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$field_doc])* #[serde(skip_serializing_if = "is_default")] pub $field: $type,)*
        }
    };
}

sparse!(Evidence {
    status: Option<StatusEvidence>,
    job: JobEvidence,
    terminal: TerminalEvidence,
    input: InputEvidence,
    screen: ScreenEvidence,
});

sparse!(
    /// What the program itself says.
    StatusEvidence {
        says: ProgramStatus,
        /// How long ago it said so, if that was in answer to the input.
        news_age: Option<Millis>,
        /// It comes only from a title or a progress bar.
        is_hint: bool,
    }
);

sparse!(
    /// What the kernel shows of the foreground job.
    JobEvidence {
        activity: Activity,
        /// The job is busy, but only in background threads, and this one waits for the terminal.
        reader_beside_threads: Option<TerminalReader>,
        /// A process that the input started, and that is running or sleeping.
        child: Option<String>,
        /// A long-lived helper that the input woke, or a thread that ran before it, is running.
        helper: Option<String>,
        /// A request that was sent over the network since the input has no reply yet.
        awaits_reply: bool,
        /// Until the first timer fires that the idle program does not have.
        timer: Option<Millis>,
        /// The least time until the next of the timers that it has when it is idle too. An event
        /// loop shows only its first timer, so any later one may be hidden.
        next_tick: Option<Millis>,
        /// A signal may wake it at a time that the kernel does not show.
        expects_alarm: bool,
        /// How long ago it was last seen at work.
        rested: Option<Millis>,
        /// The kernel shows no more than these. `child` is then any process that the input started.
        counters: Option<CounterEvidence>,
    }
);

sparse!(CounterEvidence {
    /// A process is running that was not before the input.
    is_running: bool,
    /// How long no thread of the job has run.
    still: Millis,
});

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Busy,
    /// Blocked on something other than the terminal.
    Asleep,
    /// Blocked, with a thread that watches the terminal.
    Reading(TerminalReader),
    Stopped,
    #[default]
    Unknown,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TerminalReader {
    #[serde(skip)]
    pub pid: u32,
    /// When it gives up waiting and goes on by itself, counted from when it blocked.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout: Option<Millis>,
    /// Its process waits for nothing but the terminal and that timeout.
    #[serde(skip_serializing_if = "is_default")]
    pub alone: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub watches_socket: bool,
    /// Its process waits for files to change, or another of its threads for a socket.
    #[serde(skip_serializing_if = "is_default")]
    pub watches_events: bool,
    /// What else may bring its process a reply that the kernel does not show to be on its way.
    #[serde(skip_serializing_if = "is_default")]
    pub outside: OutsideSource,
    /// A thread reads on the side, whatever the program does, as Gradle's does.
    #[serde(skip_serializing_if = "is_default")]
    pub is_standing: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutsideSource {
    #[default]
    None,
    Files,
    LocalServer,
}

sparse!(TerminalEvidence {
    raw: bool,
    /// Line mode with echo off.
    secret: bool,
    /// The foreground job passes the terminal on to another program, as ssh and apt do.
    relay: bool,
    /// Input is on its way to the program, or lies unread.
    unread_input: bool,
    /// A synchronized update is open.
    mid_update: bool,
    /// A shell will mark the end of what is running.
    end_is_marked: bool,
    /// That shell runs the command itself, and may have left the terminal raw.
    is_builtin: bool,
});

impl TerminalEvidence {
    pub fn of(discipline: Option<LineDiscipline>) -> Self {
        let [raw, secret] = [LineDiscipline::is_raw, LineDiscipline::is_secret]
            .map(|is| discipline.is_some_and(is));
        Self { raw, secret, ..Self::default() }
    }
}

sparse!(
    /// The last input, or the start of the program.
    InputEvidence {
        kind: InputKind,
        age: Millis,
    }
);

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputKind {
    #[default]
    Start,
    /// It ends with Enter.
    Line,
    /// It moves a cursor, or has shown as typed text.
    Editing,
    Escape,
    Other,
}

sparse!(
    /// What has been drawn since the input. Clocks, blinking and older animation do not count.
    ScreenEvidence {
        /// Since the last input or output of any kind.
        silence: Millis,
        /// Since the last input or drawing.
        still: Millis,
        /// Something has changed since the input.
        answered: bool,
        /// A third of the screen's rows have, so it is more than an acknowledgement.
        shows_new_view: bool,
        /// Nothing shows of a line but its echo.
        only_echo: bool,
        /// The time between frames, once there have been three.
        frame_gap: Option<Millis>,
        /// How long it has been drawing.
        drawn_for: Millis,
        /// The last frames have each changed much of a full screen.
        is_dashboard: bool,
        /// A spinner, a bar, or words such as "Loading".
        shows_progress: bool,
        /// A weaker sign of the same, in any row of a full screen.
        hints_at_work: bool,
        /// A percentage that has only risen.
        shows_gauge: bool,
        /// A new prompt or question.
        shows_prompt: bool,
        /// A line was entered at a prompt, and none has come back.
        lost_prompt: bool,
        /// The cursor's line, new or not, ends as a prompt might.
        ends_like_prompt: bool,
        cursor_line_is_empty: bool,
        /// It prints line after line, with the cursor showing.
        is_log: bool,
        full_screen: bool,
    }
);
