//! Any argument of `press` is a key, its own text or a usage error; any key encodes in any mode.

use shell_use_protocol::{Error, ErrorKind};
use shell_use_term::{Key, KeyToken, Modes, encode_key};

pub fn keys(data: &[u8]) {
    let Ok(token) = str::from_utf8(data) else { return };
    match token.parse() {
        Ok(KeyToken::Key(key)) => {
            let sent = serde_json::to_string(&key).unwrap();
            assert_eq!(serde_json::from_str::<Key>(&sent).unwrap(), key);
            encode_in_every_mode(key);
        }
        Ok(KeyToken::Text(text)) => assert_eq!(text, token),
        Err(error) => {
            let error = Error::from(error);
            assert_eq!(error.kind(), ErrorKind::Usage);
            assert!(!error.message.contains(char::is_control), "{:?}", error.message);
        }
    }
}

pub(super) fn encode_in_every_mode(key: Key) {
    for kitty_flags in 0..32 {
        for modify_other_keys in 0..=2 {
            for application_cursor in [false, true] {
                let modes = Modes {
                    kitty_flags,
                    modify_other_keys,
                    application_cursor,
                    ..Modes::default()
                };
                let sent = encode_key(key, modes);
                assert!(is_whole(&sent), "{key:?} in {modes:?} sends {sent:?}");
            }
        }
    }
}

/// Whether a program that reads this is not left in the middle of a control sequence.
fn is_whole(sent: &str) -> bool {
    let is_parameter = |c: char| c.is_ascii_digit() || c == ';' || c == ':';
    let is_ended = |sequence: &str| {
        matches!(sequence.trim_start_matches(is_parameter).as_bytes(), [b'@'..=b'~'])
    };
    // The second is Alt+[.
    !sent.is_empty() && (sent == "\x1b[" || sent.split("\x1b[").skip(1).all(is_ended))
}
