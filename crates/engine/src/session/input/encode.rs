//! Turns an input into the bytes and keys that suit its reader.

use shell_use_protocol::{Code, Error, Result, Shell};

use super::payload::{Chunk, PASTE_END, PASTE_START, Payload};
use super::recipient::Recipient;
use super::writer::InputWriter;
use crate::session::commands::{EditorLine, Phase};
use crate::session::input::delivery::sets_pager_to_cat;
use crate::session::input::payload::echo_of;
use crate::shell::ShellTraits;

/// In line mode the terminal driver drops the end of a long line without a word.
pub fn overlong_line(payload: &Payload, writer: &InputWriter, to: &Recipient) -> Option<Error> {
    let limit = to.process.io().discipline()?.line_limit?;
    let chunks: Vec<&[u8]> = match payload {
        Payload::Paste(text) | Payload::Submit(text) | Payload::Exec { text, .. } => {
            vec![text.as_bytes()]
        }
        Payload::Raw(chunks) => chunks
            .iter()
            .map(|chunk| match chunk {
                Chunk::Bytes(bytes) => &bytes[..],
                Chunk::Key(_) => b"\n",
            })
            .collect(),
    };
    let longest = writer.longest_line(chunks.into_iter().flatten());
    (longest > limit).then(|| {
            to.terminal.failure(Code::InputRefused, format!(
                "a line of {longest} bytes would be cut, so nothing was sent: the terminal is in line mode, \
                 where the limit is {limit} bytes (a buffer of {})",
                limit + 1
            ))
            .with_hint("send shorter lines, or pass the text in a file")
        })
}

pub fn encode(
    payload: Payload,
    to_shell: bool,
    writer: &mut InputWriter,
    to: &mut Recipient,
) -> Result<Vec<Chunk>> {
    let pasting = to.terminal.modes().bracketed_paste;
    let echoes = !to.process.is_echo_off();
    // Only the shell's editor is sure to go on reading until a line ends.
    let still_editing = writer.reader_is_known || to.commands.line() != EditorLine::Unchecked;
    writer.reader_is_known = to_shell || (to.commands.phase() == Phase::Prompt && still_editing);
    if payload.signal_key() == Some('c') {
        to.commands.interrupted(to.terminal);
    }
    let (chunks, echo, is_line) = match payload {
        Payload::Submit(text) if to_shell && is_plain(&text) => {
            return command_line(&text, false, writer, to);
        }
        Payload::Exec { text, .. } if !is_plain(&text) => {
            let message = "the command contains a control character, which this shell's line \
                editor would treat as a key press";
            return Err(Error::usage(message)
                .with_hint(r"spell it in the shell's own syntax, such as printf '\033'"));
        }
        Payload::Exec { text, .. } => return command_line(&text, true, writer, to),
        Payload::Submit(text) => {
            // One line is typed, because to vim a pasted ":wq" is text.
            let chunk = match to.process.io().discipline() {
                _ if pasting && text.contains(['\n', '\t']) => bracket(&text)?,
                Some(_) => text.clone(),
                // The console of Windows drops a line feed.
                None => with_returns(&text),
            };
            (vec![chunk.into(), Chunk::ENTER], text, true)
        }
        Payload::Paste(text) if pasting => (vec![bracket(&text)?.into()], text, false),
        Payload::Paste(text) => (vec![with_returns(&text).into()], text, false),
        Payload::Raw(chunks) => {
            let echo = echo_of(&chunks);
            (chunks, echo, false)
        }
    };
    let has_return = is_line || echo.contains(['\r', '\n']);
    to.commands.typed(has_return, to.process.is_raw(), to.terminal);
    let echo = to.secrets.mask(&echo);
    to.terminal.note_input(if echoes { &echo } else { "" }, is_line && echoes);
    Ok(chunks)
}

/// With each line ended by the Return key.
fn with_returns(text: &str) -> String {
    text.replace("\r\n", "\r").replace('\n', "\r")
}

/// Without the line ends that a file or a pipe gives it.
pub fn command_text(text: &str) -> String {
    text.replace("\r\n", "\n").trim_end_matches('\n').into()
}

/// Whether submitted text is a command line, rather than keys for the line editor.
pub fn is_command(text: &str) -> bool {
    let is_key = |c: char| c.is_ascii_control() && c != '\n' && c != '\t';
    let text = command_text(text);
    !text.starts_with(is_key) && !text.contains(['\r', '\0'])
}

/// Whether text can be typed without any of it acting as a key.
fn is_plain(text: &str) -> bool {
    !command_text(text).contains(|c: char| c.is_ascii_control() && c != '\n' && c != '\t')
}

/// The chunks that paste or type a command, for a shell that cannot load one.
fn command_line(
    text: &str,
    exec: bool,
    writer: &InputWriter,
    to: &mut Recipient,
) -> Result<Vec<Chunk>> {
    let text = &command_text(text);
    let pasting = to.terminal.modes().bracketed_paste;
    let (shell, has_keys) = (to.commands.shell(), text.contains(['\n', '\t']));
    let is_readline = shell == Some(Shell::Bash) && to.process.is_raw();
    let mut typed = String::new();
    if is_readline && to.commands.loader().is_none() && exec && !sets_pager_to_cat(text) {
        // In older bash the key only turns the pagers off.
        typed += ShellTraits::of(Shell::Bash).load_key;
    }
    // A program may have left that mode on, and bash before 4.4 knows no paste.
    let pasting = pasting && !(is_readline && to.commands.loader().is_none());
    if pasting && (has_keys || shell.is_some() && !text.is_empty()) {
        typed += &bracket(text)?;
    } else if is_readline {
        typed += &text.replace('\t', "\x16\t").replace('\n', "\x16\n");
    } else {
        typed += &match shell {
            // With line editing off, it would take each line for a command of its own.
            Some(Shell::Bash) if text.contains('\n') && to.commands.current().is_none() => {
                let quoted = text.replace('\\', r"\\").replace('\'', r"\'").replace('\n', r"\n");
                format!("eval $'{quoted}'")
            }
            _ => text.replace('\n', "\r"),
        };
        overlong_line(&Payload::Submit(typed.clone()), writer, to).map_or(Ok(()), Err)?;
    }
    to.commands.submitted(
        &to.secrets.mask(text),
        to.commands.line() == EditorLine::Empty,
        to.terminal,
    );
    if typed.contains('\r') {
        // Each line will be a command of its own.
        to.commands.typed(false, false, to.terminal);
    }
    to.terminal.note_input(text, false);
    to.timer.note_input();
    Ok(vec![typed.into(), Chunk::ENTER])
}

fn bracket(text: &str) -> Result<String> {
    if text.contains(PASTE_END) {
        return Err(Error::usage("the text contains ESC[201~, which would end the paste early")
            .with_hint("use `write` to send raw bytes"));
    }
    Ok(format!("{PASTE_START}{text}{PASTE_END}"))
}
