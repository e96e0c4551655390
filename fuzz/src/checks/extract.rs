//! The function that turns a program's bytes into its output.

use shell_use_term::{Size, TextExtractor, TextStart, exact_bytes};

fn extracted(start: TextStart, bytes: &[u8], piece: usize) -> Vec<u8> {
    let mut extractor = TextExtractor::new(start);
    let text: String = bytes.chunks(piece).map(|part| extractor.feed(part)).collect();
    exact_bytes(&(text + &extractor.finish())).into()
}

/// The first three bytes choose the screen, and how the rest is split.
pub fn extract(data: &[u8]) {
    let [cols, rows, piece, printed @ ..] = data else { return };
    let size = Size::new(u16::from(cols % 100) + 2, u16::from(rows % 30) + 2).unwrap();
    let start = TextStart { size, row: 1, ..TextStart::default() };
    let piece = usize::from(*piece) + 1;
    let output = extracted(start, printed, piece);
    assert!(!output.contains(&0x1b) && !output.contains(&0x08));

    // Without the bytes that move the cursor, all comes back, also while a grid holds it.
    let plain: Vec<_> = printed.iter().copied().filter(|it| !b"\x08\r\x1b".contains(it)).collect();
    let on_terminal = plain.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
    for before in [&b""[..], b"x\r\x1b[K"] {
        assert_eq!(extracted(start, &[before, &on_terminal].concat(), piece), plain);
    }
}
