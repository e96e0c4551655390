//! Turns an input into the bytes and keys that suit its reader.

use super::writer::InputWriter;
use super::{Chunk, PASTE_END, PASTE_START, Payload, Recipient};
use crate::engine::session::commands::{EditorLine, Phase};
use crate::engine::shell::{ExecSignal, ShellTraits, Transport};
use crate::protocol::{Code, Error, Result};

/// In line mode the terminal driver drops the end of a long line without a word.
pub fn overlong_line(payload: &Payload, writer: &InputWriter, to: &Recipient) -> Option<Error> {
    let limit = to.process.pty().discipline()?.line_limit?;
    let chunks: Vec<&[u8]> = match payload {
        Payload::Paste(text) | Payload::Submit(text) | Payload::Exec(text) => {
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
    let echoes = !to.process.asks_for_secret();
    // Only the shell's editor is sure to go on reading until a line ends.
    let still_editing = writer.reader_is_known || to.commands.line() != EditorLine::Unchecked;
    writer.reader_is_known = to_shell || (to.commands.phase() == Phase::Prompt && still_editing);
    if payload.signal_key() == Some('c') {
        to.commands.interrupted();
    }
    let (chunks, echo, is_line) = match payload {
        Payload::Submit(text) if to_shell && is_plain(&text) => {
            return command_line(&text, false, writer, to);
        }
        Payload::Exec(text) => return command_line(&text, true, writer, to),
        Payload::Submit(text) => {
            // One line is typed, because to vim a pasted ":wq" is text.
            let chunk =
                if pasting && text.contains(['\n', '\t']) { bracket(&text)? } else { text.clone() };
            (vec![chunk.into(), Chunk::ENTER], text, true)
        }
        Payload::Paste(text) if pasting => (vec![bracket(&text)?.into()], text, false),
        Payload::Paste(text) => {
            (vec![text.replace("\r\n", "\r").replace('\n', "\r").into()], text, false)
        }
        Payload::Raw(chunks) => {
            let echo = echo_of(&chunks);
            (chunks, echo, false)
        }
    };
    let has_return = is_line || echo.contains(['\r', '\n']);
    to.commands.typed(has_return, to.process.is_raw(), to.terminal);
    to.terminal.note_input(if echoes { &echo } else { "" }, is_line && echoes);
    Ok(chunks)
}

fn echo_of(chunks: &[Chunk]) -> String {
    let text = |chunk: &Chunk| match chunk {
        Chunk::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        Chunk::Key(key) => crate::term::encode_key(*key, Default::default()),
    };
    chunks.iter().map(text).collect()
}

/// The chunks that put `text` into the shell's line editor intact, and accept it.
fn command_line(
    text: &str,
    exec: bool,
    writer: &InputWriter,
    to: &mut Recipient,
) -> Result<Vec<Chunk>> {
    let text = text.replace("\r\n", "\n");
    let text = text.trim_end_matches('\n');
    let traits = to.commands.shell().map(ShellTraits::of);
    let pasting = to.terminal.modes().bracketed_paste;
    let mut typed = String::new();
    match traits.map(|traits| traits.exec_signal).filter(|_| exec && !sets_pager_to_cat(text)) {
        // With line editing off, the key would be part of the command.
        Some(ExecSignal::Key(key)) => typed.extend(to.process.is_raw().then_some(key)),
        Some(ExecSignal::File) => to.files.flag_exec()?,
        Some(ExecSignal::None) | None => {}
    }
    match traits.map(|traits| traits.transport) {
        _ if text.is_empty() => {}
        Some(Transport::File(key)) => {
            to.files.write_line(text)?;
            typed += key;
        }
        Some(Transport::PasteWithoutTabs(stand_in, key)) if pasting && text.contains('\t') => {
            typed += &bracket(&text.replace('\t', &stand_in.to_string()))?;
            typed.push(key);
        }
        Some(_) if pasting => typed += &bracket(text)?,
        None if pasting && text.contains(['\n', '\t']) => typed += &bracket(text)?,
        Some(Transport::PasteOrQuote) if to.process.is_raw() => {
            typed += &text.replace('\t', "\x16\t").replace('\n', "\x16\n");
        }
        _ => {
            overlong_line(&Payload::Submit(text.into()), writer, to).map_or(Ok(()), Err)?;
            typed += &text.replace('\n', "\r");
        }
    }
    to.commands.submitted(text, to.terminal);
    if text.contains('\n') && !pasting && traits.is_none_or(|t| t.transport == Transport::Paste) {
        // Each line will be a command of its own.
        to.commands.typed(false, false, to.terminal);
    }
    to.terminal.note_input(text, false);
    to.timer.note_input();
    Ok(match traits {
        // These editors take Enter straight after a paste, which saves a round trip.
        Some(traits) if traits.takes_return_at_once => vec![(typed + "\r").into()],
        Some(ShellTraits { accept_paste: Some(key), .. }) if pasting => {
            vec![typed.into(), key.to_owned().into()]
        }
        _ => vec![typed.into(), Chunk::ENTER],
    })
}

/// Whether text is a command line, rather than keys for the line editor.
pub fn is_plain(text: &str) -> bool {
    !text.replace("\r\n", "").contains(|c: char| c.is_ascii_control() && c != '\n' && c != '\t')
}

/// The scripts could not tell that from their own setting, and would undo it.
fn sets_pager_to_cat(command: &str) -> bool {
    command
        .split("PAGER")
        .skip(1)
        .any(|rest| rest.trim_start_matches([' ', '=', '\'', '"']).starts_with("cat"))
}

fn bracket(text: &str) -> Result<String> {
    if text.contains(PASTE_END) {
        return Err(Error::usage("the text holds ESC[201~, which would end the paste early")
            .with_hint("use `write` to send raw bytes"));
    }
    Ok(format!("{PASTE_START}{text}{PASTE_END}"))
}
