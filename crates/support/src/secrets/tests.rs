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

#[test]
fn a_secret_that_a_shell_has_cut_for_its_title_is_masked() {
    let secrets = secrets(&["hunter2-pw"]);
    let title = |text| secrets.mask(&format!("\x1b]0;{text} ~\x07 hunter")).into_owned();
    assert_eq!(title("mysql -phunte"), "\x1b]0;mysql -p***** ~\x07 hunter");
    let last = "\x1b]0;mysql -phunte\x07";
    assert_eq!(StreamMask::default().pass(&secrets.for_files(), last), secrets.mask(last));
    assert_eq!(title("vi hunting"), "\x1b]0;vi hunting ~\x07 hunter");
}

/// Each secret stands between `«` and `»`.
const RECOGNIZED: [&str; 28] = [
    "DB_PASSWORD: «yaml-secret-1»",
    "  password: «supersecret»  # note",
    "ADMIN_PASS=«admin»",
    "env Q_PASS='«a(b)c-12»",
    r#"{"apiKey": "«k9x2m4p7»", "name": "k9x2m4p7"}"#,
    r#"{\"client_secret\":\"«k9x2m4p7»\"}"#,
    "aws_secret_access_key = «/Jalr9UtnFEMI/K7MDENG»",
    "//registry.example.com/:_authToken=«k9x2m4p7»",
    "Server=db;Password=«k9x2m4p7»;User=me",
    "GET /items?access_token=«k9x2m4p7»&page=2",
    "<password>«correcthorse»</password>",
    "machine example.com login me password «k9x2m4p7»",
    "deploy --token «k9x2m4p7» --force",
    "│ password │ «k9x2m4p7» │",
    "API_\x1b[01;31m\x1b[KKEY\x1b[m\x1b[K=«abcd»",
    "\x1b[34m\"token\"\x1b[0m: \x1b[32m\"«k9x2m4p7»\"\x1b[0m",
    "- name: DB_PASSWORD\r\n  value: «k9x2m4p7»",
    r#"<add key="ApiKey" value="«k9x2m4p7»"/>"#,
    "password: >-\r\n  «k9x2m4p7»",
    "password: «k9x2m4p7»    <",
    "X-Api-Key: «k9x2m4p7»",
    "> Authorization: Bearer «k9x2m4p7.k9x2m4p7»",
    "postgres://me:«hunter»@host:5432/db",
    "ghp_«4eC39HqLyjWDarjtT1zdp7dc»",
    "\x1b[1msk-«ant-api03-4eC39HqLyjWDarjtT1zd»",
    "eyJ«hbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2ln»",
    "-----BEGIN PRIVATE KEY-----\r\n«MC4CAQAwBQYDK2VwBCIEIMC4CAQAwBQYDK2V»\r\n«wBCI=»\r\n-----END PRIVATE KEY-----",
    r#""-----BEGIN PRIVATE KEY-----\«nMC4CAQAwBQYDK2VwBCIEIMC4CAQAwBQYDK2V»""#,
];

fn with_and_without_secret(marked: &str) -> (String, String) {
    let parts = || marked.split(['«', '»']).enumerate();
    let starred = |(index, part): (usize, &str)| match index % 2 {
        0 => part.into(),
        _ => "*".repeat(part.len()),
    };
    (parts().map(|it| it.1).collect(), parts().map(starred).collect())
}

#[test]
fn text_that_looks_like_a_secret_is_masked_in_files_only() {
    let secrets = Secrets::default();
    for (text, masked) in RECOGNIZED.map(with_and_without_secret) {
        assert_eq!(secrets.for_files().mask(&text), masked);
        assert_eq!(secrets.mask(&text), text);
    }
}

