//! Recordings as text, pages, pictures and films.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tiny_skia::Pixmap;

use crate::harness::{Output, Sandbox, have};
use crate::helpers::browser::{HELPERS, in_browser, part};

/// With `a.cast`, of 20 columns and 5 rows.
fn with_cast(events: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    let header = json!({ "version": 2, "width": 20, "height": 5, "title": "</title><i>" });
    let lines = [&header].into_iter().chain(events.as_array().unwrap());
    sandbox.write("a.cast", lines.map(|line| format!("{line}\n")).collect::<String>());
    sandbox
}

fn export(sandbox: &Sandbox, output: &str, options: &[&str]) -> Value {
    sandbox.data(&[&["export", "a.cast", "-o", output], options].concat())
}

fn transcript(sandbox: &Sandbox, options: &[&str]) -> String {
    export(sandbox, "a.txt", options);
    sandbox.read("a.txt")
}

fn picture(sandbox: &Sandbox, options: &[&str]) -> Pixmap {
    export(sandbox, "a.png", options);
    Pixmap::load_png(sandbox.dir().join("a.png")).unwrap()
}

struct Still {
    delay: u64,
    area: usize,
    /// The whole picture once this frame is drawn.
    rgba: Vec<u8>,
}

fn film(sandbox: &Sandbox, options: &[&str]) -> Vec<Still> {
    export(sandbox, "a.gif", options);
    let mut decoding = gif::DecodeOptions::new();
    decoding.set_color_output(gif::ColorOutput::RGBA);
    decoding.check_frame_consistency(true);
    let decoder = decoding.read_info(File::open(sandbox.dir().join("a.gif")).unwrap()).unwrap();
    let width = usize::from(decoder.width());
    let mut rgba = vec![0; width * usize::from(decoder.height()) * 4];
    let draw = |frame: gif::Frame| {
        let [left, top, across] = [frame.left, frame.top, frame.width].map(usize::from);
        for (n, pixel) in frame.buffer.chunks(4).enumerate().filter(|(_, pixel)| pixel[3] > 0) {
            rgba[((top + n / across) * width + left + n % across) * 4..][..4]
                .copy_from_slice(pixel);
        }
        Still { delay: frame.delay.into(), area: frame.buffer.len() / 4, rgba: rgba.clone() }
    };
    decoder.into_iter().map(Result::unwrap).map(draw).collect()
}

fn delays(film: &[Still]) -> Vec<u64> {
    film.iter().map(|still| still.delay).collect()
}

#[test]
fn a_session_exports_while_live_and_with_no_daemon() {
    let sandbox = Sandbox::bash();
    sandbox.submit_and_wait("echo $((6 * 7))");
    sandbox.ok(&["export", "-o", "live.txt"]);
    sandbox.ok(&["daemon", "stop", "--all"]);
    sandbox.ok(&["export", "default", "-o", "closed.TXT"]);
    for file in ["live.txt", "closed.TXT"] {
        assert!(sandbox.read(file).contains("echo $((6 * 7))\n42\n"), "{file}");
    }
}

#[test]
fn a_transcript_outgrows_the_scrollback_and_joins_wrapped_lines() {
    let lines: String = (0..12_000).map(|n| format!("{n}\n")).collect();
    let long = "0123456789".repeat(5);
    let sandbox = with_cast(json!([
        [0, "o", lines.replace('\n', "\r\n")],
        [1, "o", "\x1b[H\x1b[2J10%\r\x1b[1mdone\x1b[m\r\n\r\n"],
        [2, "o", "\x1b[?1049h\x1b[Hin an editor"],
        [3, "o", format!("\x1b[?1049l{long}\r\n")],
        [4, "r", "12x3"],
        [5, "o", "end\r\n"],
    ]));
    assert!(transcript(&sandbox, &[]) == format!("{lines}done\n\n{long}\nend\n"));
    assert_eq!(transcript(&sandbox, &["--from", "3"]), format!("{long}\nend\n"));
    assert_eq!(transcript(&sandbox, &["--from", "0:02", "--to", "2.5"]), "in an editor\n");
    assert!(!sandbox.home().exists());
}

