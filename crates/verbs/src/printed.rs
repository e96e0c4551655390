//! Writes a program's output to standard output: as it is to a pipe, and as harmless text to a terminal.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, IsTerminal, Write};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use shell_use_protocol::{Code, Printed, Result};
use shell_use_support::logging::LogFailure;
use shell_use_term::{ExactDecoder, next_run};

const BUFFER_BYTES: usize = 128 << 10;

pub fn open(printed: Printed) -> Result<Box<dyn BufRead>> {
    let failed = |cause: &dyn std::fmt::Display| {
        Code::OutputDropped.error(format!("cannot read the output: {cause}"))
    };
    Ok(match printed {
        Printed::Text(text) => Box::new(Cursor::new(text)),
        Printed::Base64(text) => {
            Box::new(Cursor::new(BASE64_STANDARD.decode(text).map_err(|it| failed(&it))?))
        }
        Printed::File(path) => {
            let file = File::open(Path::new(&path)).map_err(|it| failed(&it))?;
            fs::remove_file(path).log_failure("remove a long output");
            Box::new(BufReader::with_capacity(BUFFER_BYTES, file))
        }
    })
}

/// Returns whether it has left a line unfinished.
pub fn copy_to_stdout(mut source: impl BufRead, needs_line_end: bool) -> io::Result<bool> {
    let mut stdout = io::stdout().lock();
    let (mut decoder, mut is_in_line) = (stdout.is_terminal().then(ExactDecoder::default), false);
    while let bytes @ [.., last] = source.fill_buf()? {
        match &mut decoder {
            Some(decoder) => stdout.write_all(escaped(&decoder.decode(bytes)).as_bytes())?,
            None => stdout.write_all(bytes)?,
        }
        is_in_line = *last != b'\n';
        let count = bytes.len();
        source.consume(count);
    }
    if let Some(mut decoder) = decoder {
        stdout.write_all(escaped(&decoder.finish()).as_bytes())?;
    }
    if is_in_line && needs_line_end {
        stdout.write_all(b"\n")?;
    }
    stdout.flush().map(|()| is_in_line && !needs_line_end)
}

/// ESC is left for our own colours, since an output never has one. Nor has it a return that would
/// overwrite anything.
fn escaped(mut exact: &str) -> String {
    let mut text = String::new();
    while let Some(run) = next_run(&mut exact) {
        match run {
            Ok(plain) => {
                for c in plain.chars() {
                    if c.is_control() && !matches!(c, '\n' | '\r' | '\t' | '\x1b') {
                        text += &format!("\\x{:02x}", u32::from(c));
                    } else {
                        text.push(c);
                    }
                }
            }
            Err(bytes) => text += &bytes.escape_ascii().to_string(),
        }
    }
    text
}
