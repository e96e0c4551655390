//! Reads an asciicast, v1, v2 or v3, one event at a time.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Take};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use shell_use_protocol::{Code, EditRecording, Error, Result, quote};
use shell_use_support::files;
use shell_use_term::{Size, Terminal, TerminalSettings, Widths};

use crate::themes;

/// Ten years. Anything later is a date or damage, and would take for ever to play.
const MAX_SECONDS: f64 = 10.0 * 365.0 * 86_400.0;
/// Room for the largest input, escaped.
const MAX_LINE_BYTES: u64 = 128 << 20;
/// For the header, and data that is not a string. Parsed, these can be 40 times as large.
const MAX_STRUCTURE_BYTES: usize = 4 << 20;

#[derive(Debug, Default)]
pub struct CastHeader {
    pub size: Size,
    pub title: Option<String>,
    /// The longest pause that the author wants played, in seconds.
    pub idle_limit: Option<f64>,
    pub terminal: TerminalSettings,
    has_relative_times: bool,
    /// Input was recorded, without what may be a password. Other recordings have every key.
    pub input_is_filtered: bool,
}

#[derive(Debug, PartialEq)]
pub struct CastEvent {
    /// Seconds since the recording began. Never less than that of the event before.
    pub time: f64,
    pub kind: EventKind,
}

#[derive(Debug, PartialEq)]
pub enum EventKind {
    Output(String),
    Resize(Size),
    Marker(String),
    /// What the session knew of the latest command, just before its end.
    CommandRecord {
        seconds: f64,
        output: Option<String>,
    },
    /// A full-screen program has finished starting.
    Ready,
    Input(String),
    /// The latest command ended, with this exit code if it is known.
    CommandEnd(Option<i64>),
    /// The recorded program ended.
    Exit(Option<i64>),
    Edit(EditRecording),
    /// A code that the format may gain. Only its time counts.
    Other,
}

pub struct CastReader {
    path: PathBuf,
    /// Bounded by `length`, so that every pass over a live recording sees the same events.
    input: Take<BufReader<File>>,
    length: u64,
    line: Vec<u8>,
    line_number: u64,
    time: f64,
    header: CastHeader,
    /// In place of the header's.
    widths: Option<Widths>,
    is_cut_off: bool,
    /// Version 1 is one JSON document, so its events are in memory, with the index of the next.
    whole: Option<(Vec<(f64, String)>, usize)>,
}

impl CastReader {
    pub fn open(path: &Path) -> Result<Self> {
        if !path.metadata().map_err(|error| unreadable(path, &error))?.is_file() {
            return Err(Code::CannotRead.error(format!("{} is not a regular file", path.display())));
        }
        let file = File::open(path).map_err(|error| unreadable(path, &error))?;
        let length = file.metadata().map_err(|error| unreadable(path, &error))?.len();
        let mut reader = Self {
            path: path.into(),
            input: BufReader::new(file).take(length),
            length,
            line: Vec::new(),
            line_number: 0,
            time: 0.0,
            header: CastHeader::default(),
            widths: None,
            is_cut_off: false,
            whole: None,
        };
        reader.rewind()?;
        Ok(reader)
    }

    /// Goes back to the first event.
    pub fn rewind(&mut self) -> Result<()> {
        self.input.get_mut().rewind().map_err(|error| unreadable(&self.path, &error))?;
        self.input.set_limit(self.length);
        (self.line_number, self.time) = (0, 0.0);
        if let Some((_, next)) = &mut self.whole {
            *next = 0;
            return Ok(());
        }
        if !self.next_line()? {
            return Err(Code::InvalidFile.error(format!("{} is empty", self.path.display())));
        }
        match parse_header(&self.line) {
            Ok(header) => self.header = header,
            Err(problem) if !self.read_version_1()? => return Err(self.damaged(problem)),
            Err(_) => {}
        }
        Ok(())
    }

