use super::{TextExtractor, TextStart};
use crate::{Size, exact_bytes};

fn extractor(cols: u16, rows: u16, row: usize) -> TextExtractor {
    TextExtractor::new(TextStart {
        size: Size::new(cols, rows).unwrap(),
        row,
        ..TextStart::default()
    })
}

/// The same at every size and starting row, and however the bytes are split.
fn extracted(printed: &[u8]) -> Vec<u8> {
    let lines: Vec<_> = printed.split(|&byte| byte == b'\n').collect();
    let (on_terminal, mut results) = (lines.join(&b"\r\n"[..]), Vec::new());
    for (cols, rows, first_row) in [(80, 30, 1), (80, 30, 29), (10, 3, 2), (500, 200, 7)] {
        for piece in [1, 3, usize::MAX] {
            let mut extractor = extractor(cols, rows, first_row);
            let text: String = on_terminal.chunks(piece).map(|part| extractor.feed(part)).collect();
            results.push(exact_bytes(&(text + &extractor.finish())).into_owned());
        }
    }
    results.dedup();
    assert_eq!(results.len(), 1, "{} gave {results:?}", printed.escape_ascii());
    results.remove(0)
}

fn captured(printed: &str) -> String {
    String::from_utf8(extracted(printed.as_bytes())).unwrap().trim_end_matches('\n').into()
}

#[test]
fn every_byte_that_is_no_order_to_the_terminal_comes_back() {
    let all: Vec<_> = (0..=u8::MAX).filter(|byte| !matches!(byte, 0x08 | b'\r' | 0x1b)).collect();
    let texts =
        [&all[..], b"a\r\nb\r\r\n\r\n", b"caf\xe9\n\n\n", b"a\0b\xe4\xb8", b"0123456789\r\nend"];
    for text in texts {
        assert_eq!(extracted(text), text);
        // Also while the grid has them.
        assert_eq!(extracted(&[b"1%\r\x1b[K\n", text].concat()), [b"\n", text].concat());
        assert_eq!(extracted(&[text, b"\n1%\r99%"].concat()), [text, b"\n99%"].concat());
    }
    assert_eq!(extracted(b"\x1b]0;fish\x07\x1b[m\r\r\na"), b"\r\na");
    assert_eq!(extracted(b"+a\x1b[41m\r\x1b[m\nb\r"), b"+a\r\nb\r");
}

#[test]
fn a_sequence_that_is_never_ended_takes_no_later_line() {
    for cut in ["\x1b", "\x1b[3", "\x1b(", "\x1b]8;;file:/", "\x1b]0;title", "\x1bPq", "\x1b_G"] {
        for end in ["", "\x1b[m", "\x1b]8;;\x07"] {
            assert_eq!(captured(&format!("a{cut}\nFAILED\nb{end}")), "a\nFAILED\nb", "{cut:?}");
        }
    }
    assert_eq!(captured("\x1b]8;;x\nFAILED\x07"), "\nFAILED\x07");
    assert_eq!(captured("a\x1b]52;c;YQ\n==\x07b\x1bPq#0\n~\x1b\\c"), "abc");
}

#[test]
fn long_output_is_given_as_it_comes() {
    let lines: String = (0..200_000).map(|number| format!("{number}\r\n")).collect();
    for (start, body) in [("", &lines), ("\x1b[2;5r", &lines), ("\x1bc", &"\0".repeat(6 << 20))] {
        let (mut extractor, printed) = (extractor(80, 30, 0), format!("{start}{body}"));
        let early: String = printed.as_bytes().chunks(4096).map(|it| extractor.feed(it)).collect();
        assert!(early.len() > body.len() / 8, "{start:?}");
        assert!(early + &extractor.finish() == body.replace('\r', ""), "{start:?}");
    }
}

#[test]
fn what_was_only_printed_comes_back_as_it_was() {
    let long = format!("{}  \n\t{}\t", "世".repeat(300), "e\u{301}x\t".repeat(90));
    for text in [
        "a  \n \nb\t",
        "\n\n  a",
        "a\x0cb\n\x0c",
        "©\u{a0}\u{200d}",
        "\u{301}",
        "0123456789 \nb",
        &long,
        "12345678❤️\t👨‍👩‍👧⌚︎🇩🇪1️⃣",
    ] {
        assert_eq!(captured(&format!("{text}\n\n")), text);
        assert_eq!(captured(&format!("\x1b[1;31m{text}\x1b[m\x1b[K\x1b]0;title\x07")), text);
        // A progress line before or after it leaves it alone.
        assert_eq!(captured(&format!("1%\r\x1b[K{text}\n")), text);
        assert_eq!(captured(&format!("{text}\n1%\r99%")), format!("{text}\n99%"));
    }
}

