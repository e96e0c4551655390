//! Each job at ten times the size, to see that time and memory grow no faster than it does.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use anyhow::{Result, ensure};

use crate::drivers::{Driver, Ours};
use crate::floods::{self, Content};
use crate::table::{Table, percentile, timed};
use crate::{process, scripts, sessions};

/// Milliseconds, and the peak memory in MiB of the process that does the work.
type Cost = (f64, f64);
type Job = fn(&mut Ours, usize) -> Result<Cost>;

const JOBS: &[(&str, usize, Job)] = &[
    ("Megabytes of output", 50, output),
    ("Sessions opened", 100, |ours, count| in_daemon(ours, |it| sessions::open_many(it, count))),
    ("Waiters on one session, during 1,000 commands", 25, waiters),
    ("Readers of `events`, during 1,000 commands", 20, readers),
    ("Commands in a history, and then `history`", 1000, history),
    ("Steps in a script", 5000, steps),
    ("Tests in a run", 100, |ours, count| {
        scripts::write_tests(ours, count)?;
        in_client(ours, &["test"])
    }),
    ("Commands in a recording, exported as HTML", 1000, |ours, count| {
        run_commands(ours, count)?;
        in_client(ours, &["export", "-o", "page.html"])
    }),
    ("Lines under `read --grep`", 100_000, grep),
    ("Megabytes in a command's log, searched afterwards", 20, log),
    ("Projects with a session each", 30, projects),
    ("Rows that leave the alternate screen", 2000, scrolled_rows),
];

pub fn run(table: &mut Table) -> Result<()> {
    for &(name, size, job) in JOBS {
        let cost = |size| {
            let runs = (0..3).map(|_| job(&mut Ours::start()?, size));
            let (times, peaks) = runs.collect::<Result<_>>()?;
            anyhow::Ok((percentile(times, 50) / 1e3, percentile(peaks, 50)))
        };
        let ((time, peak), (time_10, peak_10)) = (cost(size)?, cost(10 * size)?);
        let cells = [
            ("Sizes", format!("{size}, {}", 10 * size)),
            ("Time", format!("{time:.3} s, {time_10:.3} s")),
            ("Time grows", format!("{:.1}x", time_10 / time)),
            ("Peak memory", format!("{peak:.1} MiB, {peak_10:.1} MiB")),
            ("Memory grows", format!("{:.1}x", peak_10 / peak)),
        ];
        table.row(name, &cells);
    }
    Ok(())
}

fn in_daemon(ours: &mut Ours, work: impl FnOnce(&mut Ours) -> Result<()>) -> Result<Cost> {
    Ok((timed(|| work(ours))?, process::peak_mib(ours.pid()?)?))
}

/// It needs GNU time.
pub fn in_client(ours: &Ours, args: &[&str]) -> Result<Cost> {
    let measured = [&["-f", "%M", "-o", "peak", &ours.binary], args].concat();
    let time = timed(|| ours.home().call("time", &measured))?;
    Ok((time, fs::read_to_string(ours.home().path("peak"))?.trim().parse::<f64>()? / 1024.0))
}

fn run_commands(ours: &mut Ours, count: usize) -> Result<()> {
    ours.open("default")?;
    ours.exec_repeatedly("default", "echo $RANDOM", count)
}

fn spawn(ours: &Ours, args: &[&str]) -> Result<Child> {
    Ok(ours.home().command(&ours.binary)?.args(args).stdout(Stdio::piped()).spawn()?)
}

fn output(ours: &mut Ours, megabytes: usize) -> Result<Cost> {
    let file = floods::sample(floods::FLOOD_BYTES, Content::Plain)?;
    let paths = format!(" {}", file.path().display()).repeat(megabytes / 50);
    ours.open("default")?;
    in_daemon(ours, |ours| ours.exec("default", &format!("cat{paths}")))
}