#[test]
fn a_cut_off_recording_exports_with_a_note() {
    let sandbox = Sandbox::new();
    let header = r#"{"version":3,"term":{"cols":9,"rows":2},"idle_time_limit":2}"#;
    sandbox.write("a.cast", format!("{header}\n[1,\"o\",\"a\"]\n[9,\"o\",\"b\"]\n[1,\"o\",\"c"));
    let envelope = sandbox.json(&["export", "a.cast", "-o", "a.txt"]);
    assert!(envelope["note"].as_str().unwrap().contains("incomplete"));
    assert_eq!(envelope["data"]["duration_ms"], 2000);
    assert_eq!(sandbox.read("a.txt"), "ab\n");
}

#[test]
fn a_failed_export_says_why_and_touches_nothing() {
    let mut sandbox = with_cast(json!([[1, "o", "a"]]));
    sandbox.write("bad.cast", sandbox.read("a.cast") + "oops\n");
    sandbox.write("old.mp4", "precious");
    let fails = |sandbox: &Sandbox, args: &[&str], code, words| {
        sandbox.fails(&[&["export", "-o", "old.mp4"], args].concat(), code, words);
    };
    fails(&sandbox, &[], 3, "session 'default' has no recording");
    fails(&sandbox, &["gone.cast"], 3, "no recording at gone.cast");
    fails(&sandbox, &["bad.cast"], 2, "bad.cast, line 3");
    fails(&sandbox, &["a.cast", "--speed", "0"], 2, "the speed must be");
    fails(&sandbox, &["a.cast", "--to", "nan"], 2, "a time must be");
    fails(&sandbox, &["a.cast", "--from", "9"], 2, "past the end");
    fails(&sandbox, &["a.cast", "--from", "1", "--to", "0"], 2, "later than --to");
    sandbox.fails(&["export", "a.cast", "-o", "a.avi"], 2, "must end in .gif");
    sandbox.fails(&["export", "a.cast", "-o", "no/a.txt"], 5, "cannot write no/a.txt");

    let bin = sandbox.dir().join("bin");
    sandbox.env.push(("PATH".into(), bin.display().to_string()));
    fails(&sandbox, &["a.cast"], 5, "needs ffmpeg");
    sandbox.write("bin/ffmpeg", "#!/bin/sh\necho no encoder >&2; exit 1\n");
    fs::set_permissions(bin.join("ffmpeg"), fs::Permissions::from_mode(0o755)).unwrap();
    fails(&sandbox, &["a.cast"], 5, "no encoder");

    assert_eq!(sandbox.read("old.mp4"), "precious");
    assert_eq!(fs::read_dir(sandbox.dir()).unwrap().count(), 4);
}

#[test]
fn a_gif_holds_only_changes_and_shows_what_the_pictures_show() {
    let sandbox = with_cast(json!([
        [0, "o", "\x1b[?25la"],
        [1, "o", "\x1b[31mb"],
        [1.5, "o", "\x1b[m"],
        [2, "o", "\x1b[?2026h\x1b[2Jhalf"],
        [2.5, "o", " whole\x1b[?2026l"],
    ]));
    let stills = film(&sandbox, &[]);
    assert_eq!(delays(&stills), [100, 150, 200]);
    assert!(stills[1].area <= 10 * 20, "one cell changed");
    for (still, time) in stills.iter().zip(["0", "2.2", "3"]) {
        assert!(still.rgba == picture(&sandbox, &["--to", time]).data(), "at {time}");
    }
    export(&sandbox, "a.svg", &[]);
    let svg = sandbox.read("a.svg");
    let text: String = svg.split('<').filter_map(|part| Some(part.split_once('>')?.1)).collect();
    assert!(text.contains("half whole"), "{text}");
}

