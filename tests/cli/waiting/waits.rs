//! When a wait returns, and what it says of that.

use std::sync::Mutex;

use serde_json::json;

use crate::corpus::{self, Method};
use crate::harness::{BINARY, Sandbox, eventually, have, skip};

fn python(code: &str) -> Option<Sandbox> {
    let su = have("python3").then(Sandbox::bash)?;
    su.write("app.py", format!("import itertools, os, select, signal, sys, time, tty\n{code}"));
    Some(su)
}

#[test]
fn waits_on_real_programs_return_the_right_screen() {
    let mut programs = corpus::programs().unwrap();
    programs.retain(|_, program| program.quick && program.missing().is_none_or(skip));
    let queue = Mutex::new(programs.iter());
    let next = || queue.lock().unwrap().next();
    let work = || {
        while let Some((name, program)) = next() {
            let su = Sandbox::new();
            for step in program.run(BINARY, &|program| su.program(program), Method::Wait).unwrap() {
                assert!(step.is_right && !step.timed_out, "{name}: {step:#?}");
            }
        }
    };
    // They spend most of their time asleep.
    std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(work))));
}

#[test]
fn a_program_that_was_suspended_in_poll_gets_its_input() {
    let code = "print('Name?'); p = select.poll(); p.register(0, select.POLLIN); p.poll(600000)\n\
                print('Hi,', input())";
    let Some(su) = python(code) else { return };
    su.ok(&["submit", "--wait", "python3 app.py"]);
    let suspended = su.call(&["press", "--wait", "Ctrl+Z"]);
    assert!(suspended.stderr.starts_with("the command was stopped"), "{suspended}");
    assert_eq!(su.data(&["submit", "--wait", "fg"])["settled"], "input");
    assert_eq!(su.ok(&["submit", "--wait", "Ada"]), "Hi, Ada");
}

#[test]
fn a_slow_spinner_is_no_question() {
    let code = "for c in itertools.cycle('|/-'):\n print('\\r' + c, end='', flush=True); select.select([0], [], [], 1)";
    let Some(su) = python(code) else { return };
    let data = su.json(&["exec", "--timeout", "2500", "python3 app.py"])["data"].take();
    assert_eq!(data["status"], "running", "{data}");
}

#[test]
fn a_reader_beside_other_work_is_no_question() {
    let cancellable = "import threading; threading.Thread(target=input, daemon=True).start()\n\
                       print('Recording, press Enter to cancel', flush=True); time.sleep(1); os._exit(0)";
    let Some(su) = python(cancellable) else { return };
    assert_eq!(su.data(&["exec", "python3 app.py"])["status"], "completed");
    let server = "import socket, threading; server = socket.create_server(('127.0.0.1', 0))\n\
                  threading.Thread(target=server.accept).start(); print('Up'); input()";
    su.write("server.py", server);
    let data = su.json(&["exec", "--timeout", "1500", "python3 server.py"])["data"].take();
    assert_eq!(data["status"], "running", "{data}");
}

#[test]
fn an_input_that_ends_nothing_has_no_exit_code() {
    let su = Sandbox::new();
    su.fails_with(&["exec", "false"], 1, "command_failed");
    let data = su.data(&["type", "--wait", "abc"]);
    assert_eq!(json!([data["settled"], data["exit_code"]]), json!(["prompt", null]));
}

#[test]
fn a_guess_is_called_one_without_json() {
    let code = "tty.setcbreak(0)\nfor n in itertools.count():\n print('frame', n, flush=True)\n \
                if select.select([0], [], [], .02)[0]: os.read(0, 9)";
    let Some(su) = python(code) else { return };
    su.ok(&["submit", "python3 app.py"]);
    su.ok(&["wait", "text", "frame 20"]);
    for call in [&["press", "--wait", "x"][..], &["wait", "input"]] {
        let output = su.call(call);
        assert!(output.code == 0 && output.stderr.contains("only a guess"), "{output}");
    }
}

#[test]
fn read_tells_of_an_exit_once_all_is_read() {
    let su = Sandbox::script("echo last; kill $$");
    su.ok(&["wait", "exit"]);
    assert_eq!(su.ok(&["read", "--wait"]), "last");
    let output = su.call(&["read", "--wait"]);
    assert!(output.code == 0 && output.stderr.contains("status 143 (SIGTERM)"), "{output}");
}

#[test]
fn a_question_on_the_line_above_is_the_prompt() {
    let reply = Sandbox::new().json(&["exec", "echo 'Your name?'; read name"]);
    assert_eq!(reply["data"]["prompt"], "Your name?");
    assert!(reply["message"].as_str().unwrap().contains("at \"Your name?\""), "{reply}");
    assert_eq!(Sandbox::new().json(&["exec", "cat"])["data"]["prompt"], "");
}

#[test]
fn a_stopped_program_is_reported_and_resumed() {
    let su = Sandbox::new();
    let stopped = su.call(&["run", "--wait", "sh", "-c", "kill -STOP $$; read -r n; echo Hi, $n"]);
    assert!(stopped.stderr.contains("is stopped; `signal CONT`"), "{stopped}");
    assert_eq!(su.data(&["wait", "input"])["settled"], "stopped");
    assert_eq!(su.data(&["state"])["stopped"], true);
    su.fails(&["wait", "exit", "--timeout", "0"], 1, "it is stopped");
    su.ok(&["signal", "sigcont"]);
    assert_eq!(su.ok(&["submit", "--wait", "Ada"]), "Hi, Ada");

    for shell in ["bash", "zsh", "fish"].into_iter().filter(|shell| have(shell)) {
        su.ok(&["open", "--shell", shell]);
        let reply = su.json(&["exec", "sh -c 'kill -TSTP $$; echo back $((6 * 7))'"]);
        assert_eq!(json!([reply["ok"], reply["data"]["stopped"]]), json!([false, true]), "{reply}");
        assert_eq!(su.json(&["exec", "false"])["data"]["stopped"], json!(null));
        su.ok(&["signal", "CONT"]);
        su.ok(&["wait", "text", "back 42"]);
    }
    // The shell hears nothing of a child of its job.
    let data = su.json(&["exec", "sh -c 'sh -c \"kill -STOP \\$\\$\"; exit 3'"])["data"].take();
    assert_eq!(json!([data["status"], data["stopped"]]), json!(["running", true]));
    su.ok(&["signal", "CONT"]);
    su.ok(&["expect", "exit-code", "3"]);
}

