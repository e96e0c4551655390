//! Transcripts: listed, resumed, forked and exported.

use std::fs;
use std::io::Write;

use serde_json::json;

use super::{AgentFixture, exec, step};
use crate::helpers::model_server::{Dialect, Step};

#[test]
fn it_resumes_after_a_kill_and_repeats_nothing() {
    for dialect in Dialect::ALL {
        let fixture = AgentFixture::speaking(
            dialect,
            vec![
                step(exec("export KEPT=yes")),
                step(exec("echo x >> log; sleep 600")).and_call("exec", exec("touch never").1),
                step(("control", json!({ "action": "signal", "signal": "INT" }))),
                step(exec("printenv KEPT")),
                Step::say("Back."),
            ],
        );
        let mut agent =
            fixture.with_line(&[], &["The goal", "--yes"], |line| fixture.su.spawn(line));
        fixture.su.ok(&["expect", "file", "log", "--contains", "x"]);
        fixture.su.fails(&["agent", "--resume", "last"], 2, "another agent is using");
        agent.kill().and_then(|()| agent.wait()).unwrap();

        let listed = fixture.su.data(&["agent", "--list"])["transcripts"][0].take();
        assert_eq!(
            (&listed["status"], &listed["goal"]),
            (&json!("unfinished"), &json!("The goal"))
        );
        let mut file =
            fs::File::options().append(true).open(listed["path"].as_str().unwrap()).unwrap();
        file.write_all(b"{\"type\":\"result\",\"text\":\"\xe4\xb8").unwrap();

        // The model is the transcript's.
        let id = listed["id"].as_str().unwrap();
        assert_eq!(fixture.su.ok(&["agent", "--resume", id, "--yes"]), "Back.");
        fixture.has_results(&["completed", "may have been done", "not done", "ok", "yes"]);
        assert!(fixture.su.read("log") == "x\n" && !fixture.exists("never"));
        assert!(fixture.su.ok(&["agent", "--list"]).contains("  done  "));
    }
}

#[test]
fn a_fork_leaves_its_origin_alone_and_may_change_the_dialect() {
    let fixture = AgentFixture::calling(&[exec("echo first")]);
    let origin = fixture.data(&["One", "--yes"]);
    let path = origin["transcript"].as_str().unwrap();
    let stored = fs::read(path).unwrap();
    let server = crate::helpers::model_server::ModelServer::start(
        Dialect::Anthropic,
        vec![Step::say("Two.")],
    );
    let fixture = AgentFixture { server, ..fixture };
    let fork = fixture.data(&["--fork", origin["id"].as_str().unwrap(), "Again"]);
    assert_ne!(fork["id"], origin["id"]);
    fixture.has_results(&["first"]);
    assert_eq!(fs::read(path).unwrap(), stored);
    assert_eq!(fixture.su.ok(&["agent", "--list"]).lines().count(), 2);
}

/// The first release of the format.
const VERSION_1: &str = include_str!("version-1.jsonl");

#[test]
fn a_transcript_of_version_1_opens_whole() {
    let fixture = AgentFixture::new(vec![Step::say("Still here.")]);
    let folder = fixture.su.home().join("transcripts");
    fs::create_dir_all(&folder).unwrap();
    let here = VERSION_1.replace("/home/ada/app", fixture.su.dir().to_str().unwrap());
    fs::write(folder.join("here.jsonl"), format!("\u{feff}{}", here.replace('\n', "\r\n\r\n")))
        .unwrap();
    fs::write(folder.join("old.jsonl"), VERSION_1).unwrap();
    insta::assert_snapshot!(fixture.su.ok(&["agent", "--export", "old"]), @r#"
    # Transcript old

    Started `2026-12-25T12:00:00Z` in `/home/ada/app`, as a copy of `0a1b2c3d`.

    Model: `small`

    ## Persona

    > Be brief.

    ## User

    > Edit *it*
    > ```

    ## Model

    ```text
    <img src=x onerror=alert(1)>
    ```

    Calls `write_file`:

    ```json
    {
      "path": "a.txt",
      "content": "new\n"
    }
    ```

    Changes `a.txt`:

    ```diff
    @@ -1 +1 @@
    -old
    +new
    ```

    Changes `b.txt`:

    ```diff
    @@ -0,0 +1 @@
    +b
    ```

    The last change is taken back.

    Error, with a picture:

    ````text
    ```
    �[2J
    ````

    ## Note to the model

    ```text
    ![a](http://127.0.0.1:1/a.png)
    ```

    ## Summary of earlier turns

    > It was edited.

    The turn ends as `max_steps`.

    > stopped

    Used: about 120 tokens in, 15 out, cost 0.5000.
    "#);

    fixture.su.write("a.txt", "new\n");
    assert_eq!(fixture.su.ok(&["agent", "--undo", "here"]), "restored a.txt");
    assert_eq!(fixture.data(&["--resume", "here"])["answer"], "Still here.");
    let seen = &fixture.server.seen()[0];
    assert!(seen.system.starts_with("Be brief.") && seen.prompts[0].starts_with("It was edited."));

    fs::write(folder.join("new.jsonl"), VERSION_1.replace("\"version\":1", "\"version\":2"))
        .unwrap();
    fixture.su.fails(&["agent", "--export", "new"], 2, "a later release");
    let listed = fixture.su.call(&["agent", "--list"]);
    assert!(
        listed.stdout.lines().count() == 2 && listed.stderr.contains("new.jsonl:1"),
        "{listed}"
    );
}
