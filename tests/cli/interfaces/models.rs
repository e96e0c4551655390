//! The model client, through `agent`, against the scripted server in both dialects.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fs};

use serde_json::{Value, json};

use crate::harness::{Output, Sandbox, eventually, skip};
use crate::helpers::model_server::{Dialect, ModelServer, Step};

const KEY: &str = "sk-test-0123456789";
const ANSWER: &str = "Größe: 日本語 🙂, and a \"quote\"";

fn configured(model_table: &str) -> Sandbox {
    let su = Sandbox::new();
    fs::create_dir(su.home()).unwrap();
    fs::write(su.home().join("config.toml"), format!("[model]\n{model_table}")).unwrap();
    su
}

fn with_env(mut su: Sandbox, variables: &[(&str, &str)]) -> Sandbox {
    su.env.extend(variables.iter().map(|&(name, value)| (name.into(), value.into())));
    su
}

fn agent(su: &Sandbox, options: &[impl AsRef<str>]) -> Output {
    let options = options.iter().map(AsRef::as_ref);
    su.call(&["agent", "Do it", "--json", "--yes"].into_iter().chain(options).collect::<Vec<_>>())
}

/// The data of a run that must end with `ANSWER`.
#[track_caller]
fn answered(output: Output) -> Value {
    let data = output.json()["data"].take();
    assert!(output.code == 0 && data["answer"] == ANSWER, "{output}");
    data
}

#[track_caller]
fn assert_failed(output: &Output, code: i32, words: &str) {
    assert!(output.code == code && output.stdout.contains(words), "no {words:?} in {output}");
}

/// A run of these steps and then the answer, all of which must be asked for.
#[track_caller]
fn survives(su: &Sandbox, dialect: Dialect, mut steps: Vec<Step>) -> (ModelServer, Value) {
    steps.push(Step::say(ANSWER));
    let (count, server) = (steps.len(), ModelServer::start(dialect, steps));
    let data = answered(agent(su, &server.args()));
    assert_eq!(server.seen().len(), count);
    (server, data)
}

/// A run that must end at this step, with no retry.
#[track_caller]
fn ends_at(su: &Sandbox, dialect: Dialect, step: Step, code: i32, words: &str) -> Output {
    let server = ModelServer::start(dialect, vec![step]);
    let output = agent(su, &server.args());
    assert_failed(&output, code, words);
    assert_eq!(server.seen().len(), 1);
    output
}

fn exec(command: &str) -> Step {
    Step::call("exec", json!({ "command": command }))
}

fn at_once(status: u16) -> Step {
    Step::status(status).retry_after("0")
}

#[test]
fn streamed_and_whole_replies_are_read_counted_and_priced() {
    for dialect in Dialect::ALL {
        let su = configured("prices.scripted = { input = 2e6, cached_input = 1e6, output = 5e6 }");
        let first =
            exec("echo é$((1+1))").and_call("exec", json!({ "command": "echo 語$((1+2))" }));
        let steps = vec![first.saying("First.").cached(40), exec("echo x$((2+2))").unstreamed()];
        let (server, data) = survives(&su, dialect, steps);
        let results = &server.seen()[2].results;
        assert!(["é2", "語3", "x4"].iter().zip(results).all(|(text, all)| all.contains(text)));
        let usage = json!({
            "input_tokens": 300, "output_tokens": 30, "cached_tokens": 40,
            "estimated": false, "cost": 710.0,
        });
        assert_eq!((results.len(), &data["usage"]), (3, &usage));

        let usage = &survives(&su, dialect, vec![exec("true").uncounted()]).1["usage"];
        assert!(usage["estimated"] == true && usage["input_tokens"].as_u64() > Some(200));
    }
}

#[test]
fn a_malformed_call_does_not_spoil_later_requests() {
    for dialect in Dialect::ALL {
        let steps =
            vec![Step::raw_call("exec", "{\"command\": \"ec"), Step::raw_call("a b!", "[]")];
        let (server, _) = survives(&Sandbox::new(), dialect, steps);
        assert!(server.seen()[1].last_result().contains("not a JSON object"));
    }
}

