//! How results are told, and what a failure leaves.

use serde_json::json;

use super::{FAILS, FLAKY, PASSES, run, suite};
use crate::harness::{Output, have};

/// Fails at its line 4, with a screen that would break a careless report.
const AWKWARD: &str = r#"test "a, b: 100% <&>"
run printf '::error::forged\n##[error]forged\n``` ]]> <b> \357\277\277\n'
wait exit
expect text absent
"#;

#[test]
fn a_failure_shows_its_line_reason_and_screen() {
    let sandbox = suite(&[
        ("a.su", "open\n\nbatch lib/check.su\n"),
        ("lib/check.su", "exec 'echo shown'\nexpect exit-code 3\n"),
    ]);
    let output = sandbox.call(&["test"]);
    assert_eq!(output.code, 1);
    for words in
        ["FAIL  a.su", "lib/check.su:2: expect exit-code 3", "got 0", "│ shown", "1 failed"]
    {
        assert!(output.stdout.contains(words), "no {words:?}: {output}");
    }
    let envelope = sandbox.json(&["test"]);
    assert_eq!((&envelope["ok"], &envelope["kind"]), (&json!(false), &json!("assertion")));
    let test = &envelope["data"]["tests"][0];
    assert_eq!(json!([test["file"], test["line"], test["name"]]), json!(["a.su", 1, "a"]));
    assert_eq!(test["failure"]["file"], "lib/check.su");
}

#[test]
fn github_gets_annotations_and_no_command_from_a_program() {
    let escapes = "export '\x1b[2J.cast' -o a.txt";
    let mut sandbox = suite(&[("t/a.su", AWKWARD), ("t/b.su", FLAKY), ("t/c.su", escapes)]);
    sandbox.env.push(("GITHUB_ACTIONS".into(), "true".into()));
    sandbox.env.push(("GITHUB_WORKSPACE".into(), sandbox.dir().to_str().unwrap().into()));
    let mut command = sandbox.command(&["test", "--retries", "1", "-j1"]);
    let output = Output::of(command.current_dir(sandbox.dir().join("t")).spawn().unwrap());
    let commands = output.stdout.lines().filter_map(|line| line.trim_start().strip_prefix("::"));
    assert_eq!(
        commands.map(|line| line.split_once("::").unwrap().0).collect::<Vec<_>>(),
        [
            "error file=t/a.su,line=4,title=a.su > a%2C b%3A 100%25 <&>",
            "warning file=t/b.su,line=1,title=flaky%3A b.su",
            "error file=t/c.su,line=1,title=c.su",
        ]
    );
    assert!(output.stdout.contains("%0A::error::forged%0A"), "{output}");
    for output in [output, sandbox.call(&["test", "--json"])] {
        let all = output.to_string();
        assert!(!all.contains("##[") && !all.contains('\x1b'), "{output}");
    }
}

#[test]
fn the_junit_file_is_xml_whatever_the_screen_holds() {
    if !have("python3") {
        return;
    }
    let sandbox = suite(&[("a.su", AWKWARD), ("b.su", FLAKY), ("c.su", PASSES)]);
    assert_eq!(sandbox.call(&["test", "--retries", "1", "--junit", "out/j.xml"]).code, 1);
    let script = "import xml.etree.ElementTree as xml
root = xml.parse('out/j.xml').getroot()
print(root.get('tests'), root.get('failures'), ']]> <b>' in root.find('.//failure').text)
for case in root.iter('testcase'):
    print(case.get('classname'), case.get('name'), *[child.tag for child in case])";
    let output = Output::of(sandbox.program("python3").args(["-c", script]).spawn().unwrap());
    let expected =
        "3 1 True\na.su a, b: 100% <&> failure rerunFailure\nb.su b flakyFailure\nc.su c\n";
    assert_eq!(output.stdout, expected, "{output}");
}

#[test]
fn artifacts_tell_of_each_session_and_step_but_of_no_password() {
    let script = r#"run --session side echo beside
open --shell bash
submit --wait 'read -s -p "Password: " x'
submit --wait hunter2
exec "echo '```'"
expect text absent --timeout 0
"#;
    let sandbox = suite(&[("a.su", script)]);
    let (_, data) = run(&sandbox, &["--artifacts", "saved"]);
    let folder = data["tests"][0]["artifacts"][0].as_str().unwrap();
    let read = |name: &str| sandbox.read(&format!("{folder}/{name}"));
    let data_of = |page| {
        ["trace", "session-0"]
            .map(|id| crate::helpers::browser::part(&read(page), id).to_string())
            .concat()
    };
    let (account, replay) = (read("failure.md"), data_of("default.html"));
    assert!(account.contains("````text\n> read -s"), "{account}");
    assert!(account.contains("FAILED a.su:6: expect text absent"), "{account}");
    assert!(replay.contains("open --shell bash") && !replay.contains("echo beside"), "{replay}");
    assert!(
        ![account, replay, data_of("trace.html"), read("default.cast")]
            .concat()
            .contains("hunter2")
    );
    assert!(read("side.cast").contains("beside"));
    let picture = std::fs::read(sandbox.dir().join(folder).join("default.png")).unwrap();
    assert!(picture.starts_with(b"\x89PNG"));

    sandbox.write("a.su", FAILS);
    let (_, data) = run(&sandbox, &["--artifacts", "saved", "--retries", "1"]);
    assert_eq!(data["tests"][0]["artifacts"], json!([folder, folder.replace("pt-1", "pt-2")]));
    assert!(!sandbox.dir().join(folder).join("default.png").exists());
    sandbox.write("a.su", PASSES);
    sandbox.ok(&["test", "--artifacts", "saved"]);
    assert_eq!(std::fs::read_dir(sandbox.dir().join("saved")).unwrap().count(), 2);
}