#[test]
fn lines_that_a_program_went_back_to_read_as_on_a_screen() {
    let bar = |percent: u32| format!("\r[{:<40}] {percent}%", "#".repeat(percent as usize * 2 / 5));
    for (printed, expected) in [
        ("10%\r50%\r100%\n", "100%"),
        ("downloading the index\r\x1b[Kdone\nnext", "done\nnext"),
        ("downloading the index\x1b[2K\x1b[Gdone", "done"),
        ("downloading the index\rdone\x1b[K\nnext", "done\nnext"),
        ("downloading the index\r                     \rdone", "done"),
        ("downloading the index\r\x1b[K", ""),
        (&[bar(0), bar(50), bar(100)].concat(), &bar(100)[1..]),
        ("abc\rX", "Xbc"),
        ("世界\rX", "X 界"),
        ("世界\r\x1b[CX", " X界"),
        ("a\tb\rx", "x       b"),
        ("N\x08NA\x08A _\x08x", "NA x"),
        ("a 1\nb 1\nc 1\nd 1\n\x1b[4Aa 2\nb 2\nc 2\nd 2\n", "a 2\nb 2\nc 2\nd 2"),
        ("a\nb\n\x1b[2K\x1b[1A\x1b[2K\x1b[1A\x1b[2K\x1b[Gc\n", "c"),
        ("\x1b7one\ntwo\n\x1b8\x1b[Jend", "end"),
        ("abcdef\r\x1b[2P\x1b[@\x1b[2C\x1b[X", " c ef"),
        ("\x1b(0lqk\x1b(B q=\x1b[3b", "┌─┐ q===="),
        ("a\n\x1b[?1049hpainting\x1b[H\x1b[2J\x1b[?1049lb", "a\nb"),
        ("\x1b[H\x1b[Khi\n", "hi"),
    ] {
        assert_eq!(captured(printed), expected, "{printed:?}");
    }
}

#[test]
fn a_cleared_line_goes_only_if_the_next_frame_repeats_it() {
    let clear = "\x1b[H\x1b[2J\x1b[3J";
    for (frames, expected) in [
        (&["test 1 failed\n", "test 2 failed\n"][..], "test 1 failed\ntest 2 failed"),
        (&["", "head\n1\n", "head\n2\n", "head\n2\n", ""], "1\nhead\n2"),
        (&["ok\n", "FAILED", "ok\n"], "ok\nFAILED\nok"),
        (&["a\na\nb\n", "", "a\n"], "a\nb\na"),
    ] {
        assert_eq!(captured(&frames.join(clear)), expected);
    }
    assert_eq!(captured("before\n\x1b[H\x1b[Jafter\n\nend"), "before\nafter\n\nend");
    assert_eq!(captured("before\n\x1bcone\x1bctwo"), "before\none\ntwo");
}

#[test]
fn no_line_is_lost_in_a_scroll_region_or_after_the_grid() {
    let lines: String = (1..=2000).map(|number| format!("{number} \n")).collect();
    for before in ["\x1b[2;5r", "\x1b[1;2r", "x\r\x1b[K"] {
        assert_eq!(captured(&format!("{before}{lines}a\rb")), format!("{lines}b"), "{before:?}");
    }
}

#[test]
fn a_status_line_below_a_scroll_region_goes_when_it_is_erased() {
    let status = |percent: u32| format!("\x1b7\x1b[30;0fProgress {percent}\x1b8");
    let log: String = (1..=50).map(|line| format!("{line}\n{}", status(line))).collect();
    let printed = format!("\n\x1b7\x1b[0;29r\x1b8\x1b[1A{log}\x1b7\x1b[0;30r\x1b8\x1b[J");
    let mut capture = extractor(80, 30, 29);
    capture.feed(printed.replace('\n', "\r\n").as_bytes());
    let lines: Vec<_> = (1..=50).map(|line| line.to_string()).collect();
    assert_eq!(capture.finish().trim_end_matches('\n'), lines.join("\n"));
}

#[test]
fn a_pager_that_scrolls_back_leaves_the_lines_in_order() {
    let mut capture = extractor(80, 3, 1);
    capture.feed(b"1\r\n2\r\n3\r\n4\r\n:\r\x1b[K");
    for line in [2, 1] {
        capture.feed(format!("\x1b[H\x1bM{line}\r\n\x1b[3;1H\r\x1b[K:\r\x1b[K").as_bytes());
    }
    assert_eq!(capture.finish().trim_end_matches('\n'), "1\n2");
}

#[test]
fn random_sequences_never_panic_or_leave_controls() {
    let pieces: Vec<_> = "a|世|❤|⌚|🇩|🏽|\u{200d}|\u{fe0e}|\u{fe0f}|\u{301}|\t|\r|\n|\x08|long text here|\x1b7|\x1b8|\x1bD|\x1bM|\x1bc"
        .split('|')
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..400 {
        let mut size = || Size::new(random.u16(2..12), random.u16(2..6)).unwrap();
        let (mut capture, later) = (
            TextExtractor::new(TextStart { size: size(), row: 1, ..TextStart::default() }),
            size(),
        );
        for step in 0..600 {
            let action = char::from(*random.choice(b"ABCDEFGHJKLMPSX@bdr").unwrap());
            let count = [0, 1, 2, 3, 99999][random.usize(..5)];
            let sequence = format!("\x1b[{count};{}{action}", random.u8(..7));
            capture.feed(
                random
                    .choice(&pieces)
                    .filter(|_| random.u8(..3) > 0)
                    .unwrap_or(&&*sequence)
                    .as_bytes(),
            );
            if step == 300 {
                capture.resize(later);
            }
        }
        assert!(!capture.finish().contains(['\x1b', '\x08']));
    }
}