#[test]
fn a_gif_keeps_time() {
    let busy = (0..=1000).map(|n| json!([f64::from(n) * 0.007, "o", format!("\r{n}")]));
    let sandbox = with_cast(busy.chain([json!([1007, "o", "!"])]).collect());
    let all = delays(&film(&sandbox, &[]));
    assert_eq!(all.iter().sum::<u64>(), 100_700 + 200);
    assert!(all.len() <= 7 * 30 + 3 && all.iter().all(|&delay| delay >= 3), "{all:?}");
    let options = ["--from", "5", "--idle-limit", "4", "--speed", "2"];
    assert_eq!(delays(&film(&sandbox, &options)).iter().sum::<u64>(), 300 + 200);
}

#[test]
fn a_gif_fits_the_largest_size() {
    let sandbox = with_cast(json!([[0, "o", "a"], [1, "r", "30x8"], [2, "r", "20x5"]]));
    let stills = film(&sandbox, &[]);
    assert!(stills[1].rgba == picture(&sandbox, &["--to", "1"]).data());
    assert!(stills[2].rgba == stills[0].rgba);
}

#[test]
fn an_mp4_has_a_frame_for_each_tick() {
    if !have("ffmpeg") || !have("ffprobe") {
        return;
    }
    let sandbox = with_cast(json!([[0, "o", "a"], [1, "r", "21x6"]]));
    export(&sandbox, "a.mp4", &[]);
    let mut probe = sandbox.program("ffprobe");
    probe.args(["-show_entries", "stream=pix_fmt,nb_frames", "-of", "csv=p=0", "a.mp4"]);
    assert_eq!(Output::of(probe.spawn().unwrap()).stdout.trim(), "yuv420p,90");
}

#[test]
fn a_replay_seeks_by_click_and_keeps_text_as_text() {
    let markup = "</script><!--<img>";
    let sandbox = with_cast(json!([
        [0, "m", "$ true"],
        [0, "o", "first\r\n"],
        [1, "c", "0"],
        [1, "i", "hunter2"],
        [100, "m", format!("$ echo {markup}")],
        [101, "o", format!("{markup}\r\n")],
        [102, "m", "a & b"],
        [103, "c", "3"],
        [104, "m", "$ sleep"],
        [105, "o", "last"],
    ]));
    export(&sandbox, "a.html", &["--idle-limit", "2"]);
    let page = sandbox.read("a.html");
    assert!(!part(&page, "session-0").to_string().contains("hunter2"));
    if !have("chromium") {
        return;
    }
    let script = r##"
        await until(() => step() === 1);
        const look = (index) => { click("#steps button", index); return [screen(), text("#output pre")]; };
        report({
            screens: [1, 0].map(look),
            entries: all("#steps button").map((button) => [...button.children].map((part) => part.textContent)),
            title: document.title,
            injected: all("img, h1 i").length,
        });"##;
    let expected = json!({
        "screens": [[format!("first {markup}"), markup], ["first", "first"]],
        "entries": [
            ["$ true", "1.0 s", "exit 0"],
            [format!("$ echo {markup}"), "3.0 s", "exit 3"],
            ["a & b"],
            ["$ sleep", "1.0 s", "unfinished"],
        ],
        "title": "</title><i>",
        "injected": 0,
    });
    assert_eq!(in_browser(&sandbox, "a.html", &format!("{HELPERS}{script}")), expected);
}

#[test]
fn a_clip_lists_the_command_that_it_starts_in() {
    let sandbox = with_cast(json!([
        [0, "m", "$ earlier"],
        [1, "c", "0"],
        [2, "m", "$ spanning"],
        [4, "c", ""],
        [6, "m", "$ later"],
    ]));
    export(&sandbox, "a.html", &["--from", "3", "--to", "5"]);
    let steps = part(&sandbox.read("a.html"), "session-0")["steps"].take();
    let [only] = &steps.as_array().unwrap()[..] else { panic!("{steps}") };
    assert_eq!([&only["label"], &only["status"]["words"]], ["$ spanning", "exit ?"]);
}
