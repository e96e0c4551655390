//! `sessions`, `wait any` and `events`: the verbs that look at many sessions.

use std::io;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use clap::Args;
use serde_json::json;
use shell_use_protocol::{
    ActivityKind, Code, Error, EventList, ExecStatus, GetEvents, JobReport, ListSessions,
    OutputLimit, Result, SessionActivity, SessionEvent, SessionEventKind, SessionFilter,
    SessionName, SessionSummary, Timeout, TimeoutClass, WaitAny, cannot_write, millis, quote,
    to_json,
};
use shell_use_support::text::printable_json;
use shell_use_term::ProgramStatus;

use super::{Context, Outcome};

#[derive(Debug, Clone, Args)]
pub struct WaitAnyArgs {
    /// The sessions [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<SessionName>,
    #[command(flatten)]
    limit: OutputLimit,
    #[command(flatten)]
    timeout: Timeout,
}

#[derive(Debug, Clone, Args)]
pub struct EventsArgs {
    /// The sessions [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<SessionName>,
    /// Start after this `seq`, instead of with the current state
    #[arg(long, value_name = "SEQ")]
    pub since: Option<u64>,
    /// Print only events of this kind; can be repeated
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    event: Vec<SessionEventKind>,
    /// Stop after this many events
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    #[command(flatten)]
    timeout: Timeout,
}

pub fn sessions(context: &mut Context, request: ListSessions, long: bool) -> Result<Outcome> {
    let columns = SessionColumns { project: request.all, activity: long };
    let mut list = context.list_sessions(request)?;
    if let Some(owned) = context.names.owned() {
        list.sessions.iter_mut().for_each(|it| it.name = owned.visible_name(&it.name));
    }
    let names: Vec<_> = list.sessions.iter().map(|it| it.name.clone()).collect();
    let plain = session_lines(&list.sessions, columns).unwrap_or("no active sessions".into());
    Ok(Outcome { names: Some(("sessions", names)), ..Outcome::data(list).with_plain(plain) })
}

/// What follows each name.
#[derive(Clone, Copy)]
pub struct SessionColumns {
    pub project: bool,
    pub activity: bool,
}

/// `None` if there are no sessions.
pub fn session_lines(sessions: &[SessionSummary], columns: SessionColumns) -> Option<String> {
    let line = |session: &SessionSummary| {
        let mut line = session.name.to_string();
        line.extend(columns.project.then(|| format!("\t{}", session.project)));
        line.extend(columns.activity.then(|| format!("\t{}", doing(session))));
        line
    };
    sessions.iter().map(line).reduce(|a, b| a + "\n" + &b)
}

fn doing(session: &SessionSummary) -> String {
    let SessionActivity { activity, command, duration_ms, reason, prompt, guess, attached, .. } =
        &session.activity;
    let job = quote(command.as_ref().unwrap_or(&session.program));
    let job = format!("{job} for {:.1} s", duration_ms.unwrap_or(0) as f64 / 1e3);
    let state = match (activity, prompt.as_deref().filter(|prompt| !prompt.is_empty())) {
        (None, _) => format!("{:?}", session.status).to_lowercase(),
        (Some(ActivityKind::Prompt), _) => "at its prompt".into(),
        (Some(ActivityKind::Exited), _) => {
            format!("exited with status {}", session.exit_code.unwrap_or_default())
        }
        (Some(ActivityKind::NeedsInput), prompt) => {
            let place = prompt.map(|prompt| format!(" at {}", quote(prompt))).unwrap_or_default();
            let verb = if *guess { "seems to need" } else { "needs" };
            format!("{verb} input{place}{}; running {job}", says(&session.activity.program_status))
        }
        (Some(ActivityKind::Running | ActivityKind::Stopped), _) => {
            format!("running {job}; {}", reason.as_deref().unwrap_or_default())
        }
    };
    state + if *attached { "; a person is attached" } else { "" }
}

impl WaitAnyArgs {
    pub(super) fn run(mut self, context: &mut Context) -> Result<Outcome> {
        // An event is handed over once, so it must not take those of other callers.
        if self.names.is_empty() && context.names.owned().is_some() {
            self.names = context.sessions()?.sessions.into_iter().map(|it| it.name).collect();
            self.names.first().ok_or_else(Error::no_sessions)?;
        }
        let (filter, limit) = (context.names.filter(self.names)?, context.bounded(self.limit));
        let report = context.send_if_running(WaitAny { filter, limit, timeout: self.timeout })?;
        let mut report = report.ok_or_else(Error::no_sessions)?;
        report.session = context.names.visible_name(&report.session).unwrap_or(report.session);
        let plain = format!("[{}]\n{}", headline(&report), report.result.output);
        let outcome = Outcome::data(report).with_plain(plain.trim_end());
        Ok(Outcome { plain_omits_status: true, ..outcome })
    }
}