    /// Takes the first line and all that follows. False if that is of another kind.
    fn read_version_1(&mut self) -> Result<bool> {
        #[derive(Deserialize)]
        struct AsciicastV1 {
            width: u16,
            height: u16,
            title: Option<String>,
            stdout: Vec<(f64, String)>,
        }
        let read = (&mut self.input).take(MAX_LINE_BYTES).read_to_end(&mut self.line);
        read.map_err(|error| unreadable(&self.path, &error))?;
        let is_version_1 = regex::bytes::regex!(r#"(?s-u)^\s*\{.*?"version"\s*:\s*1\s*[,}]"#);
        if !is_version_1.is_match(&self.line) {
            return Ok(false);
        }
        let damaged = |problem: &dyn Display| {
            let path = self.path.display();
            Code::InvalidFile
                .error(format!("{path} is not a whole asciicast of version 1: {problem}"))
        };
        let cast: AsciicastV1 = serde_json::from_slice(&self.line).map_err(|it| damaged(&it))?;
        self.header = CastHeader {
            size: size(cast.width, cast.height).map_err(|it| damaged(&it))?,
            title: cast.title.filter(|title| !title.is_empty()),
            idle_limit: None,
            terminal: TerminalSettings { widths: Widths::Legacy, ..Default::default() },
            has_relative_times: true,
            input_is_filtered: false,
        };
        (self.whole, self.line) = (Some((cast.stdout, 0)), Vec::new());
        Ok(true)
    }

    pub fn header(&self) -> &CastHeader {
        &self.header
    }

    pub fn set_widths(&mut self, widths: Widths) {
        self.widths = Some(widths);
    }

    /// A terminal like the one that was recorded.
    pub fn terminal(&self) -> Terminal {
        let CastHeader { size, terminal, .. } = self.header;
        let widths = self.widths.unwrap_or(terminal.widths);
        Terminal::with_settings(size, TerminalSettings { widths, ..terminal })
    }

    /// Whether reading has met a last line that was only half written.
    pub fn is_cut_off(&self) -> bool {
        self.is_cut_off
    }

    pub fn next_event(&mut self) -> Result<Option<CastEvent>> {
        if let Some((events, next)) = &mut self.whole {
            let Some((delay, text)) = events.get(*next).cloned() else { return Ok(None) };
            *next += 1;
            return self.event(delay, "o", text.into());
        }
        if !self.next_line()? {
            return Ok(None);
        }
        let (time, code, data) = match parse_event(&self.line) {
            Ok(fields) => fields,
            Err(error) => {
                let problem = format!("expected an event, [time, code, data]: {}", cause(&error));
                let damage = self.damaged(problem);
                // An editor may have put a line ending after the cut.
                let ends_early =
                    parse_event(self.line.trim_ascii_end()).is_err_and(|error| error.is_eof());
                self.is_cut_off = ends_early && !self.next_line()?;
                return if self.is_cut_off { Ok(None) } else { Err(damage) };
            }
        };
        self.event(time, &code, data)
    }

    fn event(&mut self, time: f64, code: &str, data: Value) -> Result<Option<CastEvent>> {
        let since_start = if self.header.has_relative_times { self.time + time } else { time };
        if time < 0.0 || since_start > MAX_SECONDS {
            return Err(self.damaged(format!("the time {time:?} is out of range")));
        }
        // Recorders with a thread each for input and output write them slightly out of order.
        self.time = self.time.max((since_start * 1e6).round() / 1e6);
        let kind = parse_kind(code, data).map_err(|problem| self.damaged(problem))?;
        Ok(Some(CastEvent { time: self.time, kind }))
    }

    /// Skips blank lines and comments. False at the end of the file.
    fn next_line(&mut self) -> Result<bool> {
        loop {
            self.line.clear();
            let read = (&mut self.input).take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line);
            if read.map_err(|error| unreadable(&self.path, &error))? == 0 {
                return Ok(false);
            }
            self.line_number += 1;
            if self.line.len() as u64 == MAX_LINE_BYTES && !self.line.ends_with(b"\n") {
                return Err(self.damaged(format!("it is over the limit of {MAX_LINE_BYTES} bytes")));
            }
            if self.line_number == 1 {
                self.line = files::without_bom(&self.line).into();
            }
            if self.line.trim_ascii().first().is_some_and(|&first| first != b'#') {
                return Ok(true);
            }
        }
    }

