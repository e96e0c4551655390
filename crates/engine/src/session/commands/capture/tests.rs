use super::*;

/// The same at every size and starting row, and however the bytes are split.
fn captured(printed: &str) -> String {
    let printed = printed.replace('\n', "\r\n");
    let mut results = Vec::new();
    for (cols, rows, first_row) in [(80, 30, 1), (80, 30, 29), (10, 3, 2), (500, 200, 7)] {
        for piece in [1, 3, usize::MAX] {
            let mut capture =
                Capture::new(Size::new(cols, rows).unwrap(), Widths::Grapheme, first_row);
            let chars: Vec<_> = printed.chars().collect();
            chars.chunks(piece).for_each(|part| capture.feed(&String::from_iter(part)));
            results.push(capture.finish().text);
        }
    }
    results.dedup();
    assert_eq!(results.len(), 1, "{printed:?} gave {results:?}");
    results.remove(0)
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
    assert_eq!(captured("a\x07b\x00c\u{9b}d\x7f"), "abcd");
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
fn a_frame_replaces_the_one_before() {
    let frame = |number: u32| (1..=40).map(|row| format!("row {row} of {number}\n")).collect();
    let frames: Vec<String> = (1..=3).map(frame).collect();
    let (clear, last) = ("\x1b[2J\x1b[3J\x1b[H", frames[2].trim_end());
    assert_eq!(captured(&format!("{clear}{}", frames.join(clear))), last);
    assert_eq!(captured(&format!("log\n{}{clear}", frames.join(clear))), format!("log\n{last}"));
    assert_eq!(captured("before\n\x1b[H\x1b[Jafter\n\nend"), "before\nafter\n\nend");
    assert_eq!(captured("before\n\x1bcone\x1bctwo"), "before\ntwo");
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
    let mut capture = Capture::new(Size::new(80, 30).unwrap(), Widths::Grapheme, 29);
    capture.feed(&printed.replace('\n', "\r\n"));
    let lines: Vec<_> = (1..=50).map(|line| line.to_string()).collect();
    assert_eq!(capture.finish().text, lines.join("\n"));
}

#[test]
fn a_pager_that_scrolls_back_leaves_the_lines_in_order() {
    let mut capture = Capture::new(Size::new(80, 3).unwrap(), Widths::Grapheme, 1);
    capture.feed("1\r\n2\r\n3\r\n4\r\n:\r\x1b[K");
    for line in [2, 1] {
        capture.feed(&format!("\x1b[H\x1bM{line}\r\n\x1b[3;1H\r\x1b[K:\r\x1b[K"));
    }
    assert_eq!(capture.finish().text, "1\n2");
}

#[test]
fn random_sequences_never_panic_or_leave_controls() {
    let pieces: Vec<_> = "a|世|❤|⌚|🇩|🏽|\u{200d}|\u{fe0e}|\u{fe0f}|\u{301}|\t|\r|\n|\x08|long text here|\x1b7|\x1b8|\x1bD|\x1bM|\x1bc"
        .split('|')
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..400 {
        let mut size = || Size::new(random.u16(2..12), random.u16(2..6)).unwrap();
        let (mut capture, later) = (Capture::new(size(), Widths::Grapheme, 1), size());
        for step in 0..600 {
            let action = char::from(*random.choice(b"ABCDEFGHJKLMPSX@bdr").unwrap());
            let count = [0, 1, 2, 3, 99999][random.usize(..5)];
            let sequence = format!("\x1b[{count};{}{action}", random.u8(..7));
            capture
                .feed(random.choice(&pieces).filter(|_| random.u8(..3) > 0).unwrap_or(&&*sequence));
            if step == 300 {
                capture.resize(later);
            }
        }
        assert!(capture.finish().text.chars().all(|c| c == '\n' || is_text(c)));
    }
}
