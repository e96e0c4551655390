//! Recognises an uncaught error in any language, by what such reports have in common: they are the
//! last thing that a failing program prints, and they tell where in its code it was.

use regex::regex;

use super::traceback::Traceback;

/// A deep recursion has this many frames.
const MAX_LINES: usize = 1100;
/// Lines that tell nothing, such as quoted source or a suggestion, within a report or after it.
const MAX_GAP: usize = 5;

/// What one line has of a report.
#[derive(Clone, Copy, Default)]
struct Signs {
    /// Says in words that an error was not caught, or heads a stack.
    declaration: bool,
    /// Names an exception's type, or a mistake that only a programmer can make.
    exception: bool,
    /// Has a place in a source file.
    location: bool,
    /// Is worded as one call of a stack.
    frame: bool,
}

impl Signs {
    fn of(line: &str) -> Self {
        let declarations = regex!(
            r"(?x)
            (?i: \b(uncaught|unhandled)\b .* (error|exception|condition|throw|signal)
               | ^\W*(stack|call)?\ ?(trace|traceback|backtrace|stack|call\ history)(\ for\b.*|\ \(.*\))?:\s*$
               | \bruntime\ error: | ^\S*\ ?(fatal\ error:\ )?exception(:|\ in\ thread|\ error:)
               | ^fatal\ error:\ exception | ^execution\ halted | ^\s+while\ executing$ )
            | \S\ at\ \S+\ line\ \d+(,\ <\w*>\ \w+\ \d+)?\.$"
        );
        let exceptions = regex!(
            r"(?x) \b[A-Z][A-Za-z]*[a-z](Error|Exception|Defect)\b | :\d+:in\ .*\([A-Z][\w:]+\)$
            | (?i: \b(divi\w+\ by\ (zero|0)|unbound\ variable|parameter\ not\ set|bad\ substitution
                     |nil\ value|null\ pointer|stack\ overflow|assertion\ fail) )"
        );
        let frames = regex!(r"^\s*(at|from|(\S+ )?(?i:called|raised) (at|from|by)|#\d+) ");
        let location = find_location(line).is_some();
        Self {
            declaration: declarations.is_match(line),
            exception: exceptions.is_match(line),
            location,
            frame: frames.is_match(line) && (location || regex!(r"\)$| 0x\w+ ").is_match(line)),
        }
    }

    fn any(self) -> bool {
        self.declaration || self.exception || self.location || self.frame
    }
}

/// For the output of a program that has failed.
pub fn find(output: &str) -> Option<Traceback<'_>> {
    let lines = output.trim_end().lines().rev().filter(|line| !line.trim().is_empty());
    let (mut report, mut gap) = (Vec::new(), 0);
    for line in lines.take(MAX_LINES) {
        let signs = Signs::of(line);
        gap = if signs.any() { 0 } else { gap + 1 };
        if gap > MAX_GAP {
            break;
        }
        report.push((line, signs));
    }
    report.reverse();
    let count = |sign: fn(&Signs) -> bool| report.iter().filter(|(_, signs)| sign(signs)).count();
    let is_crash = count(|it| it.declaration) > 0
        || count(|it| it.frame) > 1
        || count(|it| it.exception) > 0 && count(|it| it.location) > 0;
    let first = report.iter().position(|(_, it)| it.declaration || it.exception || it.frame)?;
    if !is_crash || report[first..].iter().any(|(line, _)| is_handled(line)) {
        return None;
    }
    // The message is above a stack that has no line of its own for it.
    let is_message = |(line, signs): &(&str, Signs)| {
        !signs.frame && !regex!(r"^\s|:\s*$|(?i)^execution halted").is_match(line)
    };
    let above = || report[..first].iter().rposition(is_message);
    let headline = if is_message(&report[first]) { first } else { above().unwrap_or(first) };
    let lines = || report[headline..].iter().map(|(line, _)| *line);
    let own = lines().filter(|line| !is_in_library(line)).find_map(find_location);
    let message = report[headline].0;
    Some(Traceback {
        text: &output[message.as_ptr().addr() - output.as_ptr().addr()..],
        name: "uncaught error",
        location: own.or_else(|| lines().find_map(find_location)),
        message,
    })
}

/// Compilers, linters and test runners print places and stacks too, but of the code that they check.
/// A Rust program can add a stack to any error, and Ctrl+C and Ctrl+D end many programs with one.
fn is_handled(line: &str) -> bool {
    regex!(
        r"(?x) :\d+:\d+:\ [A-Z]+\d | :\d+:\ (fatal\ )?(error|warning|note)\b | ^(---\ )?FAIL
        | (?i: \b\d+\ (previous\ )?(failed|failing|failures?|passed|errors?|problems?|offenses?)\b
             | \b(failures|failed|errors):\ \d | \bfailed\ \d+\ test | ^build\ failed )
        | ^Stack\ backtrace: | RUST_BACKTRACE | Interrupt\b | \bEOFError\b"
    )
    .is_match(line)
}

fn is_in_library(line: &str) -> bool {
    regex!(r"/usr/(local/)?(lib|share)/|/(gems|vendor|lib/nim)/|<internal:|libc[_.-]|\bat (java|jdk|sun)\.")
        .is_match(line)
}

/// As `file:line`, with no folders.
fn find_location(line: &str) -> Option<String> {
    let forms = [
        regex!(
            r#"(?<file>[\w-]+(\.[\w-]+)*\.[A-Za-z]\w{0,5})"?(:|\(|,? line |:line )(?<line>\d+)"#
        ),
        regex!(r"(?<file>[\w.-]+):(?<line>\d+):(in | )"),
        regex!(r#"(?<file>[\w.-]+)("|:)?( on)? line:? ?(?<line>\d+)"#),
        regex!(r"^(?<file>\S+): (?<line>\d+): "),
    ];
    let found = forms.iter().find_map(|form| form.captures(line))?;
    Some(super::traceback::location(&found))
}
