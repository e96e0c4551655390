//! Any line is refused, or is a request that survives being sent again and whose values can be used.
//!
//! serde skips the checks that clap makes, so a value may be one that no command line gives.

use std::time::Instant;

use shell_use_media::render;
use shell_use_protocol::{
    AnyRequest, DaemonRequest, Envelope, Input, LineRange, Region, Resize, SendInput, SessionName,
    SessionRequest, Timeout, TimeoutClass,
};
use shell_use_term::{Color, KeyToken, Size, Terminal};

use super::keys::encode_in_every_mode;

pub fn request(data: &[u8]) {
    if let Ok(argument) = str::from_utf8(data) {
        parse_as_argument(argument);
    }
    let Ok(envelope) = serde_json::from_slice::<Envelope>(data) else { return };
    let line = serde_json::to_string(&envelope).unwrap();
    assert!(!line.contains('\n'));
    let again: Envelope = serde_json::from_str(&line).unwrap();
    assert_eq!(serde_json::to_string(&again).unwrap(), line);

    check_name(&envelope.caller.session);
    for class in TimeoutClass::ALL {
        let timeout = envelope.caller.timeouts.resolve(class, Timeout::default());
        Instant::now().checked_add(timeout).expect("a deadline that overflows");
    }
    match envelope.request {
        AnyRequest::Daemon(request) => {
            if let DaemonRequest::OpenSession(open) = *request {
                check_size(open.size);
            }
        }
        AnyRequest::Session(request) => apply(*request),
        AnyRequest::Stop => {}
    }
}

/// The values that the command line reads from text of their own.
fn parse_as_argument(text: &str) {
    if let Ok(color) = text.parse::<Color>() {
        assert_eq!(color.to_string().parse::<Color>().unwrap(), color);
        assert!(color.matches(color));
    }
    if let Ok(region) = text.parse::<Region>() {
        assert!(region.columns().len() <= usize::from(region.width));
        assert!(region.rows().len() <= usize::from(region.height));
    }
    if let Ok(lines) = text.parse::<LineRange>() {
        assert!(0 < lines.first && lines.first <= lines.last);
    }
    text.parse().iter().for_each(check_name);
}

/// It becomes a file's name under the home.
fn check_name(name: &SessionName) {
    let path = std::path::Path::new(name.as_str());
    assert_eq!(path.file_name(), Some(path.as_os_str()));
}

fn check_size(size: Size) {
    assert!(size.cols() >= 2 && size.rows() >= 1 && size.pixels() >= Size::CELL_PIXELS);
}

fn apply(request: SessionRequest) {
    let mut terminal = Terminal::new(Size::new(6, 3).unwrap());
    terminal.feed(&mut "a\tb\r\n\x1b[1;31m世界世界e\u{301}");
    match request {
        SessionRequest::SendInput(SendInput { input: Input::Keys(strokes), .. }) => {
            for stroke in strokes {
                if let KeyToken::Key(key) = stroke {
                    encode_in_every_mode(key);
                }
            }
        }
        SessionRequest::Resize(Resize(size)) => {
            check_size(size);
            terminal.resize(size, Vec::new());
            assert_eq!(terminal.view().screen.size, size);
        }
        SessionRequest::GetCells(area) => {
            render::cells(&terminal.view().screen, &area).ok();
        }
        SessionRequest::TakeSnapshot(snapshot) => {
            render::snapshot(&terminal.view(), Some("世界"), &snapshot.options, None).ok();
        }
        _ => {}
    }
}