#[test]
fn passing_errors_are_retried_with_the_same_request() {
    for dialect in Dialect::ALL {
        let mut steps = Vec::from([408, 409, 429, 503, 529].map(at_once));
        steps.insert(0, Step::status(500));
        steps.push(at_once(400).header("x-should-retry", "true"));
        let (server, _) = survives(&configured("retries = 7"), dialect, steps);
        assert!(server.seen().windows(2).all(|pair| pair[0].body == pair[1].body));

        let server = ModelServer::answering(dialect, |_| at_once(500).saying("on fire"));
        let output = agent(&configured("retries = 2"), &server.args());
        assert_failed(&output, 5, "HTTP 500: on fire (tried 3 times)");
        assert_eq!(server.seen().len(), 3);
    }
}

#[test]
fn no_retry_comes_before_the_time_that_the_service_asks_for() {
    for dialect in Dialect::ALL {
        let (arrivals, times) = mpsc::channel();
        let mut steps = vec![Step::say(ANSWER), Step::status(429).retry_after("2")];
        let server = ModelServer::answering(dialect, move |_| {
            arrivals.send(Instant::now()).unwrap();
            steps.pop().unwrap()
        });
        answered(agent(&Sandbox::new(), &server.args()));
        let times: Vec<_> = times.try_iter().collect();
        assert!(times[1] - times[0] >= Duration::from_secs(2));
    }
}

#[test]
fn errors_that_cannot_pass_are_not_retried() {
    let su = Sandbox::new();
    for dialect in Dialect::ALL {
        let quota = r#"{"error": {"message": "No credit.", "code": "insufficient_quota"}}"#;
        let endless = format!("data: {}", "x".repeat(5 << 20));
        for (step, code, words) in [
            (Step::status(400).saying("bad\n\x1b[2Jfield"), 5, "HTTP 400: bad [2Jfield"),
            (Step::status(401), 2, dialect.key_variable()),
            (Step::status(404), 2, "--base-url"),
            (Step::status(429).retry_after("3600"), 5, "a wait of 3600 s"),
            (Step::raw(429, "application/json", quota), 5, "No credit."),
            (Step::status(500).header("x-should-retry", "false"), 5, "HTTP 500"),
            (Step::raw(200, "text/html", "<h1>Sign in</h1>"), 2, "not in this API's format: <h1>"),
            (Step::raw(200, "application/json", "{}"), 2, "not in this API's format"),
            (Step::raw(200, "text/event-stream", &endless), 5, "limit of 4 MiB"),
        ] {
            ends_at(&su, dialect, step, code, words);
        }
    }
}

#[test]
fn nothing_of_a_broken_reply_is_used() {
    for dialect in Dialect::ALL {
        let half = || exec("touch half").and_call("exec", json!({ "command": "#".repeat(400) }));
        let su = Sandbox::new();
        for broken in [half().cut(), half().failing(), half().unstreamed().cut()] {
            let (server, _) = survives(&su, dialect, vec![broken]);
            assert_eq!(server.seen()[0].body, server.seen()[1].body);
        }
        assert!(!su.dir().join("half").exists());
        let su = configured("retries = 0");
        ends_at(&su, dialect, Step::say(ANSWER).cut(), 5, "cut short");
        ends_at(&su, dialect, Step::say(ANSWER).failing(), 5, "Overloaded");
    }
}

#[test]
fn silence_times_out_before_a_reply_and_within_one() {
    let su = configured("timeout = 1\nretries = 1");
    for dialect in Dialect::ALL {
        let server = ModelServer::start(dialect, vec![Step::hang(), Step::say(ANSWER).stall()]);
        assert_failed(&agent(&su, &server.args()), 5, "after 1 s of silence (tried 2 times)");
    }
}

