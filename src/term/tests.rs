use alacritty_terminal::Term;
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::Config;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

fn size(cols: u16, rows: u16) -> Size {
    Size::new(cols, rows).unwrap()
}

fn feed(terminal: &mut Terminal, mut text: &str) -> Vec<(Mark, Position)> {
    std::iter::from_fn(|| Some((terminal.feed(&mut text)?, terminal.cursor()))).collect()
}

fn after(size: Size, text: &str) -> Terminal {
    let mut terminal = Terminal::new(size);
    feed(&mut terminal, text);
    terminal
}

fn all_rows(terminal: &Terminal) -> Vec<Row> {
    let view = terminal.view();
    view.rows_from(view.start(true)).map(|(_, row)| row.clone()).collect()
}

/// Sequences on which the emulator is meant to agree with a bare `Term`.
const AGREED: &[&str] = &[
    "\r\n",
    "\n",
    "\r",
    "\x08",
    "世界",
    "é",
    "e\u{301}",
    "\x1b[1;31m",
    "\x1b[m",
    "\x1b[44m",
    "\x1b[4:3m",
    "\x1b[38;2;1;2;3m",
    "\x1b[H",
    "\x1b[3;4H",
    "\x1b[2C",
    "\x1b[D",
    "\x1b[5G",
    "\x1b[2d",
    "\x1b[K",
    "\x1b[1K",
    "\x1b[2X",
    "\x1b[2@",
    "\x1b[P",
    "\x1b[L",
    "\x1b[2S",
    "\x1b[T",
    "\x1bM",
    "\x1bE",
    "\x1b7",
    "\x1b8",
    "\x1b[4h",
    "\x1b[4l",
    "\x1b[?7l",
    "\x1b[?7h",
    "\x1b(0",
    "\x1b(B",
    "\x1b)0",
    "\x0e",
    "\x0f",
    "\x1b[2;3r",
    "\x1b[1;3r",
    "\x1b[r",
    "\x1b#8",
    "\x1bH",
    "\x1b[3g",
    "\x1b[I",
    "\x1b[Z",
    "\x1b]8;;http://a\x07",
    "\x1b]8;;\x1b\\",
];
const OTHERS: &[&str] = &[
    "\t",
    "\x1b",
    "\x1b[",
    "\x1b]",
    "\x1bP",
    "\x1b_",
    "\x07",
    "\x18",
    "\x1b\\",
    "\x1b[2J",
    "\x1b[3J",
    "\x1b[1J",
    "\x1bc",
    "\x1b[?1049h",
    "\x1b[?1049l",
    "\x1b[?2026h",
    "\x1b[?2026l",
    "\x1b[6n",
    "\x1b[>q",
    "\x1b[5b",
    "\x1b[9A",
    "\x1b[9B",
    "\x1b[9M",
    "\x1b[99P",
    "\x1b[?6h",
    "\x1b[!p",
    "\x1b[>1u",
    "\x1b[<u",
    "\x1b]0;title\x07",
    "\x1b]11;?\x1b\\",
    "\x1b]133;A\x07",
    "\x1b]133;D;1\x1b\\",
    "\x1b]633;E;a\\x0ab;su=1\x07",
    "\x1b]7;file:///a%20b\x07",
];

fn text_of(sequences: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop_oneof![select(sequences).prop_map(String::from), "[ -~]{1,25}"]
}

fn any_bytes() -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![
        text_of(AGREED).prop_map(String::into_bytes),
        text_of(OTHERS).prop_map(String::into_bytes),
        prop::collection::vec(any::<u8>(), 1..4),
    ];
    prop::collection::vec(piece, 0..80).prop_map(|pieces| pieces.concat())
}