    fn damaged(&self, problem: impl Display) -> Error {
        Code::InvalidFile.error(format!(
            "{}, line {}: {problem}",
            self.path.display(),
            self.line_number
        ))
    }
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => {
            Code::RecordingNotFound.error(format!("no recording at {}", path.display()))
        }
        _ => Error::internal(format!("cannot read {}: {error}", path.display())),
    }
}

/// Without serde's position, whose line is always 1.
fn cause(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause).into()
}

fn parse_event(line: &[u8]) -> serde_json::Result<(f64, String, Value)> {
    if line.len() <= MAX_STRUCTURE_BYTES {
        return serde_json::from_slice(line);
    }
    serde_json::from_slice(line).map(|(time, code, text)| (time, code, Value::String(text)))
}

fn parse_header(line: &[u8]) -> Result<CastHeader, String> {
    if line.len() > MAX_STRUCTURE_BYTES {
        return Err(format!("the header is over the limit of {MAX_STRUCTURE_BYTES} bytes"));
    }
    let line = str::from_utf8(line).map_err(|_| "an asciicast is UTF-8 text, and this is not")?;
    let expected = "expected the header of an asciicast, version 1, 2 or 3";
    let header: Value =
        serde_json::from_str(line).map_err(|error| format!("{expected}: {}", cause(&error)))?;
    let version = header["version"].as_u64();
    let (cols, rows) = match version {
        Some(2) => (&header["width"], &header["height"]),
        Some(3) => (&header["term"]["cols"], &header["term"]["rows"]),
        Some(other) => return Err(format!("{expected}, not version {other}")),
        None => return Err(format!("{expected}: \"version\" is not a whole number")),
    };
    let number = |value: &Value| u16::try_from(value.as_u64()?).ok();
    let (cols, rows) = number(cols).zip(number(rows)).ok_or("the header has no valid size")?;
    Ok(CastHeader {
        size: size(cols, rows)?,
        title: header["title"].as_str().map(Into::into),
        idle_limit: header["idle_time_limit"].as_f64().filter(|&limit| limit > 0.0),
        terminal: TerminalSettings {
            // A recording that names none was made before there was a choice, or by another tool.
            widths: Widths::deserialize(&header["widths"]).unwrap_or(Widths::Legacy),
            theme: themes::from_value(header.pointer("/term/theme").unwrap_or(&header["theme"]))
                .ok(),
            checksums: false,
        },
        has_relative_times: version == Some(3),
        input_is_filtered: header["input"] == "filtered",
    })
}

fn size(cols: u16, rows: u16) -> Result<Size, String> {
    // A recorder that had no terminal writes 0, which players take as 80x24.
    let or = |number, default| if number == 0 { default } else { number };
    Size::new(or(cols, 80), or(rows, 24)).map_err(|error| error.message)
}

