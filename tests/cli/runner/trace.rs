//! The trace page in a browser, the pictures of a mismatch, and the report of a whole run.

use serde_json::{Value, json};

use super::{FAILS, PASSES, run, suite};
use crate::harness::{Sandbox, have};
use crate::helpers::browser::{HELPERS, in_browser, in_browser_sized};

const TWO_SESSIONS: &str = r#"test "two <b>sessions"
open --session first --cols 30 --rows 4
exec --session first 'echo one; echo "<i>two"'
run --session second --cols 20 --rows 2 --wait sh -c 'stty -echo; echo asks; read l; echo told; cat'
press --session second Enter
wait text --session second told
expect snapshot --session second s --styles --timeout 0
"#;
const SNAPSHOT: &str = "╭────────────────────╮\n│asks                │\n│gold                │\n\
                        ╰────────────────────╯\nstyles:\n  other: plain\n";

/// With the folder of the first attempt.
fn failed(script: &str, path: &str) -> (Sandbox, String) {
    let su = suite(&[
        ("t/a.su", &script.replace("told;", "-n told;")),
        ("t/__snapshots__/s.snap", SNAPSHOT),
    ]);
    let (_, data) =
        run(&su, &["--artifacts", "out", &path.replace('~', su.dir().to_str().unwrap())]);
    let folder = data["tests"][0]["artifacts"][0].as_str().unwrap().to_owned();
    (su, folder)
}

fn look(su: &Sandbox, folder: &str, script: &str) -> Value {
    in_browser(su, &format!("{folder}/trace.html"), &format!("{HELPERS}{script}"))
}

#[test]
fn a_mismatch_leaves_pictures_of_the_session_that_failed() {
    let (su, folder) = failed(TWO_SESSIONS, ".");
    let picture =
        |name: &str| std::fs::read(su.dir().join(&folder).join(format!("{name}.png"))).unwrap();
    assert!(picture("failure") == picture("second") && picture("failure") != picture("first"));
    let [expected, actual, difference] =
        ["expected", "actual", "difference"].map(|it| picture(&format!("snapshot-{it}")));
    assert!(expected != actual && actual != difference && difference.starts_with(b"\x89PNG"));
}

