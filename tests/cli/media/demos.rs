//! `hide`, `show`, `pause`, themes, and the options of pictures.

use serde_json::json;
use tiny_skia::Pixmap;

use crate::harness::{Sandbox, have};
use crate::helpers::browser::{in_browser, part};

const DEMO: &str = "hide\nopen --no-rc --cols 30 --rows 4\nexec 'echo setup; sleep 0.3; clear'\nshow\n\
                    type --delay 20 'echo one'\npress --wait Enter\npause 60000\n\
                    hide\nexec 'echo between; clear'\nshow\nexec 'echo two'\nexpect output two\n\
                    hide\nexec 'clear; echo cleanup'\n";

fn picture(su: &Sandbox, options: &[&str]) -> Pixmap {
    su.ok(&[&["screenshot", "-o", "a.png"], options].concat());
    Pixmap::load_png(su.dir().join("a.png")).unwrap()
}

fn color(picture: &Pixmap, x: u32, y: u32) -> [u8; 3] {
    let pixel = picture.pixel(x, y).unwrap();
    [pixel.red(), pixel.green(), pixel.blue()]
}

#[test]
fn what_is_hidden_is_in_no_export_and_a_pause_holds() {
    let su = Sandbox::new();
    assert_eq!(su.pipe(&["batch"], DEMO).code, 0);
    su.ok(&["export", "-o", "a.txt"]);
    assert_eq!(su.read("a.txt"), "> echo one\none\n> echo two\ntwo\n>\n");
    for args in [&["a.gif"][..], &["a.svg", "--animate"], &["a.html"]] {
        let result = su.data(&[&["export", "--idle-limit", "1", "-o"], args].concat());
        assert!((60_100..90_000).contains(&result["duration_ms"].as_u64().unwrap()), "{result}");
    }
    let text = |svg: &str| regex::regex!("<[^>]*>").replace_all(&su.read(svg), "").into_owned();
    su.ok(&["export", "-o", "last.svg"]);
    let page = part(&su.read("a.html"), "session-0");
    assert_eq!(page["steps"].as_array().unwrap().len(), 2, "{page}");
    for shown in [text("a.svg"), text("last.svg"), page.to_string()] {
        assert!(
            shown.contains("two") && !regex::regex!("setup|between|cleanup").is_match(&shown),
            "{shown}"
        );
    }
    su.fails(&["--session", "none", "hide"], 3, "none");
    // A session that is started again is hidden if it was.
    let script = "restart\nexec 'echo setup; clear'\nshow\nexec 'echo one'\nexport -o b.txt\nrestart\nexec 'echo two'\nexport -o c.txt";
    assert_eq!(su.pipe(&["batch"], script).code, 0);
    assert_eq!(
        [su.read("b.txt"), su.read("c.txt")],
        ["> echo one\none\n>\n", "> echo two\ntwo\n>\n"]
    );
}

#[test]
fn an_animated_svg_shows_each_screen_at_its_time() {
    if !have("chromium") {
        return;
    }
    let su = Sandbox::new();
    let events = json!([[0, "one"], [1, "\rtwo\r\n<b>"], [1.0, "\u{1b}[H\u{1b}[Kone"]]);
    su.write(
        "v1.json",
        format!("\u{feff}{:#}", json!({ "width": 9, "height": 2, "stdout": events, "version": 1 })),
    );
    su.ok(&[
        "export", "./v1.json", "-o", "a.svg", "--animate", "--embed-glyphs", "--window", "none",
    ]);
    su.write("a.html", format!("<body>{}</body>", su.read("a.svg")));
    let script = r#"
        const svg = document.querySelector("svg");
        // Its clock starts once the page has loaded.
        while (!svg.getCurrentTime()) await new Promise(requestAnimationFrame);
        svg.pauseAnimations();
        const at = (time) => {
            svg.setCurrentTime(time);
            const shown = [...svg.querySelectorAll(":scope > use")].filter((it) => getComputedStyle(it).visibility === "visible");
            return shown.map((it) => svg.querySelector(it.href.baseVal).textContent.trim()).sort().join("");
        };
        console.log("RESULT " + JSON.stringify([0.5, 1.5, 3.5, 4.5].map(at)));"#;
    assert_eq!(in_browser(&su, "a.html", script), json!(["one", "<b>two", "<b>one", "one"]));
}

