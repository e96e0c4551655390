//! Output as fast as a program can print it.

use std::process::Stdio;

use anyhow::{Result, ensure};
use fastrand::Rng;
use tempfile::NamedTempFile;

use crate::drivers::{Driver, Ours, Tool};
use crate::process;
use crate::table::{Table, Target, Unit, each, interleave, percentile, timed};

pub const FLOOD_BYTES: usize = 50_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// Lines of 79 letters and blanks.
    Plain,
    /// The same, with each character in a colour of its own.
    Colored,
    /// Lines of 39 wide characters. One in eight is an emoji, and some of those are joined.
    Wide,
    /// Whole frames on the alternate screen, with a colour for each word.
    Redraws,
}

impl Content {
    /// A line or a frame.
    fn piece(self, random: &mut Rng) -> String {
        const EMOJI: [&str; 8] = ["😀", "🚀", "✅", "🎉", "🔥", "❤️", "👍🏽", "👩‍💻"];
        let letter = |random: &mut Rng| if random.u8(..6) == 0 { ' ' } else { random.lowercase() };
        let colored = |random: &mut Rng, length: usize| {
            let word: String = (0..length).map(|_| letter(random)).collect();
            format!("\x1b[38;5;{}m{word}", random.u8(..))
        };
        match self {
            Self::Plain => (0..79).map(|_| letter(random)).chain(['\n']).collect(),
            Self::Colored => (0..79).map(|_| colored(random, 1)).collect::<String>() + "\x1b[0m\n",
            Self::Wide => {
                let cell = |_| match random.usize(..8 * EMOJI.len()) {
                    index @ ..8 => EMOJI[index].into(),
                    _ => random.char('一'..'龥').to_string(),
                };
                (0..39).map(cell).collect::<String>() + "\n"
            }
            Self::Redraws => {
                let row = |y| {
                    let words: String = (0..9).map(|_| colored(random, 8)).collect();
                    format!("\x1b[{y};1H{words}\x1b[0m\x1b[K")
                };
                (1..=30).map(row).collect()
            }
        }
    }
}

/// The same file each time.
pub fn sample(bytes: usize, content: Content) -> Result<NamedTempFile> {
    let file = NamedTempFile::new()?;
    let (mut random, mut text) = (Rng::with_seed(1), String::new());
    while text.len() < bytes {
        text += &content.piece(&mut random);
    }
    if content == Content::Redraws {
        text = format!("\x1b[?1049h{text}\x1b[?1049l");
    }
    std::fs::write(&file, text)?;
    Ok(file)
}

pub fn cat_command(file: &NamedTempFile) -> String {
    format!("cat {}", file.path().display())
}

pub fn cat(table: &mut Table) -> Result<()> {
    let mut drivers = table.drivers()?;
    drivers.iter_mut().try_for_each(|driver| driver.open("a"))?;
    for (content, measure, target) in [
        (Content::Plain, "50 MB of plain text", Target::Times(1.15, Tool::Floor)),
        (Content::Colored, "50 MB of dense colour", Target::Times(1.3, Tool::Floor)),
        (Content::Wide, "50 MB of CJK and emoji", Target::Times(1.5, Tool::Floor)),
        (Content::Redraws, "50 MB of full-screen redraws", Target::Times(1.3, Tool::Floor)),
    ] {
        let file = sample(FLOOD_BYTES, content)?;
        let command = cat_command(&file);
        let figures = interleave(&mut drivers, 7, 50, |driver, _| {
            Ok(timed(|| driver.exec("a", &command))? / 1e3)
        })?;
        table.compare(measure, Unit::Seconds, &figures, target);
    }
    drivers.retain(|driver| driver.tool() != Tool::Floor);
    let after = each(&mut drivers, |driver| process::resident_mib(driver.pid()?))?;
    table.compare("Daemon memory after those", Unit::Mebibytes, &after, Target::AtMost(40.0));
    let peak = each(&mut drivers, |driver| process::peak_mib(driver.pid()?))?;
    table.compare("Its peak during those", Unit::Mebibytes, &peak, Target::None);
    Ok(())
}

/// The wait is for something that shows only when the flood is over.
pub fn with_pending_wait(table: &mut Table) -> Result<()> {
    let file = sample(FLOOD_BYTES, Content::Plain)?;
    for (flag, pattern) in [("", "the 0 end"), (" --regex", r"^the \d+ end$")] {
        let figures = table.each_build(|mut ours| {
            ours.open("default")?;
            let flood = |ours: &mut Ours| timed(|| ours.exec("default", &cat_command(&file)));
            let ratio = |_| {
                let alone = flood(&mut ours)?;
                let mut wait = ours.home().command(&ours.binary)?;
                wait.args(["wait", "text", "--full", "--timeout", "60000", pattern]);
                let mut wait = wait.args(flag.split_whitespace()).stdout(Stdio::null()).spawn()?;
                let watched = flood(&mut ours)?;
                ours.exec("default", "echo the $? end")?;
                ensure!(wait.wait()?.success(), "the wait has failed");
                Ok(watched / alone)
            };
            Ok(percentile((0..9).map(ratio).collect::<Result<_>>()?, 50))
        })?;
        let measure = format!("A flood with `wait text --full{flag}` pending, to one without");
        table.compare(&measure, Unit::Ratio, &figures, Target::AtMost(1.25));
    }
    Ok(())
}

/// The secret starts with letters that the flood is full of, and never shows in it.
pub fn masking(table: &mut Table) -> Result<()> {
    let mut ours = Ours::start()?;
    ours.open("plain")?;
    let secret = ["--env", "TOKEN=ghp_4eC39HqLyjWDarjtT1zdp7dc", "--secret", "TOKEN"];
    ours.call(
        &[&["--session", "masked", "open", "--shell", "bash", "--no-rc"], &secret[..]].concat(),
    )?;
    for (content, name) in [(Content::Plain, "plain text"), (Content::Colored, "dense colour")] {
        let file = sample(FLOOD_BYTES, content)?;
        let mut time = |session| timed(|| ours.exec(session, &cat_command(&file)));
        let costs = (0..15).map(|_| Ok(100.0 * (time("masked")? / time("plain")? - 1.0)));
        let cost = percentile(costs.collect::<Result<_>>()?, 50);
        let measure = format!("Time that a secret adds to 50 MB of {name}, in percent");
        table.ours(&measure, Unit::Count, cost, Target::AtMost(10.0));
    }
    Ok(())
}

/// Only one tool's `yes` runs at a time, so each takes its samples in bursts.
pub fn neighbour(table: &mut Table) -> Result<()> {
    let mut drivers = table.terminals()?;
    drivers.iter_mut().try_for_each(|driver| driver.open("a"))?;
    let figures = interleave(&mut drivers, 5, 50, |driver, _| {
        driver.run("noisy", &["yes"])?;
        driver.wait_text("noisy", "y")?;
        let samples = (0..100).map(|_| timed(|| driver.text("a"))).collect::<Result<_>>()?;
        driver.close("noisy")?;
        Ok(crate::table::percentile(samples, 95))
    })?;
    let measure = "`text` while another session runs `yes`, 95th percentile";
    table.compare(measure, Unit::Milliseconds, &figures, Target::Times(0.5, Tool::Tmux));
    Ok(())
}