fn waiters(ours: &mut Ours, count: usize) -> Result<Cost> {
    ours.open("default")?;
    in_daemon(ours, |ours| {
        let wait = |_| spawn(ours, &["wait", "text", "the 0 end", "--timeout", "300000"]);
        let waiting = (0..count).map(wait).collect::<Result<Vec<_>>>()?;
        ours.exec_repeatedly("default", "echo $RANDOM", 1000)?;
        ours.exec("default", "echo the $? end")?;
        for mut waiter in waiting {
            ensure!(waiter.wait()?.success(), "a wait has failed");
        }
        Ok(())
    })
}

fn readers(ours: &mut Ours, count: usize) -> Result<Cost> {
    ours.open("default")?;
    let read = |_| {
        let mut reader = spawn(ours, &["events"])?;
        let mut lines = BufReader::new(reader.stdout.take().expect("it is piped")).lines();
        // The first is the present state, and shows that it has connected.
        lines.next();
        Ok(std::thread::spawn(move || {
            let has_seen_all = lines.map_while(Result::ok).any(|line| line.contains("the-end"));
            reader.kill().and_then(|()| reader.wait()).is_ok() && has_seen_all
        }))
    };
    let reading = (0..count).map(read).collect::<Result<Vec<_>>>()?;
    in_daemon(ours, |ours| {
        ours.exec_repeatedly("default", "echo $RANDOM", 1000)?;
        ours.exec("default", ": the-end")?;
        ensure!(reading.into_iter().all(|it| it.join().unwrap_or(false)), "a reader has failed");
        Ok(())
    })
}

fn history(ours: &mut Ours, count: usize) -> Result<Cost> {
    in_daemon(ours, |ours| run_commands(ours, count).and(ours.call(&["history"])).map(drop))
}

fn steps(ours: &mut Ours, count: usize) -> Result<Cost> {
    ours.open("default")?;
    let step = |number| format!("expect text --not --regex '^line {number}$'\n");
    fs::write(ours.home().path("steps.su"), (0..count).map(step).collect::<String>())?;
    in_client(ours, &["batch", "steps.su"])
}

fn grep(ours: &mut Ours, lines: usize) -> Result<Cost> {
    ours.open("default")?;
    ours.call(&["submit", &format!("seq {lines}")])?;
    ours.call(&["wait", "command"])?;
    in_daemon(ours, |ours| {
        let found = ours.call(&["read", "--grep", "^12345$"])?;
        ensure!(found.lines().any(|line| line.ends_with("12345")), "not found in: {found}");
        Ok(())
    })
}

fn log(ours: &mut Ours, megabytes: usize) -> Result<Cost> {
    let file = floods::sample(megabytes * 1_000_000, Content::Plain)?;
    ours.open("default")?;
    ours.exec("default", &format!("{}; echo the $? end", floods::cat_command(&file)))?;
    in_daemon(ours, |ours| ours.call(&["expect", "output", "the 0 end"]).map(drop))
}

fn projects(ours: &mut Ours, count: usize) -> Result<Cost> {
    in_daemon(ours, |ours| {
        for number in 0..count {
            let folder = ours.home().path(&format!("project-{number}"));
            fs::create_dir_all(format!("{folder}/.git"))?;
            ours.call(&["--project", &folder, "run", "cat"])?;
            ours.call(&["--project", &folder, "sessions"])?;
        }
        Ok(())
    })
}

/// Each frame is drawn whole, one row further on, as a pager or a coding agent does it.
fn scrolled_rows(ours: &mut Ours, count: usize) -> Result<Cost> {
    let frame = |top: usize| {
        let rows = (0..30).map(|y| format!("\x1b[{};1Hrow {} of many\x1b[K", y + 1, top + y));
        format!("\x1b[?2026h{}\x1b[?2026l", rows.collect::<String>())
    };
    let frames: String = (0..=count).map(frame).collect();
    fs::write(ours.home().path("frames"), format!("\x1b[?1049h{frames}"))?;
    in_daemon(ours, |ours| {
        ours.run("default", &["sh", "-c", "cat frames; read key"])?;
        ours.call(&["wait", "text", "--timeout", "60000", &format!("row {} of", count + 29)])?;
        let kept = ours.call(&["text", "--full"])?;
        ensure!(kept.contains(&format!("row {} of", count - 1000)), "the rows have not been kept");
        Ok(())
    })
}
