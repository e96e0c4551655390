//! `screenshot` as PNG and SVG.

use tiny_skia::Pixmap;

use crate::harness::{Sandbox, have};
use crate::terminal::screen::printed;

const BACKGROUND: [u8; 3] = [0x1e; 3];

fn load(su: &Sandbox, name: &str) -> Pixmap {
    Pixmap::load_png(su.dir().join(name)).unwrap()
}

/// The PNG, and the SVG as librsvg draws it.
fn pictures(su: &Sandbox) -> Vec<Pixmap> {
    su.ok(&["screenshot", "-o", "own.png"]);
    su.ok(&["screenshot", "own.svg"]);
    let mut pictures = vec![load(su, "own.png")];
    if have("rsvg-convert") {
        assert!(
            su.program("rsvg-convert")
                .args(["own.svg", "-o", "drawn.png"])
                .status()
                .unwrap()
                .success()
        );
        pictures.push(load(su, "drawn.png"));
    }
    pictures
}

/// A cell's pixels, row by row.
fn cell(picture: &Pixmap, col: u32, row: u32) -> Vec<[u8; 3]> {
    let pixel = |n: u32| picture.pixel(12 + col * 10 + n % 10, 44 + row * 20 + n / 10).unwrap();
    (0..200).map(pixel).map(|pixel| [pixel.red(), pixel.green(), pixel.blue()]).collect()
}

#[test]
fn colours_glyphs_and_lines_are_on_the_cell_grid() {
    let su =
        printed(r"\033[48;2;1;2;3m \033[m x \033[38;2;9;9;200m█\033[7m \033[m\n──\033[8mx\033[m\n");
    for picture in pictures(&su) {
        assert_eq!((picture.width(), picture.height()), (144, 116));
        let inked = |col, row| {
            cell(&picture, col, row).iter().filter(|&&pixel| pixel != BACKGROUND).count()
        };
        assert_eq!(cell(&picture, 0, 0), [[1, 2, 3]; 200]);
        assert!(inked(1, 0) == 0 && inked(2, 0) > 20 && inked(3, 0) == 0);
        assert_eq!([cell(&picture, 4, 0), cell(&picture, 5, 0)], [[[9, 9, 200]; 200]; 2]);
        assert_eq!([inked(0, 1), inked(1, 1), inked(2, 1)], [10, 10, 0]);
        assert_eq!(inked(0, 2), 200, "the cursor");
    }
}

#[test]
fn the_same_screen_gives_the_same_bytes_and_text_stays_text() {
    let su = printed(r"\033]0;</svg>\007<a>&\357\277\277世");
    su.ok(&["resize", "30", "3"]);
    assert!(!pictures(&su).is_empty());
    let bytes = |name: &str| std::fs::read(su.dir().join(name)).unwrap();
    let first = [bytes("own.png"), bytes("own.svg")];
    pictures(&su);
    assert!(first == [bytes("own.png"), bytes("own.svg")]);
    assert!(
        su.read("own.svg").contains(">&lt;</tspan>")
            && su.read("own.svg").matches("</svg>").count() == 1
    );
    assert_eq!(
        su.read("own.svg").matches(r#"text-anchor="middle">&lt;/svg&gt;</text>"#).count(),
        1
    );
}

#[test]
fn options_and_refusals() {
    let su = printed(r"1\n2\n3\n4\n5");
    assert_eq!(
        su.data(&["screenshot", "-o", "a.PNG", "--full", "--theme", "light"])["path"],
        "a.PNG"
    );
    let picture = load(&su, "a.PNG");
    assert_eq!((picture.height(), cell(&picture, 5, 0)[0]), (156, [255; 3]));
    su.write("serif.ttf", dejavu::serif::regular());
    su.ok(&["screenshot", "-o", "b.png", "--full", "--theme", "light", "--font", "serif.ttf"]);
    assert_ne!(cell(&load(&su, "b.png"), 0, 0), cell(&picture, 0, 0));
    su.fails(&["screenshot", "-o", "a.jpg"], 2, ".png or .svg");
    su.fails(&["screenshot", "-o", "a.png", "--font", "No Such Font"], 2, "neither a font file");
    su.fails(&["screenshot", "-o", "missing/a.png"], 2, "cannot write");
}
