//! An exported page says what the session knows, and can be used to find it.

use serde_json::{Value, json};

use crate::harness::{Sandbox, have};
use crate::helpers::browser::{HELPERS, in_browser, part};

fn steps(su: &Sandbox, options: &[&str]) -> Vec<Value> {
    su.ok(&[&["export", "-o", "a.html"], options].concat());
    part(&su.read("a.html"), "session-0")["steps"].as_array().unwrap().clone()
}

#[test]
fn a_page_agrees_with_exec_and_history() {
    let pieces = [
        "printf abc",
        "echo one; echo two",
        r"printf 'a\tb\rc'",
        "true",
        "sh -c 'exit 3'",
        "seq 100",
        r"printf '%0200d' 7",
        r"printf '\033[31mred\033[m 世界\n\n'",
        "echo 'two\nlines'",
        "echo a\necho b",
    ];
    for shell in ["bash", "zsh", "fish"].into_iter().filter(|it| have(it)) {
        let (su, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(1));
        su.ok(&["open", "--shell", shell]);
        let mut piece = || pieces[random.usize(..pieces.len())];
        let commands = Vec::from_iter((0..30).map(|_| format!("{}; {}", piece(), piece())));
        let results =
            Vec::from_iter(commands.iter().map(|it| su.call(&["--json", "exec", it]).json()));
        let (steps, history) =
            (steps(&su, &["--speed", "7", "--idle-limit", "0.001"]), su.data(&["history"]));
        assert_eq!(steps.len(), commands.len());
        for (index, step) in steps.iter().enumerate() {
            let (result, listed) = (&results[index]["data"], &history["commands"][index]);
            let ms = (step["seconds"].as_f64().unwrap() * 1e3).round() as u64;
            let output = result["output"].as_str().unwrap().replace("\r\n", "\n");
            assert_eq!(
                json!([step["output"], step["status"]["words"], ms]),
                json!([output, format!("exit {}", result["exit_code"]), listed["duration_ms"]]),
                "{shell}: {}",
                commands[index]
            );
        }
    }
}

#[test]
fn a_command_that_hangs_has_its_real_time() {
    let su = Sandbox::new();
    su.call(&["exec", "--timeout", "400", "sleep 600"]);
    let step = &steps(&su, &[])[0];
    assert!(
        step["seconds"].as_f64() > Some(0.2) && step["status"]["words"] == "unfinished",
        "{step}"
    );
}

#[test]
fn it_opens_at_the_first_failure_and_its_clock_and_its_search_tell_the_truth() {
    if !have("chromium") {
        return;
    }
    let su = Sandbox::new();
    let events = [
        json!({ "version": 2, "width": 20, "height": 3 }),
        json!([0, "m", "$ true"]),
        json!([0.1, "c", "0"]),
        json!([1, "m", "$ false"]),
        json!([1.1, "c", "1"]),
        json!([2, "m", "$ sleep 4"]),
        json!([6, "c", "0"]),
    ];
    su.write("a.cast", events.map(|it| format!("{it}\n")).concat());
    su.ok(&["export", "a.cast", "-o", "a.html"]);
    let script = r##"
        await until(() => step() >= 0);
        const seen = [step()];
        choose("#position", 4);
        seen.push(step(), text("#time"));
        choose("#search", "failed");
        seen.push(texts("#steps [tabindex='0'] code"));
        choose("#search", "nowhere");
        seen.push(text("#nothing:not([hidden])"));
        choose("#search", "");
        click("#steps button", 0);
        await until(() => location.hash);
        report([...seen, location.hash]);"##;
    let expected = json!([1, 2, "4.0 s", ["$ false"], "No step matches the search.", "#step/0"]);
    assert_eq!(in_browser(&su, "a.html", &format!("{HELPERS}{script}")), expected);
}
