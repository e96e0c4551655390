//! The phases of a shell, on a clock that the test sets.

use std::time::Duration;

use shell_use_protocol::Shell;
use shell_use_term::{Pause, Size};
use tokio::time::Instant;

use super::{DeliveryFault, Phase, Tracker};
use crate::session::output::OutputSource;
use crate::session::terminal::SessionTerminal;

struct Fixture {
    tracker: Tracker,
    terminal: SessionTerminal,
    now: Instant,
}

impl Fixture {
    fn at_prompt(shell: Shell) -> Self {
        let (now, terminal) =
            (Instant::now(), SessionTerminal::new(Size::default(), Default::default()));
        let mut fixture =
            Self { tracker: Tracker::new("n".into(), Some(shell), now), terminal, now };
        assert_eq!(fixture.tracker.phase(), Phase::Starting);
        fixture.print("<D;0>> <B>");
        fixture
    }

    /// `<C>` stands for our mark C.
    fn print(&mut self, text: &str) -> Phase {
        let text = regex::regex!("<([A-Z][^<>]*)>")
            .replace_all(text, "\x1b]633;$1;su=n\x07")
            .replace('\n', "\r\n");
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let before = rest;
            let (pause, _) = self.terminal.feed(&mut rest);
            self.terminal.log.append(&before.as_bytes()[..before.len() - rest.len()]);
            if let Some(Pause::Mark(mark)) = pause {
                self.tracker.on_mark(mark, &self.terminal);
            }
        }
        self.tracker.phase()
    }

    fn submit(&mut self, line: &str) {
        self.tracker.submitted(line, true, &self.terminal);
        assert_eq!(self.print(&format!("{line}\n")), Phase::Accepting);
    }

    fn result(&self) -> (String, Option<i64>) {
        let command = self.tracker.latest().unwrap();
        let span = self.tracker.output(command, &self.terminal);
        (OutputSource::new(span, &self.terminal.log).short_text(), command.exit_code)
    }

    fn rest(&self) -> String {
        let span = self.tracker.rest(self.tracker.latest().unwrap(), &self.terminal);
        OutputSource::new(span, &self.terminal.log).short_text()
    }
}

#[test]
fn a_command_lasts_from_its_start_to_the_end_of_its_output() {
    let mut shell = Fixture::at_prompt(Shell::Zsh);
    shell.submit("make");
    assert_eq!(shell.print("<C>built\n"), Phase::Running);
    shell.tracker.set_time(shell.now + Duration::from_secs(3));
    assert_eq!(shell.print("<O>"), Phase::Running);
    shell.tracker.set_time(shell.now + Duration::from_secs(9));
    assert_eq!(shell.print("a hook's words\n<D;2>"), Phase::Returning);
    assert_eq!(shell.print("> <B>"), Phase::Prompt);
    assert_eq!(shell.result(), ("built".into(), Some(2)));
    assert_eq!(shell.tracker.latest().unwrap().duration, Duration::from_secs(3));
}

#[test]
fn only_the_shells_own_marks_end_a_command() {
    let mut shell = Fixture::at_prompt(Shell::Zsh);
    shell.print("<C>out\x1b]633;D;0;su=x\x07put<D;3>");
    assert_eq!(shell.result(), ("output".into(), Some(3)));
}

#[test]
fn a_line_that_never_starts_has_its_error_without_its_echo() {
    let mut shell = Fixture::at_prompt(Shell::Bash);
    shell.submit("echo )");
    shell.print("syntax error\n<O><D;2>> <B>");
    assert_eq!(shell.result(), ("syntax error".into(), Some(2)));
    shell.submit("# nothing");
    shell.print("<O><D;2>> <B>");
    assert_eq!(shell.result(), (String::new(), Some(0)));
    shell.submit("rm x");
    shell.print("<O><D;130>> <B>");
    assert_eq!(shell.tracker.latest().unwrap().fault, Some(DeliveryFault::Interrupted));
}

#[test]
fn hooks_between_the_lines_of_a_command_do_not_end_it() {
    let mut shell = Fixture::at_prompt(Shell::Bash);
    shell.submit("a\nb");
    assert_eq!(shell.print("<C>1\n<O><D;1>"), Phase::Returning);
    assert_eq!(shell.print("<C>2\n<O><D;0>> <B>"), Phase::Prompt);
    assert_eq!(shell.result(), ("1\n2".into(), Some(0)));
}

#[test]
fn a_status_in_the_prompt_counts_once_the_shell_is_at_rest() {
    let mut shell = Fixture::at_prompt(Shell::Bash);
    shell.submit("unset PROMPT_COMMAND; false");
    shell.print("<C>x\n<P;Status=1>> <B>");
    assert!(shell.tracker.current().is_some());
    shell.tracker.found_at_rest(&shell.terminal);
    assert_eq!((shell.tracker.phase(), shell.result()), (Phase::Prompt, ("x".into(), Some(1))));
}

#[test]
fn an_unfinished_line_is_a_continuation() {
    let mut shell = Fixture::at_prompt(Shell::Bash);
    shell.submit("echo 'a");
    assert_eq!(shell.print("more? <F>"), Phase::Continuation);
}

#[test]
fn the_rest_starts_where_a_caller_has_left_off_even_inside_a_sequence() {
    let mut shell = Fixture::at_prompt(Shell::Bash);
    shell.submit("serve");
    shell.print("<C>up\n\x1b[3");
    shell.tracker.mark_returned(&shell.terminal);
    shell.print("1mup\nName? ");
    assert_eq!(shell.rest(), "up\nName? ");
    shell.tracker.mark_returned(&shell.terminal);
    shell.print("\nbye\n<O><D;0>");
    assert_eq!(shell.rest(), "bye");
    shell.tracker.mark_returned(&shell.terminal);
    assert_eq!((shell.rest().as_str(), shell.result().0.as_str()), ("", "up\nup\nName? \nbye"));
}
