use shell_use_term::{Size, Terminal};

use super::*;

const TOKEN: &str = "sk-4eC39HqLyjWDarjtT1zdp7dc";

fn secrets(values: &[&str]) -> Secrets {
    let secret = |value: &&str| value.to_string().try_into().unwrap();
    Secrets::new(&values.iter().map(secret).collect::<Vec<_>>()).unwrap()
}

#[test]
fn a_secret_is_masked_through_what_a_program_puts_into_it() {
    let secrets =
        secrets(&["abcd1234", "abcd1234efgh", "pa\"ss 世界word", "line-one-1\nline-two-2"]);
    for (text, masked) in [
        ("x abcd1234, abcd1234efgh abcd123", "x ********, ************ abcd123"),
        ("ab\x1b[31mcd12\x1b(B\x1b[m34", "**\x1b[31m****\x1b(B\x1b[m**"),
        ("│ abcd │\r\n│ 1234 │", "│ **** │\r\n│ **** │"),
        ("abcd\rd1234", "****\r*****"),
        ("\x1b]2;abcd1234\x07", "\x1b]2;********\x07"),
        (r#"pa\"ss 世界word"#, "****** ********"),
        ("pa\"s\x1b[2Hss 世界word", "****\x1b[2H** ********"),
        ("2: line-two-2", "2: **********"),
        ("\x1b[1abcd1234", "\x1b[1abcd1234"),
    ] {
        assert_eq!(secrets.mask(text), masked);
    }
    let json = r#"{"abcd1234":"\nabcd1234\"","n":1}"#;
    assert_eq!(secrets.mask_json(json), r#"{"abcd1234":"\n********\"","n":1}"#);
}

#[test]
fn a_short_value_is_masked_only_after_its_label() {
    let secrets = secrets(&["DB_PASS\0test", "me\0test"]);
    for (text, masked) in [
        ("DB_PASS=test cargo test", "DB_PASS=**** cargo test"),
        ("DB_\x1b[31mPASS\x1b[m=te\x1b[Kst", "DB_\x1b[31mPASS\x1b[m=**\x1b[K**"),
        (
            "{'DB_PASS': \x1b[1m'test'} pg://me:test@host",
            "{'DB_PASS': \x1b[1m'****'} pg://me:****@host",
        ),
        (
            "DB_PASS=testing DB_PASStest DB_PASS=\ntest",
            "DB_PASS=testing DB_PASStest DB_PASS=\ntest",
        ),
    ] {
        assert_eq!(secrets.mask(text), masked);
    }
}

#[test]
fn a_secret_that_was_cut_off_is_masked_if_much_of_it_shows() {
    let mask = |length| secrets(&[TOKEN]).mask(&format!("{}>", &TOKEN[..length])).into_owned();
    assert_eq!([mask(6), mask(14)], ["sk-4eC>", "**************>"]);
}

#[test]
fn however_a_stream_is_split_the_screen_ends_up_the_same() {
    let (secrets, mut random) =
        (secrets(&[TOKEN, "aaaaaaab", "PIN\0pass"]), fastrand::Rng::with_seed(1));
    let words = [TOKEN, "sk-4eC3!", "s.", "aaaaaaaaab", "é", "aaaa.", "PIN=pass;", "PIN=pat"];
    for round in 0..500 {
        let text: String = (0..5).map(|_| words[random.usize(..words.len())]).collect();
        let (mut mask, mut passed) = (StreamMask::default(), String::new());
        let (mut terminal, mut rest) = (Terminal::new(Size::new(200, 2).unwrap()), text.as_str());
        while !rest.is_empty() {
            let (chunk, more) = rest.split_at(rest.ceil_char_boundary(random.usize(1..9)));
            let mut shown = mask.feed(&secrets, chunk, terminal.cursor().col.into()).into_owned();
            if more.is_empty() || round % 2 == 0 && random.bool() {
                shown += &mask.release(&secrets);
            }
            terminal.feed(&mut shown.as_str());
            (rest, passed) = (more, passed + &shown);
        }
        assert_eq!(terminal.view().text(false), secrets.mask(&text), "{passed:?}");
        assert!(round % 2 == 0 || passed == secrets.mask(&text), "{passed:?}");
        assert!(!passed.contains("9HqL"), "{passed:?}");
    }
}