#[test]
fn an_interrupt_ends_the_wait_for_a_reply_and_for_a_retry() {
    for (step, note) in [(Step::hang(), ""), (Step::status(429).retry_after("120"), "trying again")]
    {
        let (su, server) = (Sandbox::new(), ModelServer::start(Dialect::OpenAi, vec![step]));
        let mut command = su.command(&["agent", "Do it", "--yes"]);
        let mut child = command.args(server.args()).spawn().unwrap();
        server.wait_for_requests(1);
        let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(notes.any(|line| line.unwrap().contains(note)));
        su.program("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
        eventually("the agent has ended", || child.try_wait().unwrap().is_some());
        assert!(child.wait().unwrap().code().is_some_and(|code| code != 0));
        assert_eq!(server.seen().len(), 1);
    }
}

#[test]
fn a_stream_may_have_comments_crlf_split_data_and_no_last_marker() {
    let text = json!(ANSWER);
    let events = |dialect| match dialect {
        Dialect::Responses => [
            json!({ "type": "response.output_text.delta", "delta": ANSWER }).to_string(),
            json!({ "type": "response.completed", "response": {} }).to_string(),
        ],
        Dialect::OpenAi => [
            format!("{{\"choices\":\r\ndata: [{{\"delta\":{{\"content\":{text}}}}}]}}"),
            json!({ "choices": [{ "finish_reason": "stop" }] }).to_string(),
        ],
        Dialect::Anthropic => [
            format!(
                "{{\"type\":\"content_block_delta\",\r\ndata: \
                \"delta\":{{\"type\":\"text_delta\",\"text\":{text}}}}}"
            ),
            json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" } }).to_string(),
        ],
    };
    for dialect in Dialect::ALL {
        let events = events(dialect).map(|data| format!(": alive\r\n\r\ndata:{data}\r\n\r\n"));
        let step = Step::raw(200, "text/event-stream; charset=utf-8", &events.concat());
        answered(agent(&Sandbox::new(), &ModelServer::start(dialect, vec![step]).args()));
    }
}

#[test]
fn a_key_goes_only_in_its_own_header_to_its_own_service() {
    let keys = [("OPENAI_API_KEY", " sk-for-openai\n"), ("ANTHROPIC_API_KEY", "sk-for-anthropic")];
    for dialect in Dialect::ALL {
        let elsewhere = ModelServer::start(dialect, vec![]);
        let su = with_env(Sandbox::new(), &keys);
        let su = with_env(su, &[("ALL_PROXY", &format!("http://127.0.0.1:{}", elsewhere.port()))]);
        let seen = survives(&su, dialect, vec![]).0.seen().remove(0);
        let with_keys = seen.headers.iter().filter(|(_, value)| value.contains("sk-"));
        let with_keys: Vec<_> = with_keys.map(|(name, value)| format!("{name}: {value}")).collect();
        match dialect {
            Dialect::OpenAi | Dialect::Responses => {
                assert_eq!(with_keys, ["authorization: Bearer sk-for-openai"])
            }
            Dialect::Anthropic => assert_eq!(with_keys, ["x-api-key: sk-for-anthropic"]),
        }
        for status in [302, 307] {
            let redirect = Step::status(status).header("location", &elsewhere.base_url());
            ends_at(&su, dialect, redirect, 2, "redirects are not followed");
        }
        assert!(elsewhere.seen().is_empty());

        let seen = survives(&Sandbox::new(), dialect, vec![]).0.seen().remove(0);
        assert_eq!(seen.header("authorization").or(seen.header("x-api-key")), None);
    }
}

#[test]
fn a_key_that_the_service_echoes_is_not_shown() {
    for dialect in Dialect::ALL {
        let su = with_env(Sandbox::new(), &[(dialect.key_variable(), KEY)]);
        let step = Step::status(401).saying(&format!("{KEY} is wrong"));
        let output = ends_at(&su, dialect, step, 2, "[key] is wrong");
        assert!(!output.to_string().contains(KEY));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_key_is_gone_from_the_environment_that_other_processes_can_read() {
    let su = with_env(Sandbox::new(), &Dialect::ALL.map(|dialect| (dialect.key_variable(), KEY)));
    let server = ModelServer::start(Dialect::OpenAi, vec![Step::hang()]);
    let mut child = su.command(&["agent", "Do it", "--yes"]).args(server.args()).spawn().unwrap();
    server.wait_for_requests(1);
    let environment = fs::read_to_string(format!("/proc/{}/environ", child.id()));
    child.kill().and_then(|()| child.wait()).unwrap();
    let environment = environment.unwrap();
    assert!(environment.contains("SHELL_USE_HOME=") && !environment.contains(&KEY[1..]));
}

#[test]
fn with_no_model_it_says_how_to_choose_one() {
    for options in [&[][..], &["--endpoint", "openai"], &["--model", "m"]] {
        assert_failed(&agent(&Sandbox::new(), options), 2, "--endpoint openai|anthropic");
    }
}

#[test]
fn options_win_over_the_config_file_and_take_nothing_from_another_endpoint() {
    let openai = ModelServer::answering(Dialect::OpenAi, |_| Step::say(ANSWER));
    let su = configured("");
    let table = format!(
        "\u{feff}[model]\r\nendpoint = 'openai'\r\nbase_url = '{}/'\r\nmodel = 'filed'\r\n\
        max_output_tokens = 77\r\noutput_limit_field = 'max_completion_tokens'\r\n",
        openai.base_url()
    );
    fs::write(su.home().join("config.toml"), table).unwrap();
    answered(agent(&su, &[""; 0]));
    answered(agent(&su, &["--model", "given"]));
    let bodies: Vec<_> = openai.seen().into_iter().map(|seen| seen.body).collect();
    assert_eq!([&bodies[0]["model"], &bodies[1]["model"]], ["filed", "given"]);
    assert!(bodies[0]["max_completion_tokens"] == 77 && bodies[0]["max_tokens"].is_null());

    assert_failed(&agent(&su, &["--endpoint", "anthropic"]), 2, "no model is configured");
    assert_eq!(survives(&su, Dialect::Anthropic, vec![]).0.seen()[0].body["max_tokens"], 77);
    assert_eq!(openai.seen().len(), 2);
}

#[test]
fn bad_settings_addresses_and_keys_are_usage_errors() {
    let server = ModelServer::start(Dialect::OpenAi, vec![]);
    for (table, words) in [
        ("endpoint = 'other'", "config.toml:2: unknown variant `other`"),
        ("api_key = 'x'", "unknown field `api_key`"),
        ("timeout = 0", "config.toml:2: invalid value"),
        ("context_tokens = -1", "config.toml:2: invalid value"),
        ("retries = 'many'", "config.toml:2: invalid type"),
        ("prices.m = { input = nan, output = 1 }", "a price must be a number from 0 up"),
    ] {
        assert_failed(&agent(&configured(table), &server.args()), 2, words);
    }
    let (su, host) = (Sandbox::new(), format!("127.0.0.1:{}", server.port()));
    for (url, words) in [
        (host.clone(), "must start with http"),
        (format!("ftp://{host}"), "must start with http"),
        (format!("http://me:{KEY}@{host}"), "a user or a password"),
        (format!("http://{host}/v1?key={KEY}"), "a query"),
        (format!("http://{host}00000"), "the base URL"),
        (String::new(), "not a URL"),
    ] {
        let output = agent(&su, &["--endpoint", "openai", "--model", "m", "--base-url", &url]);
        assert_failed(&output, 2, words);
        assert!(!output.to_string().contains(KEY));
    }
    let su = with_env(su, &[("OPENAI_API_KEY", "sk-a\nhost: b")]);
    assert_failed(&agent(&su, &server.args()), 2, "OPENAI_API_KEY contains a character");
    assert!(server.seen().is_empty());
}

#[cfg(feature = "tls")]
#[test]
fn https_needs_a_trusted_certificate_for_the_right_name() {
    if !crate::harness::have("openssl") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let [own, other] = ["own.pem", "other.pem"].map(|name| folder.path().join(name));
    let server = ModelServer::start_tls(Dialect::Anthropic, vec![Step::say(ANSWER)], &own);
    ModelServer::start_tls(Dialect::Anthropic, vec![], &other);
    let run = |host: &str, trusted: &std::path::Path| {
        let su = with_env(Sandbox::new(), &[("SSL_CERT_FILE", trusted.to_str().unwrap())]);
        let url = format!("https://{host}:{}", server.port());
        agent(&su, &["--endpoint", "anthropic", "--model", "m", "--base-url", &url])
    };
    assert_failed(&run("localhost", &other), 2, "invalid peer certificate");
    assert_failed(&run("127.0.0.1", &own), 2, "not valid for name");
    assert_failed(&run("localhost", &folder.path().join("none")), 2, "no certificate authority");
    assert!(server.seen().is_empty());
    answered(run("localhost", &own));
}

/// What tests/model_shapes.py prints, unless the SDKs are missing.
fn official_sdk(arguments: &[&str], input: &Value) -> Option<String> {
    let python = env::var("SHELL_USE_TEST_MCP_PYTHON").unwrap_or("python3".into());
    let su = Sandbox::new();
    let find = "import importlib.util as u; \
        assert all(map(u.find_spec, ['anthropic', 'jsonschema', 'openai']))";
    let found = su.program(&python).args(["-c", find]).output();
    if !found.is_ok_and(|found| found.status.success()) && !skip("the model SDKs for Python") {
        return None;
    }
    let mut command = su.program(&python);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/model_shapes.py")).args(arguments);
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.to_string().as_bytes()).ok();
    let output = Output::of(child);
    assert_eq!(output.code, 0, "{output}");
    Some(output.stdout)
}

#[test]
fn requests_have_the_types_of_the_official_sdks() {
    for dialect in Dialect::ALL {
        let mut first = exec("echo hi").saying("Looking.").and_call("screenshot", json!({}));
        if dialect != Dialect::OpenAi {
            first = first.thinking("Let me see.");
        }
        let steps = vec![first, Step::raw_call("exec", "{")];
        let (server, _) =
            survives(&configured("effort = 'low'\n[agent]\npictures = true"), dialect, steps);
        let mut bodies: Vec<_> = server.seen().into_iter().map(|seen| seen.body).collect();
        let last = bodies[2].to_string();
        assert!(last.contains("iVBORw0KGgo"), "no picture was sent");
        assert_eq!(last.contains(r#""signature":"signed"#), dialect == Dialect::Anthropic);
        let inner =
            if dialect != Dialect::Anthropic { r#""arguments":"# } else { r#""media_type":"# };
        for (right, wrong) in [
            (r#""stream":true"#, r#""stream":true,"unknown":1"#),
            (r#""role":"user""#, r#""role":"human""#),
            (inner, &format!(r#""unknown":1,{inner}"#)),
        ] {
            bodies.push(serde_json::from_str(&last.replace(right, wrong)).unwrap());
        }
        let Some(report) = official_sdk(&["requests", dialect.endpoint()], &json!(bodies)) else {
            return;
        };
        let validity: Vec<_> = report.lines().map(|line| line == "valid").collect();
        assert_eq!(validity, [true, true, true, false, false, false], "{dialect:?}: {report}");
    }
}

#[test]
fn the_official_sdks_read_the_scripted_server() {
    for dialect in [Dialect::OpenAi, Dialect::Anthropic] {
        let step = exec("é").and_call("screenshot", json!({})).saying(ANSWER).cached(40);
        let steps = vec![step.clone(), step.clone().unstreamed(), step.failing(), Step::too_long()];
        let server = ModelServer::start(dialect, steps);
        let arguments = ["replies", dialect.endpoint(), &server.base_url()];
        let Some(report) = official_sdk(&arguments, &json!([true, false, true, true])) else {
            return;
        };
        let read: Vec<Value> = report.lines().map(|line| line.parse().unwrap()).collect();
        let reply =
            json!([ANSWER, [["exec", { "command": "é" }], ["screenshot", {}]], 100, 40, 10]);
        assert_eq!(read[..2], [reply.clone(), reply]);
        assert!(read[2].as_str().unwrap().contains("Overloaded"), "{report}");
        assert!(read[3].as_str().unwrap().starts_with("BadRequestError"), "{report}");
    }
}
