//! The same cycles while the daemon, clients and shells are killed and stopped, relays drop and the
//! disk fills up. Callers differ in their limits and projects, share their sessions' names, and retry.
//! Each command must run in its own project, shell and directory, or not at all.
//!
//! Each cycle's faults come from its number.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use fastrand::Rng;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use walkdir::WalkDir;

use crate::harness::{BINARY, Sandbox, eventually};
use crate::mounted::Mounted;

const CLIENTS: usize = 50;
/// Cycles that run at about the same time use one name, each in a project of its own.
const PROJECTS: usize = 4;
/// It passes the terminal on to another shell, as ssh does.
const RELAY: &str = "SHELL=/bin/sh script -qc 'FAR=far PS1=far$ exec bash --norc' /dev/null";
const SECRET: &str = "ghp_planted0123456789secret";
/// The longest that docs/limits.md gives one of these calls is 15 s.
const DEADLINE: Duration = Duration::from_secs(20);
/// What starts a caller, and what its session must then say of `ulimit -n` and `nice`.
const CALLERS: [(&str, &str); 3] = [
    ("ulimit -n 1000; exec", "1000 0"),
    ("ulimit -Sn 500; ulimit -f 100000; exec", "500 0"),
    ("ulimit -Sn 700; exec nice -n 3", "700 3"),
];

pub struct Plan {
    pub cycles: usize,
    /// For those that hit every client.
    pub cycles_per_fault: usize,
    /// Now and then the daemon is stopped for longer than any deadline.
    pub has_long_stops: bool,
}

#[derive(Debug, Default)]
pub struct Report {
    pub counts: BTreeMap<String, usize>,
    pub longest: BTreeMap<String, Duration>,
}

struct FaultRun<'a> {
    mounted: &'a Mounted,
    su: &'a Sandbox,
    report: Mutex<Report>,
    /// For each cycle, the least and most times that its command may have run.
    runs: Mutex<BTreeMap<usize, (usize, usize)>>,
}

/// Panics at a broken invariant. `None` without the right to mount.
pub fn run(plan: &Plan) -> Option<Report> {
    let mounts =
        "mkdir $SHELL_USE_HOME && mount -t tmpfs -o size=96m,mode=700 tmpfs $SHELL_USE_HOME";
    let mut mounted = Mounted::new(mounts)?;
    mounted.su.env.push(("TOKEN".into(), SECRET.into()));
    for project in 0..PROJECTS {
        mounted.su.write(&format!("p{project}/.git"), "");
        mounted.su.write(&format!("p{project}/sub/file"), "");
    }
    let (report, runs) = Default::default();
    let run = FaultRun { mounted: &mounted, su: &mounted.su, report, runs };
    let next = AtomicUsize::new(1);
    let client = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for n in numbers.take_while(|&n| n <= plan.cycles) {
            let mut random = Rng::with_seed(n as u64);
            if n % plan.cycles_per_fault == 0 {
                run.shared_fault(n / plan.cycles_per_fault, plan, &mut random);
            }
            run.cycle(n, &mut random);
        }
    };
    thread::scope(|scope| (0..CLIENTS).for_each(|_| drop(scope.spawn(client))));
    run.check_what_is_left();
    Some(run.report.into_inner().unwrap())
}

fn uses_a_relay(n: usize) -> bool {
    n.is_multiple_of(5)
}

fn pause(random: &mut Rng, most_ms: u64) {
    thread::sleep(Duration::from_micros(random.u64(..most_ms * 1000)));
}

fn process_has(pid: u64, file: &str, text: &str) -> bool {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).contains(text)
}

fn signal(pid: u64, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).ok();
}

fn stop_for(pid: u64, time: Duration) {
    signal(pid, Signal::STOP);
    thread::sleep(time);
    signal(pid, Signal::CONT);
}

fn pids() -> impl Iterator<Item = u64> {
    fs::read_dir("/proc").unwrap().filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok())
}

