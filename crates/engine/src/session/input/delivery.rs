//! Hands a line to the shell's editor, so that it arrives whole or not at all.
//!
//! All that is typed is one key, which does nothing without an order. So the key can be sent again
//! if the editor was waiting for some other key, and the order can be withdrawn.

use std::time::Duration;

use shell_use_protocol::{Code, Error, MIN_SECRET_CHARS, Result, Shell, Signal};
use shell_use_support::logging::LogFailure;

use super::order::{Delivery, DeliveryStage, ShellCommand};
use super::payload::{Chunk, Payload};
use super::queue::{InputQueue, OWN_INPUT_TIMEOUT};
use super::receipt::Receipt;
use super::recipient::Recipient;
use crate::classifier::timing::SPINNER_STEP;
use crate::session::commands::{EditorLine, Phase};
use crate::session::input::{Destination, SendStatus};
use crate::session::io::SessionIo;
use crate::shell::{Confirmation, LoadOrder, Loader, ShellTraits};

/// The kernel is asked about a shell only once it has been silent for longer than it usually takes.
const CONFIRMATION_DELAY: Duration = Duration::from_millis(20);
/// An editor that has missed the answer to a query reads on, and acts on nothing, for 2 s.
const LAST_RETRY_SILENCE: Duration = Duration::from_millis(2500);
/// `stty` takes a millisecond or two, which would show only beside a shorter command.
const TTY_RESET_WORTHWHILE: Duration = Duration::from_millis(15);

#[derive(Clone, Copy, PartialEq)]
enum Retry {
    Key,
    Escape,
    Interrupt,
    /// For fish's vi mode, which ignores all else while it waits for a character to jump to.
    Blank,
}

/// What is sent, one at a time, to an editor that reads the key and does not confirm. It may be in
/// the middle of a key sequence, a search or a menu, and may use up one more key to leave that.
const RETRIES: [Retry; 9] = {
    use Retry::{Blank, Escape, Interrupt, Key};
    [Key, Escape, Key, Key, Interrupt, Key, Key, Blank, Key]
};

impl InputQueue {
    /// Starts to hand over a command.
    pub(super) fn deliver_command(
        &mut self,
        ShellCommand { text, is_exec, directory, ticket }: ShellCommand,
        receipt: Receipt,
        timeout: Duration,
        to: &mut Recipient,
    ) {
        // After a command that has succeeded, `submit` leaves the modes alone: they may be on purpose.
        let has_failed = to.commands.latest().is_some_and(|last| last.exit_code.unwrap_or(0) != 0);
        let starts_clean = is_exec || has_failed;
        let has_junk = to.commands.take_unread_reply();
        let may_be_changed = to.commands.latest().is_some_and(|last| {
            has_failed
                || last.duration >= TTY_RESET_WORTHWHILE
                || last.line.as_ref().is_some_and(|line| line.contains("stty"))
                || to.process.io().discipline().is_some_and(|tty| !tty.plain_output)
        });
        let order = LoadOrder {
            replace: is_exec || has_junk,
            accept: true,
            no_pagers: is_exec && !sets_pager_to_cat(&text),
            reset_tty: starts_clean && may_be_changed,
            text,
            directory,
            ..LoadOrder::default()
        };
        let saves_line = is_exec && !has_junk;
        self.deliver(
            Delivery {
                saves_line,
                starts_clean,
                ..Delivery::new(order, ticket, receipt, to.timer.now() + timeout)
            },
            to,
        );
    }

    /// Starts the edit that waits for a prompt, if there is one. Returns whether the queue has moved.
    pub(super) fn edit_line(&mut self, to: &mut Recipient) -> bool {
        let status = self.status();
        let is_due = self.deliveries.line_edit.is_some()
            && to.readiness(status).shell_is_at_rest()
            && to.commands.phase() == Phase::Prompt;
        let order = self.deliveries.line_edit.take_if(|_| is_due);
        let Some(mut order) = order.filter(|_| to.can_load()) else { return is_due };
        order.replace |= to.commands.take_unread_reply();
        self.deliver_own(order, to);
        true
    }

    /// Throws away the line in the shell's editor.
    pub fn cancel_line(&mut self, to: &mut Recipient) -> Result<()> {
        if to.commands.shell() != Some(Shell::Fish) || !to.can_load() {
            return self.push(Payload::Raw(vec![Chunk::cancel()]), OWN_INPUT_TIMEOUT, to).map(drop);
        }
        // fish loses an interrupt that comes while it is awake for something else, such as a variable
        // that another fish has set.
        to.commands.interrupted(to.terminal);
        self.deliver_own(LoadOrder { cancel: true, ..LoadOrder::default() }, to);
        self.pushes += 1;
        Ok(())
    }

    fn deliver_own(&mut self, order: LoadOrder, to: &mut Recipient) {
        let deadline = to.timer.now() + OWN_INPUT_TIMEOUT;
        self.deliver(Delivery::new(order, to.place.ticket(), Receipt::default(), deadline), to);
    }