#[test]
fn the_page_opens_on_the_failure_and_each_action_leads_to_its_screen() {
    if !have("chromium") {
        return;
    }
    let (su, folder) = failed(TWO_SESSIONS, "~/t");
    let script = r##"
        await until(screen);
        const seen = { heading: text("#failure h2"), again: text("#again code"), compared: texts("figure") };
        seen.reason = texts("#reason :is(.bad, .good)");
        seen.marked = all("figure:last-child span").filter((it) => it.style.background).map((it) => it.textContent);
        seen.steps = all("#steps button").map((it) => [it.querySelector("code"), it.querySelector("b")].map((it) => it?.textContent).join("|"));
        const both = (index) => {
            click("#steps button", index);
            click("#before");
            const before = screen();
            click("#after");
            return [before, screen(), all("#session")[0].value];
        };
        seen.screens = [1, 2, 4].map(both);
        click("#steps button", 2);
        seen.output = text("#output pre");
        getSelection().selectAllChildren(all(".screen")[0]);
        seen.copied = getSelection().toString().trimEnd();
        choose("#session", "second");
        seen.otherSession = screen() ?? "";
        all("#steps button")[2].focus();
        press("End");
        press("ArrowUp");
        seen.keys = [step(), document.activeElement.ariaCurrent];
        choose("#search", "TOLD");
        seen.found = [all("#steps button:not([hidden])").length, CSS.highlights.get("found").size];
        choose("#search", "");
        choose("#position", 0);
        choose("#speed", 16);
        click("#play");
        await until(() => text("#play") === "Play");
        report({ ...seen, played: [step(), screen()], injected: all("h1 b, #stage i").length });"##;
    let (typed, last) =
        (r#"> echo one; echo "<i>two""#, "expect snapshot --session second s --styles --timeout 0");
    let lines: Vec<_> =
        TWO_SESSIONS.lines().map(|it| it.replace("told;", "-n told;") + "|").collect();
    let expected = json!({
        "heading": format!("Failed at a.su:7: {last}"),
        "again": "shell-use test t/a.su '--filter=two <b>sessions'",
        "compared": [
            format!("Expected{:20}\n{:20}\n", "asks", "gold"),
            format!("Actual{:20}\n{:20}\n", "asks", "told"),
            format!("Difference{:20}\n{:20}\n", "asks", "told"),
        ],
        "reason": ["- row 1: gold\n", "+ row 1: told\n"],
        "marked": ["t"],
        "steps": [lines[1], lines[2], r#"$ echo one; echo "<i>two"|exit 0"#, lines[3], lines[4], lines[5], format!("{last}|failed")],
        "screens": [
            [">", format!("{typed} one <i>two >"), "first"],
            [typed, format!("{typed} one <i>two"), "first"],
            ["asks", "asks told", "second"],
        ],
        "output": "one\n<i>two",
        "copied": format!("{typed}\none\n<i>two"),
        "otherSession": "",
        "keys": [5, "true"],
        "found": [4, 2],
        "played": [6, "asks told"],
        "injected": 0,
    });
    assert_eq!(look(&su, &folder, script), expected);
    let absolute = su.dir().display().to_string();
    assert!(!su.read(&format!("{folder}/failure.md")).contains(&format!("test {absolute}")));
}

#[test]
fn at_the_width_of_a_phone_nothing_is_out_of_reach() {
    if !have("chromium") {
        return;
    }
    let (su, folder) = failed("open\nexec 'seq -s x 100'\nexpect text --timeout 0 absent\n", ".");
    let script = r##"
        await until(screen);
        const isOutside = (it) => it.getBoundingClientRect().right > innerWidth;
        report([innerWidth, document.documentElement.scrollWidth, all("button, select, input, pre").filter(isOutside).length]);"##;
    let page = format!("{folder}/trace.html");
    let [window, content, outside]: [u32; 3] =
        serde_json::from_value(in_browser_sized(&su, &page, &format!("{HELPERS}{script}"), 390))
            .unwrap();
    assert!(window == 390 && content <= 390 && outside == 0, "{window} {content} {outside}");
}

#[test]
fn the_report_lists_failures_first_and_shards_merge_into_one() {
    let su = suite(&[("a.su", PASSES), ("b<i>.su", FAILS), ("c.su", PASSES), ("d.su", FAILS)]);
    let listed = |folder: &str| {
        let page = su.read(&format!("{folder}/index.html"));
        for link in regex::regex!(r#"href="([^"]*)""#).captures_iter(&page) {
            assert!(su.dir().join(folder).join(&link[1]).is_file(), "{}", &link[1]);
        }
        let titles = regex::regex!(r"(\w+)</b> <span>(.*?)</span>").captures_iter(&page);
        titles.map(|it| format!("{} {}", &it[1], &it[2])).collect::<Vec<_>>().join(", ")
    };
    let whole = "failed b&lt;i&gt;.su, failed d.su, passed a.su, passed c.su";
    for (shard, folder) in [("1/2", "one"), ("2/2", "two"), ("1/2", "both"), ("2/2", "both")] {
        run(&su, &["--shard", shard, "--artifacts", folder]);
    }
    assert_eq!(listed("both"), whole);
    assert_eq!(su.data(&["merge-reports", "-o", "all", "one", "two"])["failed"], 2);
    std::fs::remove_dir_all(su.dir().join("two")).unwrap();
    assert_eq!(listed("all"), whole);
    assert!(
        su.call(&["merge-reports", "-o", "one", "one"]).stderr.contains("not in this report: 2/2")
    );
    run(&su, &["--artifacts", "both", "a.su"]);
    assert_eq!(listed("both"), "passed a.su");

    // Files like this one are in users' hands. Never change it.
    let version_1 = r#"{"version":1,"shards":[[1,1]],"interrupted":false,"tests":[
        {"title":"old.su","status":"flaky","duration_ms":5,"reason":"old.su:1: text","attempts":[]}]}"#;
    su.write("old/results-1-of-1.json", version_1);
    su.ok(&["merge-reports", "-o", "all", "old"]);
    assert_eq!(listed("all"), "flaky old.su");
    su.write("old/results-1-of-1.json", version_1.replace("[]", r#"["../one"]"#));
    su.fails(&["merge-reports", "-o", "all", "old"], 2, "leads out of the folder");
    su.fails(&["merge-reports", "-o", "all", "."], 2, "has no results");
}

#[test]
fn a_late_crash_is_laid_at_its_input_and_no_session_takes_the_traces_name() {
    let script = "run --session trace --wait sh -c 'read l; sleep 0.3; kill -SEGV $$'\n\
                  submit --session trace go\nexec true\n";
    let (su, folder) = failed(script, ".");
    assert!(su.read(&format!("{folder}/failure.md")).contains("FAILED a.su:2: submit"));
    assert!(su.read(&format!("{folder}/trace~1.html")).contains("(session trace~1)"));
    assert!(!su.read(&format!("{folder}/trace.html")).contains("(session trace"));

    su.fails(&["merge-reports", "-o", "all", "out", "out"], 2, "would count twice");
    std::fs::remove_dir_all(su.dir().join(&folder)).unwrap();
    su.fails(
        &["merge-reports", "-o", "all", "out"],
        2,
        "attempt-1\" of a failed attempt is missing",
    );
}