impl FaultRun<'_> {
    fn count(&self, what: impl Into<String>) {
        *self.report.lock().unwrap().counts.entry(what.into()).or_default() += 1;
    }

    fn shared_fault(&self, number: usize, plan: &Plan, random: &mut Rng) {
        let serves = format!("serve\0{}\0", self.su.home().display());
        let daemon = pids().find(|&pid| process_has(pid, "cmdline", &serves));
        let home = self.mounted.outside(&self.su.home());
        let name = match (number % 5, daemon) {
            (0, _) => {
                let filler = home.join(format!("filler{number}"));
                fs::File::create(&filler)
                    .and_then(|mut it| io::copy(&mut io::repeat(0), &mut it))
                    .unwrap_err();
                pause(random, 300);
                fs::remove_file(filler).unwrap();
                "disk full"
            }
            (_, None) => return,
            (1, Some(pid)) if plan.has_long_stops && number % 50 == 1 => {
                stop_for(pid, DEADLINE + Duration::from_secs(5));
                "daemon stopped for 25 s"
            }
            (1, Some(pid)) => {
                stop_for(pid, Duration::from_millis(random.u64(..500)));
                "daemon stopped for a moment"
            }
            (2, Some(pid)) => {
                signal(pid, Signal::TERM);
                "daemon terminated"
            }
            (_, Some(pid)) => {
                signal(pid, Signal::KILL);
                self.check_no_secret_in(&home.join("run"));
                "daemon killed"
            }
        };
        self.count(format!("fault: {name}"));
    }

    /// The envelope, or null if the client was killed.
    fn call(&self, n: usize, args: &[&str], random: &mut Rng) -> Value {
        let (name, caller) = (format!("s{}", n / PROJECTS), CALLERS[n % CALLERS.len()].0);
        let launcher = self.su.launcher.strip_prefix("exec").unwrap();
        let mut command = self.su.program("sh");
        let script = format!("{caller} {launcher} env -C p{} \"$@\"", n % PROJECTS);
        command.args(["-c", &script, "sh", BINARY]);
        command.args(["--json", "--session", &name]).args(n.is_multiple_of(10).then_some("-v"));
        let (client, mut started) = (command.args(args).spawn().unwrap(), Instant::now());
        if random.u8(..25) == 0 {
            pause(random, 100);
            if random.bool() {
                signal(client.id().into(), Signal::KILL);
                self.count("fault: client killed");
            } else {
                stop_for(client.id().into(), Duration::from_millis(random.u64(..300)));
                started = Instant::now();
                self.count("fault: client stopped");
            }
        }
        let output = client.wait_with_output().unwrap();
        let (time, text) = (
            started.elapsed(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        );
        assert!(time < DEADLINE && !text.contains(SECRET), "{name} {args:?} took {time:?}: {text}");
        let mut report = self.report.lock().unwrap();
        let longest = report.longest.entry(args[0].into()).or_default();
        *longest = time.max(*longest);
        output.status.code().map_or(Value::Null, |_| serde_json::from_str(&text).expect(&text))
    }

    fn cycle(&self, n: usize, random: &mut Rng) {
        let number = format!("N={n}");
        let open = ["open", "--shell", "bash", "--no-rc", "--timeout-ready", "8000"];
        let more = ["--env", &number, "--secret", "TOKEN", "--record-input"];
        let opened = self.call(n, &[&open[..], &more].concat(), random);
        let cd = ["exec", "--timeout", "8000", "cd sub"];
        let is_set_up = opened["ok"] == true
            && self.call(n, &cd, random)["ok"] == true
            && (!uses_a_relay(n) || self.enter_relay(n, random));
        if is_set_up {
            let shell = opened["data"]["shell_pid"].as_u64().unwrap();
            let mut other = random.fork();
            thread::scope(|scope| {
                if other.u8(..15) == 0 {
                    scope.spawn(move || self.shell_fault(shell, n, &mut other));
                } else if uses_a_relay(n) && other.bool() {
                    scope.spawn(move || self.drop_relay(shell, n, &mut other));
                }
                self.run_command(n, &opened, random);
            });
        } else {
            self.count("command: not tried, as an earlier step had failed");
        }
        eventually("the session closes", || self.call(n, &["close"], random)["ok"] == true);
    }

    fn enter_relay(&self, n: usize, random: &mut Rng) -> bool {
        let prompt = ["wait", "text", "--timeout", "8000", "--regex", r"^far\$"];
        let integrate = ["integrate", "--timeout", "4000", "--shell", "bash"];
        [&["submit", RELAY][..], &prompt, &integrate]
            .iter()
            .all(|call| self.call(n, call, random)["ok"] == true)
    }

    fn drop_relay(&self, shell: u64, n: usize, random: &mut Rng) {
        pause(random, 100);
        let children = fs::read_to_string(format!("/proc/{shell}/task/{shell}/children"));
        for relay in children.unwrap_or_default().split_whitespace().flat_map(str::parse) {
            if process_has(relay, "environ", &format!("\0N={n}\0")) {
                signal(relay, Signal::KILL);
                self.count("fault: relay dropped");
            }
        }
    }

    fn shell_fault(&self, shell: u64, n: usize, random: &mut Rng) {
        pause(random, 100);
        if !process_has(shell, "environ", &format!("\0N={n}\0")) {
            return;
        }
        if random.bool() {
            signal(shell, Signal::KILL);
            self.count("fault: shell killed");
        } else {
            stop_for(shell, Duration::from_millis(random.u64(..300)));
            self.count("fault: shell stopped");
        }
    }

    fn run_command(&self, n: usize, opened: &Value, random: &mut Rng) {
        let (log, code) = (self.su.dir().join("log"), n % 100);
        let command = format!(
            "echo {n} \"$N $FAR $PWD\" >>{}; echo $TOKEN {SECRET} $N $(ulimit -n) $(nice); (exit {code})",
            log.display()
        );
        if self.try_command(n, &command, opened, random) {
            return;
        }
        // As an agent does, and twice at once.
        thread::scope(|scope| {
            for mut random in [random.fork(), random.fork()] {
                let command = &command;
                scope.spawn(move || self.try_command(n, command, opened, &mut random));
                self.count("command: retried");
            }
        });
    }

    /// Returns whether it is known to have run.
    fn try_command(&self, n: usize, command: &str, opened: &Value, random: &mut Rng) -> bool {
        let reply = self.call(n, &["exec", "--timeout", "8000", command], random);
        let code = n % 100;
        let (data, failure) = (&reply["data"], reply["code"].as_str().unwrap_or("client killed"));
        let (outcome, runs) = match data["exit_code"].as_u64() {
            // A signal has ended the shell, or a part of the command.
            Some(129 | 137 | 143) => ("ended by a signal", (0, 1)),
            Some(exit_code) => {
                let stars = "*".repeat(SECRET.len());
                let (output, start) =
                    (data["output"].as_str().unwrap(), format!("{stars} {stars} {n} "));
                let was_told =
                    opened["note"].as_str().is_some_and(|it| it.contains("does not have"));
                let has_limits = |rest| was_told || rest == CALLERS[n % CALLERS.len()].1;
                let is_right = output.strip_prefix(&start).is_some_and(has_limits);
                assert!(is_right && exit_code == code as u64, "s{n}: {opened} {reply}");
                ("right", (1, 1))
            }
            None if data["started"] == false || ["session_lost", "not_run"].contains(&failure) => {
                (failure, (0, 0))
            }
            None => (failure, (0, 1)),
        };
        self.count(format!("command: {outcome}"));
        let mut all = self.runs.lock().unwrap();
        let (least, most) = all.entry(n).or_default();
        *least += runs.0;
        *most += runs.1;
        outcome == "right"
    }

    fn check_no_secret_in(&self, folder: &Path) {
        let files =
            WalkDir::new(folder).into_iter().flatten().filter(|it| it.file_type().is_file());
        for file in files {
            let bytes = fs::read(file.path()).unwrap_or_default();
            assert!(!String::from_utf8_lossy(&bytes).contains(&SECRET[4..]), "{file:?}");
        }
    }

    fn check_what_is_left(&self) {
        // A new daemon tidies up after the last that was killed.
        self.su.ok(&["daemon", "start"]);
        self.su.ok(&["daemon", "stop", "--all"]);
        let mut counts = BTreeMap::<usize, usize>::new();
        for line in self.su.read("log").lines() {
            let n: usize = line.split(' ').next().unwrap().parse().unwrap();
            let folder = self.su.dir().join(format!("p{}/sub", n % PROJECTS));
            let shell = if uses_a_relay(n) { "far" } else { "" };
            assert_eq!(line, format!("{n} {n} {shell} {}", folder.display()), "it ran elsewhere");
            *counts.entry(n).or_default() += 1;
        }
        for (n, &(least, most)) in self.runs.lock().unwrap().iter() {
            let count = counts.get(n).unwrap_or(&0);
            assert!((least..=most).contains(count), "s{n} ran {count} times");
        }
        let home = self.mounted.outside(&self.su.home());
        self.check_no_secret_in(&home);
        let files = WalkDir::new(home.join("recordings")).min_depth(2).into_iter().flatten();
        for (index, file) in files.enumerate() {
            let text = fs::read_to_string(file.path()).unwrap();
            let is_whole = text.lines().all(|line| serde_json::from_str::<Value>(line).is_ok());
            assert!(is_whole, "{file:?}: {text}");
            self.count(if text.is_empty() { "recording: empty" } else { "recording: whole" });
            if index % 50 == 0 && text.lines().count() > 1 {
                self.su.write("sample.cast", text);
                self.su.ok(&["export", "sample.cast", "-o", "sample.txt"]);
            }
        }
        let in_home = format!("SHELL_USE_HOME={}\0", self.su.home().display());
        let is_left = |pid| {
            process_has(pid, "environ", &in_home)
                && process_has(pid, "environ", "SHELL_USE_SESSION_ID")
        };
        eventually("no process of a session is left", || !pids().any(is_left));
    }
}