    /// Has what a command left unread taken out of the editor at the next prompt.
    pub(super) fn discard_leftover(&mut self) {
        self.deliveries.line_edit.get_or_insert_default().replace = true;
    }

    fn deliver(&mut self, mut delivery: Delivery, to: &mut Recipient) {
        self.deliveries.last_id += 1;
        self.deliveries.erased_text = to.commands.text_before_prompt(to.terminal);
        delivery.order.id = self.deliveries.last_id;
        // A script that finds no file asks for the line through the terminal.
        let can_request = to.commands.shell().is_some_and(|it| ShellTraits::of(it).can_request);
        if can_request && to.secrets.mask(&delivery.order.text) != delivery.order.text {
            to.process.io_mut().remove_order_file();
        } else if to.commands.loader() == Some(Loader::File)
            && let Err(error) = self.deliveries.offer(&delivery.order, to.process.io_mut())
            && !can_request
        {
            return self.fail(&delivery.receipt, error);
        }
        self.deliveries.current = Some(delivery);
        self.send_load_key(to);
    }

    fn send_load_key(&mut self, to: &mut Recipient) {
        let key = to.commands.shell().map_or("", |shell| ShellTraits::of(shell).load_key);
        self.writer.send_own(key, to);
    }

    /// Returns whether no delivery is under way any more.
    pub(super) fn follow_delivery(&mut self, to: &mut Recipient) -> bool {
        self.drop_misplaced(to);
        let status = self.status();
        let Some(delivery) = &mut self.deliveries.current else { return true };
        let is_late = to.timer.has_passed(delivery.deadline);
        let why = match &mut delivery.stage {
            // A probe reads the output that has come before it.
            DeliveryStage::Withdrawn(_) if to.process.activity().is_none() => return false,
            DeliveryStage::Withdrawn(why) => {
                let error = to.terminal.failure(Code::NotRun, format!("not run: {why}"));
                return self.end_delivery(error, to);
            }
            DeliveryStage::Transmitted if is_late => {
                let message = "timed out: the command was sent, but the shell has not confirmed it";
                return self.end_delivery(to.terminal.failure(Code::Timeout, message), to);
            }
            DeliveryStage::Transmitted => return false,
            _ if to.commands.phase().runs_a_program() => to.commands.describe_running(),
            _ if is_late && to.process.io().has_unread_input() => {
                "the shell is not reading its input; it may be stopped or busy".into()
            }
            _ if is_late => "the shell did not accept the command in time".into(),
            DeliveryStage::Offered(retries) => {
                // From afar, a key that is lost cannot be told from one that is on its way.
                let was_swallowed = to.commands.loader() == Some(Loader::File)
                    && to.timer.is_silent_for(CONFIRMATION_DELAY)
                    && to.readiness(status).editor_is_reading(SPINNER_STEP);
                if !was_swallowed {
                    return false;
                }
                let has_no_line = delivery.order.replace
                    || (to.commands.phase(), to.commands.line())
                        == (Phase::Prompt, EditorLine::Empty);
                let retry = RETRIES.get(*retries).filter(|&&it| it == Retry::Key || has_no_line);
                if retry.is_none() && !to.timer.is_silent_for(LAST_RETRY_SILENCE) {
                    return false;
                }
                *retries += 1;
                self.retry(retry.copied(), to);
                // That may bring no output to wake the session.
                to.timer.is_silent_for(CONFIRMATION_DELAY);
                return false;
            }
        };
        self.withdraw(why, to);
        false
    }

    fn retry(&mut self, retry: Option<Retry>, to: &mut Recipient) {
        match retry {
            Some(Retry::Key) => self.send_load_key(to),
            Some(Retry::Escape) => self.writer.send_own("\x1b", to),
            Some(Retry::Blank) => self.writer.send_own(" ", to),
            // zsh's editor takes Ctrl+C for text if a program has left the terminal raw.
            Some(Retry::Interrupt) if to.commands.shell() == Some(Shell::Zsh) => {
                to.process.signal(&Signal::INT, false).log_failure("interrupt the shell");
                to.timer.note_input();
            }
            Some(Retry::Interrupt) => self.writer.send_own("\x03", to),
            None => {
                let why = "the shell's line editor does not respond to the key that shell-use \
                    sends to load a command; it may be showing a menu or a question, or \
                    the key may have been rebound";
                self.withdraw(why.into(), to);
            }
        }
    }

    fn withdraw(&mut self, why: String, to: &mut Recipient) {
        self.deliveries.clear_file(to.process.io_mut());
        self.deliveries
            .current
            .iter_mut()
            .for_each(|it| it.stage = DeliveryStage::Withdrawn(why.clone()));
        to.process.probe.forget();
        to.process.probe.request();
        to.timer.wake_after(CONFIRMATION_DELAY);
    }