#[test]
fn signal_takes_any_name() {
    let su = Sandbox::new();
    let traps =
        "for s in USR1 WINCH RTMIN+2; do trap \"echo got $s\" $s; done; while :; do read; done";
    su.ok(&["run", "--wait", "bash", "--posix", "-c", traps]);
    for (name, shown) in [("usr1", "USR1"), ("SIGWINCH", "WINCH"), ("RTMIN+2", "RTMIN+2")] {
        su.ok(&["signal", name]);
        su.ok(&["submit", ""]);
        su.ok(&["wait", "text", &format!("got {shown}")]);
    }
    su.fails(&["signal", "NOPE"], 2, "no signal has that name");
    su.fails(&["signal", "RTMIN+99"], 1, "no such signal");
}

#[test]
fn a_timeout_says_what_the_program_was_doing() {
    for (command, doing) in
        [("sh -c 'sleep 600; :'", "child process sleep"), ("while :; do :; done", "computing")]
    {
        let su = Sandbox::bash();
        su.ok(&["submit", command]);
        eventually("the command is under way", || {
            su.call(&["exec", "--resume", "--timeout", "300"]).stderr.contains(doing)
        });
        su.fails(&["exec", "--resume", "--timeout", "300"], 1, doing);
        su.fails(&["wait", "input", "--timeout", "300"], 1, doing);
        su.fails(&["wait", "command", "--timeout", "300"], 1, doing);
        let data = su.json(&["type", "--wait", "--timeout", "300", "x"])["data"].take();
        assert!(data["settled"].is_null() && data["reason"].is_string(), "{data}");
    }
}

#[test]
fn a_background_job_does_not_hold_a_question_up() {
    let su = Sandbox::new();
    for job in ["sleep 600", "yes >/dev/null"] {
        let script = format!("{job} & printf 'Name? '; read -r name");
        assert_eq!(su.data(&["run", "--wait", "sh", "-c", &script])["settled"], "input");
    }
}

#[test]
fn without_the_kernel_every_answer_is_a_guess() {
    let mut su = Sandbox::new();
    su.env.push(("SHELL_USE_KERNEL_EVIDENCE".into(), "off".into()));
    let data = su.data(&["run", "--wait", "sh", "-c", "printf 'Name? '; read -r name"]);
    assert_eq!(json!([data["settled"], data["output"]]), json!(["quiet", "Name?"]));
}

#[test]
fn counters_show_work_a_new_child_and_a_stop_but_a_prompt_stays_a_guess() {
    let mut su = Sandbox::new();
    su.env.push(("SHELL_USE_KERNEL_EVIDENCE".into(), "counters".into()));
    // Silence alone would end each of the first two waits at "Step".
    let script = r"stty -icanon; printf 'Key? '; read -rn1; echo Step; sleep 1; printf 'Slept? '
        read -rn1; echo Step; end=$((SECONDS + 2)); while ((SECONDS < end)); do :; done
        printf 'Computed? '; read -rn1; kill -STOP $$";
    su.ok(&["run", "--wait", "bash", "-c", script]);
    for question in ["Slept?", "Computed?"] {
        let data = su.data(&["press", "--wait", "x"]);
        assert!(data["text"].as_str().unwrap().ends_with(question), "{data}");
        assert_eq!(data["settled"], "quiet");
    }
    assert_eq!(su.data(&["press", "--wait", "x"])["settled"], "stopped");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_32_bit_program_is_seen_to_sleep_and_to_read() {
    // With no C library, so that no 32-bit one need be installed.
    const SOURCE: &str = r#"
        static void call(int number, int a, const void *b, int c) {
            __asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c) : "memory");
        }
        enum { EXIT = 1, READ = 3, WRITE = 4, NANOSLEEP = 162, POLL = 168 };
        void _start(void) {
            int pause[2] = {0, 400000000}, terminal[2] = {0, 1};
            char line[9];
            call(NANOSLEEP, (int)pause, 0, 0);
            call(WRITE, 1, "first? ", 7);
            call(READ, 0, line, 9);
            call(WRITE, 1, "second? ", 8);
            call(POLL, (int)terminal, (void *)1, -1);
            call(EXIT, 0, 0, 0);
        }"#;
    let su = Sandbox::new();
    su.write("ask.c", SOURCE);
    let build =
        "cc -m32 -nostdlib -static -fno-pie -fno-stack-protector -o ask ask.c && ./ask </dev/null";
    if !su.program("sh").args(["-c", build]).output().unwrap().status.success() {
        skip("a compiler and a kernel for 32-bit programs");
        return;
    }
    for (call, prompt) in
        [(&["run", "--wait", "./ask"], "first?"), (&["submit", "--wait", "a"], "second?")]
    {
        assert_eq!(su.data(call)["settled"], "input");
        assert!(su.ok(&["text"]).ends_with(prompt));
    }
}