fn headline(JobReport { session, result, exited }: &JobReport) -> String {
    let job = result.command.as_deref().map_or("the program".into(), quote);
    let what = match (result.status, result.exit_code) {
        (Some(ExecStatus::NeedsInput), _) => {
            let verb = if result.guess { "seems to need" } else { "needs" };
            format!("{verb} {}", if result.secret == Some(true) { "a secret" } else { "input" })
        }
        (Some(ExecStatus::Running), _) => "is still running".into(),
        _ if result.stopped => "was stopped".into(),
        (_, Some(code)) => format!("ended with exit code {code}"),
        (_, None) => "ended".into(),
    };
    let exit = if *exited && result.command.is_some() { ", and the shell has exited" } else { "" };
    format!("{session}: {job} {what}{}{exit}", says(&result.program_status))
}

fn says(status: &Option<ProgramStatus>) -> String {
    status.as_ref().map(|status| format!(", and says that it {status}")).unwrap_or_default()
}

impl EventsArgs {
    /// A front end that returns one result gets the first events that come, or `count` of them.
    pub(super) fn run(self, context: &mut Context) -> Result<Outcome> {
        let timeout = context.caller.timeouts.resolve(TimeoutClass::Command, self.timeout);
        let (mut events, wants_more) = (Vec::new(), self.count.is_some());
        self.follow(context, timeout, |batch| {
            events.extend(batch);
            Ok(wants_more || events.is_empty())
        })?;
        let lines: Vec<_> = events.iter().map(|event| printable_json(to_json(event))).collect();
        Ok(Outcome::data(json!({ "events": events })).with_plain(lines.join("\n")))
    }

    /// Prints each event as it comes.
    pub fn print_all(self, context: &mut Context) -> Result<()> {
        let print = |batch: Vec<SessionEvent>| {
            let lines = batch.iter().map(|event| printable_json(to_json(event)) + "\n");
            match io::stdout().write_all(lines.collect::<String>().as_bytes()) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
                written => {
                    written.map(|()| true).map_err(cannot_write(Path::new("standard output")))
                }
            }
        };
        self.stream(context, print)
    }

    /// `take` returns whether to go on.
    pub fn stream(
        self,
        context: &mut Context,
        take: impl FnMut(Vec<SessionEvent>) -> Result<bool>,
    ) -> Result<()> {
        self.follow(context, millis(self.timeout.timeout.unwrap_or(u64::MAX)), take)
    }

    /// A reader must learn that it may have missed what it waits for.
    fn wants(&self, kind: SessionEventKind) -> bool {
        self.event.is_empty() || self.event.contains(&kind) || kind == SessionEventKind::Lost
    }

    fn follow(
        &self,
        context: &mut Context,
        timeout: Duration,
        mut take: impl FnMut(Vec<SessionEvent>) -> Result<bool>,
    ) -> Result<()> {
        let deadline = Instant::now() + timeout;
        let filter = match context.session_was_named && self.names.is_empty() {
            true => SessionFilter { names: vec![context.caller.session.clone()], suffix: None },
            false => context.names.filter(self.names.clone())?,
        };
        let (mut after, mut left, mut is_first) = (self.since, self.count, true);
        loop {
            let timeout_ms = deadline.saturating_duration_since(Instant::now()).as_millis() as u64;
            let request = GetEvents { filter: filter.clone(), after, timeout_ms };
            // With no daemon it starts one, to see the first session open.
            let EventList { mut events, seq, is_last } = match std::mem::take(&mut is_first) {
                true => context.client.send_starting(&context.caller, request)?,
                false => context.send(request)?,
            };
            let is_late = events.is_empty() || Instant::now() >= deadline;
            events.retain(|it| self.wants(it.detail.kind()));
            events.truncate(left.map_or(usize::MAX, |left| left as usize));
            (after, left) = (Some(seq), left.map(|left| left - events.len() as u64));
            for name in events.iter_mut().filter_map(|event| event.session.as_mut()) {
                *name = context.names.visible_name(name).unwrap_or(name.clone());
            }
            if !take(events)? || left == Some(0) || (is_last || is_late) && left.is_none() {
                return Ok(());
            }
            if let Some(left) = left.filter(|_| is_last || is_late) {
                let cause = if is_last { "the daemon has stopped" } else { "timed out" };
                return Err(Code::Timeout.error(format!("{cause} with {left} event(s) to go")));
            }
        }
    }
}