#[test]
fn code_and_messages_that_mention_a_secret_are_left_alone() {
    let secrets = Secrets::for_environment(&[(NOT_SECRETS_VARIABLE.into(), "CACHE_KEY".into())]);
    for text in [
        "Password: incorrect",
        "Unexpected token 'utf8name' at 1:20",
        "12 passed, 3 skipped in 1.20s",
        "token = state.tokens[-1]",
        "self.password = new_password",
        "fn open(password: Utf8String, key: Key)",
        "private_key: Ed25519KeyPair,",
        "master_secret: Zeroizing<Vec<u8>>",
        "password: SecretStr",
        "connect(password=password, token=token)",
        "const ERROR_NO_TOKEN: Win32Error = 1008;",
        "#define aes_set_key nettle_aes128_set_key",
        "API_TOKEN=$(cat file) DB_PASSWORD=${DB_PASSWORD} SSH_KEY=~/.ssh/id_ed25519",
        "token: ${{ secrets.TOKEN }}",
        "USE_AUTH=true CACHE_KEY=linux-x64 PUBLIC_KEY=k9x2m4p7",
        "npm_package_devDependencies_base64_js sk-learn-for-beginners-2024",
        "http://localhost:8080/a@b +eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0",
        "-----BEGIN PRIVATE KEY-----\r\nme@host:~$",
    ] {
        assert_eq!(secrets.for_files().mask(text), text);
    }
}

#[test]
fn wherever_a_burst_is_cut_no_recognized_secret_reaches_the_file() {
    let (secrets, filler) = (Secrets::default().for_files(), "-\r\n".repeat(400));
    let screen = |text: &str| {
        let mut terminal = Terminal::new(Size::new(100, 8).unwrap());
        terminal.feed(&mut &*text);
        terminal.view().text(false)
    };
    for (text, masked) in RECOGNIZED.map(with_and_without_secret) {
        for (cut, _) in text.char_indices() {
            let mut mask = StreamMask::default();
            let parts = [filler.clone() + &text[..cut], text[cut..].to_owned() + "\r\n"];
            let kept = parts.map(|part| mask.pass(&secrets, &part).into_owned()).concat();
            let wanted = format!("{filler}{masked}\r\n");
            assert_eq!(screen(&kept), screen(&wanted), "{:?}", &kept[filler.len()..]);
            // A cut in a prefix or a name changes nothing, and one in a value shows only stars.
            let shown = |text: &str| text.replace(['*', '\x08'], "").len();
            assert!(shown(&kept) <= shown(&wanted), "{:?}", &kept[filler.len()..]);
        }
    }
}

#[test]
fn however_slowly_it_is_typed_a_file_plays_as_the_masked_text() {
    let secrets = secrets(&["hunter2-pw", "PIN\0pass"]).for_files();
    let mut random = fastrand::Rng::with_seed(1);
    let words =
        ["hunter2-pw", "hunted", "PIN=pass", "token: String", "token: k9x2m4p7", "é", TOKEN];
    for _ in 0..500 {
        let text = [(); 5].map(|()| words[random.usize(..words.len())]).join(" ") + " $";
        let (mut mask, mut rest, mut kept) = (StreamMask::default(), text.as_str(), String::new());
        while !rest.is_empty() {
            let chunk;
            (chunk, rest) = rest.split_at(rest.ceil_char_boundary(random.usize(1..20)));
            kept += &mask.pass(&secrets, chunk);
        }
        let mut terminal = Terminal::new(Size::new(200, 2).unwrap());
        terminal.feed(&mut kept.as_str());
        assert_eq!(terminal.view().text(false), secrets.mask(&text), "{kept:?}");
    }
}

#[test]
fn a_mask_with_a_checksum_tells_values_apart_and_keeps_their_width() {
    let mask = |text| secrets(&["k9x2m4p7"]).for_files().mask_with_checksums(text).into_owned();
    let masked = mask("token: k9x2m4p7 k9x2\nm4p7.");
    let checksum: String = masked.chars().skip(12).take(3).collect();
    assert_eq!(masked, format!("token: *****{checksum} ****\n*{checksum}."));
    assert_ne!(mask("TESTS_PASS=1234"), mask("TESTS_PASS=1200"));
}

#[test]
fn a_screen_gives_away_the_end_of_a_key_and_a_wrapped_token() {
    let found = |screen: &str| {
        Secrets::default().recognize(screen, 20).pop().map(|it| it.expose().to_owned())
    };
    let end = "MC4CAQAwBQYDK2VwBCIEIMC4CAQAwBQYDK2V\n-----END PRIVATE KEY-----";
    assert!(found(end).is_some_and(|it| end.starts_with(&it)));
    assert_eq!(found(&end.replace("PRIVATE", "PUBLIC")), None);
    assert_eq!(found("1 is ghp_4eC39HqLyjW\n1 DarjtT1z.").unwrap(), "4eC39HqLyjW\nDarjtT1z");
}