fn config() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(600)
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_chunking_gives_the_same_result(bytes in any_bytes(), lengths in prop::collection::vec(1..9usize, 1..9)) {
        let run = |lengths: &[usize]| {
            let (mut terminal, mut decoder) = (Terminal::new(size(12, 4)), Utf8Decoder::default());
            let (mut marks, mut rest, mut lengths) = (Vec::new(), &bytes[..], lengths.iter().cycle());
            while let Some(chunk) = rest.split_off(..rest.len().min(*lengths.next().unwrap())).filter(|c| !c.is_empty()) {
                marks.extend(feed(&mut terminal, &decoder.decode(chunk)));
            }
            let screen = terminal.view().screen.into_owned();
            (screen, all_rows(&terminal), marks, terminal.take_replies(), terminal.modes(), terminal.title().map(String::from))
        };
        prop_assert_eq!(run(&lengths), run(&[usize::MAX]));
    }

    /// This covers both the forwarding handler and the bulk path for printable text.
    #[test]
    fn screen_and_scrollback_equal_a_bare_terms(pieces in prop::collection::vec(text_of(AGREED), 0..80)) {
        let (size, text) = (size(12, 4), pieces.concat());
        let mut bare = Term::new(Config::default(), &size, VoidListener);
        Processor::<NeverBuffer>::new().advance(&mut bare, text.as_bytes());
        let lines = -(bare.history_size() as i32)..size.rows().into();
        let expected: Vec<_> = lines.map(|y| Row::of(&bare.grid()[Line(y)][..])).collect();
        let terminal = after(size, &text);
        // A bare `Term` can still reach back into its history to unmark a wide character's gap.
        let comparable = |rows: Vec<Row>| -> Vec<_> {
            let styles = |row: &Row| (0..12).map(|x| row.style_at(x).clone()).collect::<Vec<_>>();
            rows.iter().map(|row| (row.shown(0..u16::MAX), row.wrapped, styles(row))).collect()
        };
        prop_assert_eq!(comparable(all_rows(&terminal)), comparable(expected));
        prop_assert_eq!(&terminal.emulator.term.grid().cursor.point, &bare.grid().cursor.point);
    }

    #[test]
    fn any_output_survives_any_resize(steps in prop::collection::vec((any_bytes(), 2..20u16, 1..6u16), 1..4)) {
        let mut terminal = Terminal::new(size(12, 4));
        for (bytes, cols, rows) in steps {
            feed(&mut terminal, &String::from_utf8_lossy(&bytes));
            terminal.resize(size(cols, rows), vec![&mut terminal.cursor()]);
            let screen = terminal.view().screen.into_owned();
            prop_assert_eq!(screen.rows.len(), usize::from(rows));
            prop_assert!(screen.size.check(screen.cursor_point()).is_ok());
        }
    }
}

#[test]
fn lines_keep_their_numbers_as_the_scrollback_forgets() {
    let text: String = (0..25_000).map(|n| format!("{n}\r\n")).collect();
    let mut terminal = after(size(10, 3), &text);
    feed(&mut terminal, "");
    let view = terminal.view();
    assert_eq!(view.rows_from(0).count(), scrollback::MAX_ROWS + 3);
    assert_eq!(view.row(20_000).unwrap().shown(0..10), "20000");
    assert!(view.row(100).is_none());
}

#[test]
fn a_position_follows_its_text_through_reflow_even_behind_the_alternate_page() {
    let mut terminal = after(size(10, 3), "one\r\n0123456789ab");
    let mut anchor = terminal.cursor();
    feed(&mut terminal, "X\x1b[?1049h\x1b[Hvim");
    terminal.resize(size(4, 2), vec![&mut anchor]);
    feed(&mut terminal, "\x1b[?1049l");
    assert_eq!(terminal.view().text(true), "one\n0123\n4567\n89ab\nX");
    assert_eq!((anchor.line, anchor.col), (4, 0));
}

#[test]
fn tabs_come_back_as_printed_even_at_the_margin() {
    for line in [
        "a\tb\t\tc",
        "\tx",
        "12345678\ty",
        "0123456789012345678\tz",
        "01234567890123456789\t\tz",
        "0123456789012345\tq",
    ] {
        let terminal = after(size(20, 4), line);
        let mut printed = String::new();
        all_rows(&terminal).iter().for_each(|row| row.push_printed(&mut printed, 0));
        assert_eq!(printed, line);
    }
}

#[test]
fn what_alacritty_leaves_unbounded_is_bounded() {
    let floods = [
        "\x1b[>1u".repeat(5000),
        "\u{301}".repeat(5000),
        format!("\x1b]0;{}\x07", "t".repeat(100_000)),
    ];
    let terminal = after(size(10, 2), &format!("a{}", floods.concat()));
    assert_eq!(terminal.modes().kitty_flags, 1);
    assert!(terminal.view().text(false).len() < 100);
    assert_eq!(terminal.title().unwrap().len(), 1024);
}