fn parse_kind(code: &str, data: Value) -> Result<EventKind, String> {
    let status = |data: &Value| data.as_i64().or_else(|| data.as_str()?.parse().ok());
    Ok(match (code, data) {
        ("o", Value::String(text)) => EventKind::Output(text),
        ("m", Value::String(label)) => EventKind::Marker(label),
        ("r", Value::String(text)) => {
            let numbers =
                text.split_once('x').and_then(|(c, r)| c.parse().ok().zip(r.parse().ok()));
            let (cols, rows) =
                numbers.ok_or_else(|| format!("a size is COLSxROWS, not {}", quote(&text)))?;
            EventKind::Resize(size(cols, rows)?)
        }
        ("o" | "m" | "r", _) => {
            return Err(format!("the data of a {code:?} event must be a string"));
        }
        ("i", Value::String(text)) => EventKind::Input(text),
        ("d", Value::String(text)) => {
            let (ms, output) =
                text.split_once(' ').map_or((&*text, None), |(ms, it)| (ms, Some(it)));
            ms.parse::<u32>().map_or(EventKind::Other, |ms| EventKind::CommandRecord {
                seconds: f64::from(ms) / 1e3,
                output: output.map(Into::into),
            })
        }
        ("c", data) => EventKind::CommandEnd(status(&data)),
        ("e", Value::String(edit)) => match edit.as_str() {
            "ready" => EventKind::Ready,
            "hide" => EventKind::Edit(EditRecording::Hide),
            "show" => EventKind::Edit(EditRecording::Show),
            _ => {
                let pause = edit.strip_prefix("pause ").and_then(|it| it.parse().ok());
                pause.map(EditRecording::Pause).map_or(EventKind::Other, EventKind::Edit)
            }
        },
        ("x", data) => EventKind::Exit(status(&data)),
        _ => EventKind::Other,
    })
}

/// The output in about the last `bytes` of one of our own recordings.
pub fn last_output(recording: &Path, bytes: u64) -> Option<String> {
    let (mut file, mut tail) = (File::open(recording).ok()?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(bytes))).ok()?;
    file.take(2 * bytes).read_to_end(&mut tail).ok()?;
    let events =
        tail.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice::<(f64, String, String)>);
    Some(events.filter(|(_, code, _)| code == "o").map(|(_, _, text)| text).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = "{\"version\":2,\"width\":20,\"height\":5}\n";

    fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<CastEvent>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let mut reader = CastReader::open(file.path())?;
        std::iter::from_fn(|| reader.next_event().transpose()).collect()
    }

    #[test]
    fn a_cut_at_any_byte_loses_only_the_last_event() {
        let whole = format!("{HEADER}[1,\"o\",\"a\"]\n");
        let last = r#"[2.5e0, "o", "é\u001b\ud83d\ude00日本\r\n"]"#.as_bytes();
        for length in 0..last.len() {
            for ending in ["", "\r\n"] {
                let events = read([whole.as_bytes(), &last[..length], ending.as_bytes()].concat());
                assert_eq!(events.unwrap().len(), 1, "cut at {length}");
            }
        }
    }

    #[test]
    fn version_3_means_the_same_as_version_2() {
        let v2 = "[0.1,\"o\",\"a\"]\n[0.3,\"i\",\"b\"]\n[1.3,\"r\",\"9x2\"]";
        let v3 = "\u{feff}{\"version\":3,\"term\":{\"cols\":20,\"rows\":5}}\r\n# note\r\n\
                  [0.1,\"o\",\"a\"]\r\n\r\n[0.2,\"i\",\"b\"]\r\n[1,\"r\",\"9x2\"]\r\n";
        assert_eq!(read(v3).unwrap(), read(format!("{HEADER}{v2}")).unwrap());
    }

    #[test]
    fn damage_names_its_line() {
        for (events, words) in [
            ("[1,\"o\",\"a\n[2,\"o\",\"b\"]\n", "line 2: expected an event"),
            ("\nnonsense", "line 3: expected an event"),
            ("[1,\"o\",7]", "line 2: the data"),
            ("[1,\"r\",\"wide\"]", "line 2: a size is"),
            ("[1,\"r\",\"5000x1\"]", "line 2: size 5000x1"),
            ("[-1,\"o\",\"\"]", "line 2: the time"),
            ("[1e300,\"o\",\"\"]", "line 2: the time"),
        ] {
            let message = read(format!("{HEADER}{events}")).unwrap_err().message;
            assert!(message.contains(words), "{message}");
        }
        assert!(read("{\"version\":4}").unwrap_err().message.contains("not version 4"));
    }
}
