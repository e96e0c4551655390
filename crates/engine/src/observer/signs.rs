//! What a line of text suggests about the program that drew it.

use regex::regex;

/// A glyph that only spinners use, standing by itself.
pub fn has_spinner(line: &str) -> bool {
    regex!(r"(?:^|[\s│┃])[\u{2801}-\u{28ff}◐◓◑◒◴◷◶◵◜◠◝◞◡◟◰◳◲◱✶✸✹✺✷✻✽✢⌛⏳](?:\s|$)").is_match(line)
}

/// "Loading", "Compiling…" or "please wait", but not "Watching for changes…".
pub fn names_work(line: &str) -> bool {
    let starts_with_verb = regex!(
        r"^[^A-Za-z0-9]*(?i-u)(?:(?:down|up|re)?load|work|build|compil|install|sav|fetch|process|connect|search|think)ing\b"
    );
    let trails_off = regex!(
        r"(?i-u:\b[a-z]{2,}ing\b).{0,40}(?:\.\.\.|…)[\s│┃|/\\-]*$|(?i-u:please wait|one moment)"
    );
    let is_idle = regex!(r"(?i-u)\b(?:wait|watch|listen|serv)ing\b|\b(?:done|ok)\b");
    (starts_with_verb.is_match(line) || trails_off.is_match(line)) && !is_idle.is_match(line)
}

/// A word such as "processing…", anywhere in a line.
pub fn hints_at_work(line: &str) -> bool {
    regex!(r"(?i-u:[a-z]ing)(?:\.\.\.|…)").is_match(line)
}

/// Coding agents show this beside an indicator of their own for as long as they work.
pub fn offers_interrupt(line: &str) -> bool {
    regex!(r"(?i-u)\besc(?: again)?(?: to)? interrupt\b").is_match(line)
}

/// A progress bar that does not say that it is full.
pub fn has_bar(line: &str) -> bool {
    regex!(r"[█▓▒░]{8}").is_match(line) && percentage(line).is_none_or(|done| done < 100)
}

/// Written as `40%` or as `2/5`.
pub fn percentage(line: &str) -> Option<u32> {
    let found = regex!(r"(?-u)\b(\d{1,6})(?:(?:\.\d+)? ?%|/(\d{1,6})\b)").captures(line)?;
    let whole = found.get(2).map_or(Ok(100), |whole| whole.as_str().parse()).ok()?;
    (found[1].parse::<u32>().ok()? * 100).checked_div(whole)
}

/// Whether one symbol has taken the place of another, as in a step of any spinner.
pub fn differ_by_symbol(old: &str, new: &str) -> bool {
    let is_symbol = |c: char| !c.is_alphanumeric() && !c.is_whitespace();
    let mut changes = old.chars().zip(new.chars()).filter(|(old, new)| old != new);
    old.chars().count() == new.chars().count()
        && changes.next().is_some_and(|(old, new)| is_symbol(old) && is_symbol(new))
        && changes.next().is_none()
}

/// Whether the text before a visible cursor is a prompt. A gauge can end with `%`, `]` or `>` too.
pub fn is_prompt(before_cursor: &str) -> bool {
    regex!(r"(?:[:?] *|(?:^|[^=-]|[a-z]=)> *|[$#❯»›] +|[^0-9]% +|[\[(](?:[^0-9\[\]()#=]+|\d+(?:\.\.|-)\d+)[\])] +)$")
        .is_match(before_cursor)
        && !regex!(r"#{3}").is_match(before_cursor)
}

pub fn is_question(line: &str) -> bool {
    regex!(r"(?i-u)\?$|[\[(]y(?:es)?/no?[\])]|\bpress (?:any key|enter|return)\b").is_match(line)
        && !regex!(r"(?i-u)\b(?:key|enter|return) to (?:cancel|stop|abort|quit|skip)\b")
            .is_match(line)
}

/// A prompt for a password, with any stars that stand for what has been typed.
pub fn is_secret_prompt(line: &str) -> bool {
    regex!(r"(?i)\b(?:pass(?:word|phrase)|pin)\b[^=(]*[:?›»] *[*•●]*$").is_match(line)
}

/// "Press Ctrl+C again to exit" holds only until a timer has run out.
pub fn asks_to_repeat(line: &str) -> bool {
    regex!(r"(?i-u)\bagain to\b|\bpress [ -~]{1,20} again\b").is_match(line)
}

/// Whether two lines differ in nothing but a time of day, or a duration such as `0:05`.
pub fn differ_by_clock(old: &str, new: &str) -> bool {
    let clock = regex!(r"[0-9]+(?::[0-9]{2})+(?:\.[0-9]+)?");
    old != new && clock.split(old).eq(clock.split(new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_of_work() {
        for line in ["⠋ Resolving", "│ ◐  Installing.", "  12/40 ⠹"] {
            assert!(has_spinner(line), "{line}");
        }
        for line in ["⣿⣿⣷⣄ cpu", "◇  Installed", "- item"] {
            assert!(!has_spinner(line), "{line}");
        }
        assert!(differ_by_symbol("| copying", "/ copying") && !differ_by_symbol("[ ] a", "[*] a"));
        assert_eq!(["at 40.5%", "file 2/5", "1/0"].map(percentage), [Some(40), Some(40), None]);
        for line in ["Loading", " > saving notes.txt", "Step 2: linking objects...", "│ Syncing… │"]
        {
            assert!(names_work(line), "{line}");
        }
        for line in
            ["Waiting for file changes...", "Building... done", "nothing to commit", "Settings"]
        {
            assert!(!names_work(line), "{line}");
        }
    }

    #[test]
    fn prompts_are_told_from_gauges() {
        for line in [
            ">>> ", "(Pdb) ", "Name:", "db=> ", "db=# ", "host% ", "Go on [y/N] ", "$ ",
            "Pick [1..4] ",
        ] {
            assert!(is_prompt(line), "{line}");
        }
        for line in ["50% ", "[###   ] ", "[====>", "Copying (3/10) ", "#### ", "done", ""] {
            assert!(!is_prompt(line), "{line}");
        }
        assert!(
            is_question("Press Enter to go on") && !is_question("Busy (press Enter to cancel)")
        );
        assert!(has_bar("████████░░") && !has_bar("100%|██████████|"));
        assert!(differ_by_clock("up 9:59:59, 2 users", "up 10:00:00, 2 users"));
        assert!(!differ_by_clock("0:01 10%", "0:02 20%"));
    }
}