    fn end_delivery(&mut self, error: Error, to: &mut Recipient) -> bool {
        // The key may still be unread.
        to.commands.line_changed();
        if let Some(delivery) = self.deliveries.current.take().filter(|it| it.order.accept) {
            self.fail(&delivery.receipt, error);
        }
        true
    }

    /// Ends a delivery whose shell has gone, before the shell around that gets the key and asks for it.
    fn drop_misplaced(&mut self, to: &mut Recipient) {
        let Some(delivery) = &self.deliveries.current else { return };
        if let Err(error) = to.place.admit(delivery.ticket, to.commands)
            && delivery.order.accept
        {
            // A command is confirmed before it runs, but the confirmation may have been lost too.
            let error = match delivery.stage {
                DeliveryStage::Transmitted => Error {
                    code: Code::CommandFailed,
                    message: error.message.replacen("not run", "it may or may not have run", 1),
                    ..error
                },
                _ => error,
            };
            self.deliveries.clear_file(to.process.io_mut());
            self.end_delivery(error, to);
        }
    }

    pub fn on_no_directory(&mut self, id: u64, to: &mut Recipient) {
        let order = self.deliveries.current.as_ref().map(|delivery| &delivery.order);
        if let Some(directory) = order.filter(|it| it.id == id).and_then(|it| it.directory.as_ref())
        {
            let message =
                format!("not run: {directory:?} is no directory that the shell can enter");
            self.deliveries.clear_file(to.process.io_mut());
            self.end_delivery(Error::usage(message), to);
        }
    }

    /// The script waits for a line, even if the order has been withdrawn.
    pub fn on_request(&mut self, to: &mut Recipient) {
        self.drop_misplaced(to);
        let offered = |it: &&mut Delivery| matches!(it.stage, DeliveryStage::Offered(_));
        let line = match self.deliveries.current.as_mut().filter(offered) {
            Some(delivery) => {
                delivery.stage = DeliveryStage::Transmitted;
                delivery.order.for_terminal()
            }
            None => LoadOrder::default().for_terminal(),
        };
        self.writer.send_own(&line, to);
    }

    /// Opens the command's record. Returns whether the terminal's modes are to be reset for it.
    pub fn on_loaded(&mut self, confirmation: Confirmation, to: &mut Recipient) -> bool {
        let Confirmation { id, cursor, line } = confirmation;
        let Some(Delivery { order, receipt, saves_line, starts_clean, .. }) =
            self.deliveries.current.take_if(|delivery| delivery.order.id == id)
        else {
            return false;
        };
        if !order.accept {
            to.commands.line_changed();
            return false;
        }
        let text = to.secrets.mask(&order.text);
        let number = to.commands.submitted(&text, order.replace || line.is_empty(), to.terminal);
        if let Some(directory) = order.directory {
            if let Some(origin) = to.commands.cwd() {
                to.place.expect_return(number, origin.into());
            }
            to.commands.set_directory(directory);
        }
        // The line has come through the mask, and must not be put back with a placeholder in it.
        let is_masked = !to.secrets.is_empty() && line.contains(&"*".repeat(MIN_SECRET_CHARS));
        if saves_line && !line.is_empty() && !is_masked {
            let (text, cursor) = (line, Some(cursor));
            self.deliveries.line_edit = Some(LoadOrder { text, cursor, ..LoadOrder::default() });
        }
        if to.recorder.takes_input() {
            to.recorder.input(&format!("{text}\r"));
        }
        to.log.traffic("load", text.as_bytes());
        // Only `submit --wait` asks what has shown since.
        if !saves_line {
            to.terminal.note_input(&text, false);
        }
        self.writer.reader_is_known = false;
        receipt.set_destination(Destination {
            command: Some(number),
            is_answer: false,
            next_command: number + 1,
        });
        receipt.set_status(SendStatus::Sent);
        starts_clean
    }

    /// What is to be shown again once the shell has confirmed an order.
    pub fn take_erased_text(&mut self) -> Option<String> {
        self.deliveries.erased_text.take()
    }

    /// Tells bash's script that it is to skip the rest of the running command's lines.
    pub fn note_interrupt(&mut self, io: &mut dyn SessionIo) {
        let order = LoadOrder { text: "interrupted".into(), ..LoadOrder::default() };
        if self.deliveries.current.is_none() && io.has_order_file() {
            // It stays there until the next order.
            self.deliveries.is_offered = false;
            io.offer_order(&order).log_failure("note an interrupt");
        }
    }

    /// The script has no more use for the order once a command has started or ended.
    pub fn clear_line_file(&mut self, io: &mut dyn SessionIo) {
        if self.deliveries.current.is_none() {
            self.deliveries.clear_file(io);
        }
    }
}

/// The scripts could not tell that from their own setting, and would undo it.
pub fn sets_pager_to_cat(command: &str) -> bool {
    command
        .split("PAGER")
        .skip(1)
        .any(|rest| rest.trim_start_matches([' ', '=', '\'', '"']).starts_with("cat"))
}
