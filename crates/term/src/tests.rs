use alacritty_terminal::Term;
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::Config;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Size, TerminalSettings, Widths};

fn size(cols: u16, rows: u16) -> Size {
    Size::new(cols, rows).unwrap()
}

fn feed(terminal: &mut Terminal, mut text: &str) -> Vec<(Pause, Position)> {
    let pauses = std::iter::from_fn(|| Some((terminal.feed(&mut text)?, terminal.cursor())));
    pauses.filter(|(pause, _)| *pause != Pause::Costly).collect()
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
    "\r\n", "\n", "\r", "\x08", "世界", "é", "e\u{301}", "\x1b[1;31m", "\x1b[m", "\x1b[44m",
    "\x1b[4:3m", "\x1b[38;2;1;2;3m", "\x1b[H", "\x1b[3;4H", "\x1b[2C", "\x1b[D", "\x1b[5G",
    "\x1b[2d", "\x1b[K", "\x1b[1K", "\x1b[2X", "\x1b[2@", "\x1b[P", "\x1b[L", "\x1b[2S", "\x1b[T",
    "\x1bM", "\x1bE", "\x1b7", "\x1b8", "\x1b[4h", "\x1b[4l", "\x1b[?7l", "\x1b[?7h", "\x1b(0",
    "\x1b(B", "\x1b)0", "\x0e", "\x0f", "\x1b[2;3r", "\x1b[1;3r", "\x1b[r", "\x1b#8", "\x1bH",
    "\x1b[3g", "\x1b[I", "\x1b[Z", "\x1b]8;;http://a\x07", "\x1b]8;;\x1b\\",
];
const OTHERS: &[&str] = &[
    "❤",
    "⌚",
    "👍",
    "🏽",
    "🇩",
    "क",
    "\u{94d}",
    "\u{200d}",
    "\u{fe0e}",
    "\u{fe0f}",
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

/// Colours and styles, well and badly formed, without those that `Term` does not keep.
fn any_sgr() -> impl Strategy<Value = String> {
    let parameter = prop_oneof![
        (0..110u32)
            .prop_filter("kept", |n| ![5, 6, 21, 38, 48, 58].contains(n))
            .prop_map(|n| n.to_string()),
        "[345]8;5;[0-9]{1,3}",
        "[34]8;2(;1?[0-9]{2}){2};[12]?[0-9]{2}",
        "|0{1,3}[1-4]|4:[0-5]|38;7|38;5;|1000|1(;1){12,40}",
    ];
    prop::collection::vec(parameter, 0..5).prop_map(|all| format!("\x1b[{}m", all.join(";")))
}

/// Mostly what the bulk path takes, so that it lifts the rows, with now and then something else.
fn piece_of_flood() -> impl Strategy<Value = String> {
    prop_oneof![
        40 => "[ -~]{0,30}",
        30 => Just("\r\n".into()),
        10 => "\x1b\\[(0|1|22|3[0-79]|38;5;[0-9]{2}|41|49)m",
        2 => any_sgr(),
        3 => select(AGREED).prop_map(String::from),
        1 => Just("\x1b[3b".into()),
    ]
}

fn any_bytes() -> impl Strategy<Value = Vec<u8>> {
    let slice = prop_oneof![
        text_of(AGREED).prop_map(String::into_bytes),
        text_of(OTHERS).prop_map(String::into_bytes),
        prop::collection::vec(any::<u8>(), 1..4),
    ];
    prop::collection::vec(slice, 0..80).prop_map(|slices| slices.concat())
}

fn equals_a_bare_term(text: &str, read: usize) -> Result<(), TestCaseError> {
    let size = size(12, 4);
    let mut bare = Term::new(Config::default(), &size, VoidListener);
    Processor::<NeverBuffer>::new().advance(&mut bare, text.as_bytes());
    let lines = -(bare.history_size() as i32)..size.rows().into();
    let expected: Vec<_> = lines.map(|y| Row::of(&bare.grid()[Line(y)][..])).collect();
    let mut terminal = Terminal::new(size);
    for chunk in text.chars().collect::<Vec<_>>().chunks(read) {
        feed(&mut terminal, &String::from_iter(chunk));
    }
    // A bare `Term` can still reach back into its history to unmark a wide character's gap.
    let comparable = |rows: Vec<Row>| -> Vec<_> {
        let styles = |row: &Row| {
            (0..12)
                .map(|x| (*row.style_at(x), row.link_at(x).map(String::from)))
                .collect::<Vec<_>>()
        };
        rows.iter().map(|row| (row.shown(0..u16::MAX), row.wrapped, styles(row))).collect()
    };
    prop_assert_eq!(comparable(all_rows(&terminal)), comparable(expected));
    prop_assert_eq!(&terminal.emulator.term.grid().cursor.point, &bare.grid().cursor.point);
    Ok(())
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

    #[test]
    fn the_forwarding_handler_equals_a_bare_term(slices in prop::collection::vec(prop_oneof![3 => text_of(AGREED), 1 => any_sgr()], 0..80)) {
        equals_a_bare_term(&slices.concat(), usize::MAX)?;
    }

    #[test]
    fn the_bulk_path_equals_a_bare_term(slices in prop::collection::vec(piece_of_flood(), 0..200), read in 1..200usize) {
        equals_a_bare_term(&slices.concat(), read)?;
    }

    /// Showing the cursor ends the bulk path, and changes nothing that shows.
    #[test]
    fn the_bulk_path_joins_clusters_as_the_grid_does(pieces in prop::collection::vec(prop_oneof![3 => piece_of_flood(), 2 => "[世界é─ ]{1,9}", 3 => Just("\r\n".into()), 6 => select(&OTHERS[..10]).prop_map(String::from)], 0..300), is_legacy: bool) {
        let run = |between: &str| {
            let widths = if is_legacy { Widths::Legacy } else { Widths::Grapheme };
            let mut terminal = Terminal::with_settings(size(12, 2), TerminalSettings { widths, ..Default::default() });
            feed(&mut terminal, &pieces.join(between));
            feed(&mut terminal, "\x1b[A\x1b[2G\x1b[P");
            (all_rows(&terminal), terminal.cursor(), terminal.has_joined_clusters())
        };
        prop_assert_eq!(run(""), run("\x1b[?25h"));
    }

    #[test]
    fn compacting_changes_nothing(steps in prop::collection::vec((any_bytes(), 10..13u16), 1..5)) {
        let (mut plain, mut compacted) = (Terminal::new(size(12, 4)), Terminal::new(size(12, 4)));
        for (bytes, cols) in steps {
            for terminal in [&mut plain, &mut compacted] {
                terminal.resize(size(cols, 4), Vec::new());
                feed(terminal, &String::from_utf8_lossy(&bytes));
            }
            compacted.compact();
            prop_assert_eq!(all_rows(&plain), all_rows(&compacted));
        }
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
            prop_assert!(screen.rows.iter().all(|row| row.width() <= usize::from(cols)));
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

#[test]
fn a_tab_at_the_margin_never_shows_even_before_a_combining_mark() {
    assert_eq!(after(size(2, 1), "a\t\u{301}").view().text(false), "a");
}

fn cells_of(terminal: &Terminal) -> String {
    let cells = |row: &Row| row.cell_texts(terminal.size().cols()).join("|");
    all_rows(terminal).iter().map(cells).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_cluster_takes_one_place_however_it_is_split() {
    let wide = ["👍🏽", "❤️", "👨‍👩‍👧‍👦", "🏳️‍🌈", "🇩🇪", "1️⃣", "☝🏿", "क्षि", "பா", "🏴󠁧󠁢󠁳󠁣󠁴󠁿"].map(|it| (it, 2));
    for (cluster, width) in wide.into_iter().chain([("⌚︎", 1), ("e\u{301}", 1)]) {
        let mut terminal = Terminal::new(size(8, 1));
        for part in format!("a{cluster}{cluster}b").split_inclusive(|_| true) {
            feed(&mut terminal, &format!("{part}\x1b[m"));
        }
        let row = &all_rows(&terminal)[0];
        let glyphs: Vec<_> = row.glyphs().map(|it| (it.text(), it.width)).collect();
        assert_eq!(glyphs, [("a", 1), (cluster, width), (cluster, width), ("b", 1)]);
        assert_eq!(terminal.cursor().col, 2 + 2 * width);
    }
}

#[test]
fn a_cluster_wraps_and_is_erased_as_a_whole() {
    for (text, expected) in [
        ("abc❤️d", "a|b|c| \n❤️||d| "),
        ("ab⌚︎c", "a|b|⌚︎|c\n | | | "),
        ("\x1b[?7labc❤️", "a|b|c|❤️\n | | | "),
        ("👍🏽b\x1b[2Gx", " |x|b| \n | | | "),
        ("❤️b\x1b[2G\x1b[X", " | |b| \n | | | "),
        ("xy\r\x1b[4h❤️", "❤️||x|y\n | | | "),
        ("a🏽", "a|🏽|| \n | | | "),
    ] {
        assert_eq!(cells_of(&after(size(4, 2), text)), expected, "{text:?}");
    }
    let mut terminal = after(size(6, 3), "ab👨‍👩‍👧❤️\r\n");
    terminal.resize(size(3, 3), Vec::new());
    assert!(cells_of(&terminal).starts_with("a|b| \n👨‍👩‍👧|| \n❤️|| "), "{}", cells_of(&terminal));
}

#[test]
fn settings_and_the_screen_can_be_asked_for() {
    let settings = TerminalSettings { checksums: true, ..Default::default() };
    let legacy = TerminalSettings { widths: Widths::Legacy, ..Default::default() };
    for (settings, text, reply) in [
        (settings, "[?2027l\x1b[?2027$p", "\x1b[?2027;3$y"),
        (legacy, "[?2027h\x1b[?2027$p", "\x1b[?2027;4$y"),
        (
            settings,
            "[1;4:3;91;48;5;20;58;2;1;2;3m\x1bP$qm\x1b\\",
            "\x1bP1$r0;1;4:3;91;48:5:20;58:2::1:2:3m\x1b\\",
        ),
        (settings, "[HAB\x1b[7;0;1;1;1;3*y", "\x1bP7!~FF5D\x1b\\"),
        (legacy, "[HAB\x1b[7;0;1;1;1;3*y", ""),
        (settings, "[?25s\x1b[?25l\x1b[?25r\x1b[?25$p", "\x1b[?25;1$y"),
        (settings, "[HAB\x1b[?2K\x1b[1;0;1;1;1;1*y", "\x1bP1!~FFE0\x1b\\"),
    ] {
        let mut terminal = Terminal::with_settings(size(4, 2), settings);
        feed(&mut terminal, &format!("\x1b{text}"));
        assert_eq!(terminal.take_replies(), reply, "{text:?}");
    }
}