#[test]
fn sizes_follow_the_options() {
    let su = Sandbox::new();
    su.ok(&["run", "--wait", "--cols", "20", "--rows", "2", "printf", "█▕ⅈ⣿🬗"]);
    let size =
        |options: &[&str]| Some(picture(&su, options)).map(|it| (it.width(), it.height())).unwrap();
    assert_eq!(size(&["--window", "none", "--padding", "0"]), (200, 40));
    for font_size in ["6", "13", "16.6", "23"] {
        let (width, height) = size(&["--font-size", font_size, "--padding", "1"]);
        assert_eq!(
            size(&["--font-size", font_size, "--padding", "1", "--scale", "2"]),
            (2 * width, 2 * height)
        );
    }
    // The sextant has its upper left, middle right and lower left blocks.
    let large = picture(&su, &["--window", "none", "--padding", "0", "--scale", "2"]);
    let inked = [(85, 5), (95, 5), (85, 20), (95, 20), (85, 35), (95, 35)]
        .map(|(x, y)| color(&large, x, y) == [0xe5; 3]);
    assert_eq!(inked, [true, false, false, true, true, false]);
    su.ok(&["screenshot", "-o", "a.svg", "--scale", "2", "--title", "<a&b>"]);
    let svg = su.read("a.svg");
    assert!(
        svg.contains(r#"width="448" height="192""#) && svg.contains("&lt;a&amp;b&gt;"),
        "{svg}"
    );
    su.fails(&["screenshot", "-o", "a.png", "--scale", "0"], 2, "--scale");
}

#[test]
fn a_theme_answers_queries_and_shows_in_pictures_unless_it_is_redefined() {
    let su = Sandbox::new();
    let names = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
    let colors = names.map(|name| format!("{name} = '0x102030'\r\n")).concat();
    su.write("t.toml", format!("\u{feff}[colors.primary]\r\nforeground = '#000000'\r\nbackground = '#fefdfc'\r\n\r\n[colors.normal]\r\n{colors}"));
    let colors = names
        .map(|name| format!(r##""{}": "#102030", "##, name.replace("magenta", "purple")))
        .concat();
    su.write(
        "t.json",
        format!(r##"{{{colors} "foreground": "#000000", "background": "#FEFDFC", }} // mine"##),
    );
    let script = r"stty raw -echo; printf '\033[41m \033[m\033]11;?\007\033]4;9;?\007\033[?996n'; head -c 58 | tr -d '\033\007'
                   head -c 1 >/dev/null; printf '\033]4;1;#010203\007\033]11;#040506\007'; exec cat";
    for file in ["t.toml", "t.json"] {
        su.ok(&["run", "--theme", file, "sh", "-c", script]);
        su.ok(&["expect", "text", "]11;rgb:fefe/fdfd/fcfc]4;9;rgb:1010/2020/3030[?997;2n"]);
    }
    let colors = |picture: Pixmap| [color(&picture, 15, 50), color(&picture, 2, 50)];
    assert_eq!(colors(picture(&su, &[])), [[0x10, 0x20, 0x30], [0xfe, 0xfd, 0xfc]]);
    assert_eq!(
        colors(picture(&su, &["--theme", "dracula"])),
        [[0xff, 0x55, 0x55], [0x28, 0x2a, 0x36]]
    );
    let own = picture(&su, &[]);
    su.ok(&["export", "-o", "b.png", "--title", ""]);
    assert!(own == Pixmap::load_png(su.dir().join("b.png")).unwrap());
    su.ok(&["press", "--wait", "x"]);
    assert_eq!(colors(picture(&su, &[])), [[1, 2, 3], [4, 5, 6]]);
    su.write("bad.json", r##"{"foreground": "#000000", "background": "white"}"##);
    su.fails(&["open", "--theme", "bad.json"], 2, "background is \"white\", and not #rrggbb");
    su.fails(&["open", "--theme", "solarised"], 2, "solarized-dark");
}

#[test]
fn letters_are_shaped_with_their_neighbours() {
    let su = Sandbox::new();
    let outlines = |text: &str| {
        su.ok(&["run", "--wait", "printf", text]);
        su.ok(&["screenshot", "-o", "a.svg", "--embed-glyphs"]);
        let svg = su.read("a.svg");
        let glyphs = svg.split_once("<defs>").unwrap().1;
        (glyphs.matches("<g ").count(), glyphs.len())
    };
    // Lam and alef become one ligature, unless a non-joiner parts them.
    let (joined, apart) = (outlines("لا"), outlines("ل\u{200c}ا"));
    assert!(joined.0 == 1 && joined.1 != apart.1, "{joined:?} {apart:?}");
}

#[test]
fn the_readmes_demo_passes_as_a_test() {
    if ["vim", "fzf", "python3"].into_iter().all(have) {
        let su = Sandbox::new();
        let demo = include_str!("../../../examples/demo/demo.su");
        su.write("fib.py", include_str!("../../../examples/demo/fib.py"));
        su.write(
            "demo.su",
            regex::regex!(r" --(delay|scale) \d+|typing-delay \d+")
                .replace_all(demo, "")
                .as_bytes(),
        );
        su.ok(&["test"]);
    }
}

/// The texts of an animated SVG, which has each of its rows once.
fn rows_of(svg: &str) -> Vec<String> {
    let text = |row: &str| regex::regex!("<[^>]*>").replace_all(row, "").trim().to_owned();
    svg.lines().filter(|line| line.contains("<text")).map(text).collect()
}

#[test]
fn keys_and_clicks_are_captioned_but_no_password_is() {
    let su = Sandbox::new();
    let app = r"read -rsp Password: word; stty raw -echo; printf '\033[?1049h\033[2J\033[?1000h\033[?1006hmenu'
        while key=$(head -c 1) && [ $key != q ]; do printf '.\r\n.'; done; stty sane; printf '\033[?1049l\033[?1000l'";
    su.write("app", app);
    let steps = "typing-delay 50\nrun --wait bash app\nsubmit --wait hunter2\npause 2000\n\
                 press --wait --repeat 3 Down\npress --wait j\npause 2000\nmouse click --wait 1 0\npause 2000\n\
                 press --wait q\npause 2000\n\
                 export -o a.svg --animate --show-keys";
    su.write("demo.su", steps);
    su.ok(&["batch", "demo.su"]);
    let rows = rows_of(&su.read("a.svg")).join("\n").replace(' ', "");
    assert!(rows.contains("↓×3j") && rows.contains("Click") && !rows.contains("nte2"), "{rows}");
    assert!(!rows.contains('h') && rows.contains('q'), "{rows}");
    su.ok(&["run", "echo"]);
    su.fails(&["export", "-o", "a.gif", "--show-keys"], 2, "--record-input");
    su.fails(&["typing-delay", "5"], 2, "only in a script");
}

#[test]
fn no_password_of_a_full_screen_form_is_recorded() {
    // Two rows change with each key, as beside a clock and a spinner.
    let form = r"stty raw -echo; printf '\033[?1049h\033[2J\033[H%s' $1; count=0
        while key=$(head -c 1) && [ $key != $'\r' ]; do
            count=$((count + 1)); printf '%s\0337\033[5H%s\033[6H%s\0338' \
                $(echo -n $key | tr a-z $2)@ $count $count | tr -d @_
        done; printf ' done'; read -n 1";
    for (label, shown, input, is_kept) in [
        ("Key:", "_", "submit zebra", false),
        ("Key:", "#", "submit zebra", false),
        ("Key:", "*", "press z e b r a Enter", false),
        ("PIN:", "_", "press z e b r a Enter", false),
        ("Name:", "a-z", "submit zebra", true),
    ] {
        let su = Sandbox::new();
        su.write("form", format!("set -f; {form}"));
        let steps = format!(
            "typing-delay 30\nrun --wait bash form {label} '{shown}'\n{input}\nwait text done\n\
             export -o a.svg --animate --show-keys\nget-recording"
        );
        su.write("demo.su", steps);
        let output = su.ok(&["batch", "demo.su"]);
        let keys = regex::regex!(r#""i", ?"([a-z])""#).captures_iter(&output);
        let keys: String = keys.map(|it| it[1].to_owned()).collect();
        assert_eq!(keys, if is_kept { "zebra" } else { "" }, "{label} {shown}");
        assert!(is_kept || !rows_of(&su.read("a.svg")).concat().contains('z'), "{label} {shown}");
    }
}

#[test]
fn a_film_lasts_through_a_sleep_and_leaves_out_an_apps_start() {
    let su = Sandbox::new();
    let slow_app = r"printf '\033[?1049hloading'; sleep 1; printf '\rmenu   '; read key";
    su.ok(&["run", "--wait", "sh", "-c", slow_app]);
    let length = |file: &str| su.data(&["export", "-o", file])["duration_ms"].as_u64().unwrap();
    assert!(length("a.gif") == 0 && length("a.html") >= 1000);
    su.ok(&["sleep", "300"]);
    assert!(length("a.gif") >= 300);
}

#[test]
fn a_picture_has_its_margin_and_corners_and_names_a_missing_glyph() {
    let su = Sandbox::script(r"printf '\364\217\277\240'; read x");
    su.ok(&["wait", "input"]);
    let plain = picture(&su, &[]);
    let framed =
        picture(&su, &["--margin", "10", "--margin-color", "#ff0000", "--corner-radius", "8"]);
    assert_eq!((framed.width(), framed.height()), (plain.width() + 20, plain.height() + 20));
    assert_eq!([color(&framed, 0, 0), color(&framed, 10, 10)], [[255, 0, 0]; 2]);
    assert_eq!(color(&framed, 10, 100), color(&plain, 0, 90));
    assert_eq!(picture(&su, &["--corner-radius", "8"]).pixel(0, 0).unwrap().alpha(), 0);
    for verb in ["screenshot", "export"] {
        assert!(su.call(&[verb, "-o", "a.png"]).stderr.contains("no font has U+10FFE0"));
    }
    if have("ffprobe") {
        su.ok(&["export", "-o", "a.webm", "--fps", "12", "--margin", "5"]);
        let probed = su.program("ffprobe").arg("a.webm").output().unwrap().stderr;
        let probed = String::from_utf8(probed).unwrap();
        assert!(probed.contains("vp9") && probed.contains("12 fps"), "{probed}");
    }
}
