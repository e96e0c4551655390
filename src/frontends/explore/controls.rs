//! The keys and buttons that a screen advertises.

use std::collections::HashSet;

use regex::{Captures, regex};
use shell_use_protocol::HealthReport;
use shell_use_term::{KeyCode, KeyToken, Point, Widths};

use super::action::Action;
use super::vocabulary::Vocabulary;

/// A screen of help has fewer; a screen with more is data that looks like keys.
const MAX_CONTROLS: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Control {
    /// The key, or `click`, and the first word of its label: `q quit`.
    pub name: String,
    pub action: Action,
}

impl Control {
    fn key(key: &str, label: &str) -> Self {
        Self {
            name: format!("{key} {}", label.to_lowercase()).trim_end().into(),
            action: Action::press(key),
        }
    }

    pub fn is_used_by(&self, action: &Action) -> bool {
        match (&self.action, action) {
            // In line mode a key needs its Enter.
            (Action::Press(key), Action::Submit(line)) => {
                key == line || (key == "Enter" && line.is_empty())
            }
            (own, action) => own == action,
        }
    }
}

pub fn of(health: &HealthReport, vocabulary: &Vocabulary) -> Vec<Control> {
    let mut controls = Vec::new();
    for (y, line) in (0..).zip(health.text.lines()) {
        let mut hints = Vec::new();
        keys_in(line, &mut hints);
        if health.takes_mouse {
            buttons_in(line, y, &mut hints);
        }
        // A hint with no label, such as [y/n], needs the app's words beside it.
        controls.extend(hints.into_iter().filter(|hint| {
            vocabulary.has_own_word(hint.name.split_once(' ').map_or(line, |(_, label)| label))
        }));
    }
    without_repeats(controls)
}

/// Several patterns may match one hint. The first label of a key counts.
fn without_repeats(mut controls: Vec<Control>) -> Vec<Control> {
    let mut actions = HashSet::new();
    controls
        .retain(|control| actions.len() < MAX_CONTROLS && actions.insert(control.action.clone()));
    controls
}

fn group<'a>(found: &Captures<'a>, name: &str) -> &'a str {
    found.name(name).map_or("", |part| part.as_str())
}

fn keys_in(line: &str, controls: &mut Vec<Control>) {
    let anywhere = [
        // [q]uit, (q)uit
        regex!(r"[\[(](?<keys>[a-zA-Z])[\])](?<label>[a-z]+)"),
        // [q] quit, <Enter> open, [y/n]
        regex!(r"[\[(<](?<keys>[^\s\[\]()<>]{1,20})[\])>][ :=-]*(?<label>\p{L}*)"),
        // ^X Exit, Ctrl+S save, M-U Undo, F1Help
        regex!(
            r"(?<keys>\^[A-Za-z]\b|\b(?i:ctrl|control|alt|meta|shift)[-+]\w+|\b[CM]-[a-zA-Z]\b|\bF(1[0-2]|[1-9]))[ :=-]*(?<label>\p{L}*)"
        ),
        // Press h for help, q to quit
        regex!(r#"(?:^|[\s(])["'`]?(?<keys>[^\s"'`]{1,12})["'`]? (?:to|for) (?<label>\p{L}+)"#),
        regex!(r#"\b(?i:press|hit) ["'`]?(?<keys>[^\s"'`,.]{1,12})"#),
        // q: quit, Tab - next, 1. Open, a) Add
        regex!(r"(?:^|[\s│|,•·])(?<keys>[^\s│|:=,]{1,12}) ?(?::|=| -|\)) ?(?<label>\p{L}+)"),
        regex!(r"^\W*(?<keys>[0-9a-z])\. +(?<label>\p{L}+)"),
    ];
    for found in anywhere.iter().flat_map(|pattern| pattern.captures_iter(line)) {
        add(group(&found, "keys"), group(&found, "label"), controls);
    }
    // A bar of them, `q quit  / search`, or a row of a table of them.
    let cells: Vec<_> =
        regex!(r"\s{2,}|\s*[│|•·,]\s+").split(line.trim_matches([' ', '│', '|'])).collect();
    let pairs: Vec<_> = cells
        .iter()
        .filter_map(|cell| {
            regex!(r"^(?<keys>\S{1,12}) (?<label>\p{L}{2,})( \S+){0,2}$").captures(cell)
        })
        .collect();
    let pairs: Vec<_> =
        pairs.iter().filter(|found| !keys(group(found, "keys")).is_empty()).collect();
    if 2 * pairs.len() > cells.len() || pairs.len() > 1 {
        pairs.iter().for_each(|found| add(group(found, "keys"), group(found, "label"), controls));
    } else if let [key, meaning, ..] = cells[..]
        && !key.starts_with(|c: char| c.is_ascii_digit())
        && let Some(label) = regex!(r"^\p{L}{2,}").find(meaning)
    {
        add(key, label.as_str(), controls);
    }
}

fn add(text: &str, label: &str, controls: &mut Vec<Control>) {
    controls.extend(keys(text).iter().map(|key| Control::key(key, label)));
}

/// `j/k` and `↑↓` are two. Nothing unless each part names a key.
fn keys(text: &str) -> Vec<String> {
    let parts: Vec<_> = match text {
        "/" => vec![text],
        _ if text.chars().all(|c| "↑↓←→".contains(c)) => {
            text.split_inclusive(|_| true).collect()
        }
        _ => text.split('/').collect(),
    };
    parts.into_iter().map(key).collect::<Option<_>>().unwrap_or_default()
}

/// In the spelling of the strategies' own keys, so that one key has one name.
fn key(text: &str) -> Option<String> {
    let name = match text {
        "↑" => "Up",
        "↓" => "Down",
        "←" => "Left",
        "→" => "Right",
        "⏎" | "↵" => "Enter",
        // These lead or separate the items of a list.
        "-" | "*" | ">" | "|" | "#" | "$" | "=" => return None,
        other => other,
    };
    let KeyToken::Key(mut key) = name.parse().ok().filter(|_| name.is_ascii())? else {
        return None;
    };
    // M-U is how everyone writes Alt+u.
    if let (KeyCode::Char(letter), true) = (&mut key.code, key.modifiers.alt) {
        letter.make_ascii_lowercase();
    }
    // The terminal would turn these into signals that stop or kill any app.
    Some(key.to_string()).filter(|name| !["Ctrl+Z", "Ctrl+\\"].contains(&name.as_str()))
}

fn buttons_in(line: &str, y: u16, controls: &mut Vec<Control>) {
    for found in regex!(r"[\[<] *(?<label>\p{L}{2,}[\p{L} ]{0,16}?) *[\]>]").captures_iter(line) {
        let label = found.name("label").expect("it is not optional");
        let at = Point { x: Widths::Grapheme.text_width(&line[..label.start()]) as u16, y };
        let name = format!("click {}", label.as_str().to_lowercase());
        controls.push(Control { name, action: Action::Click { at, button: 0 } });
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn keys_are_found_as_apps_show_them_and_not_in_prose() {
        for (line, expected) in [
            ("[o]pen  (s)ave", "o pen, s ave"),
            ("<Enter> open  [Esc] back  Sure? [y/N]", "Enter open, Escape back, N, y"),
            ("^G Help    ^O Write Out  M-U Undo", "Alt+u undo, Ctrl+G help, Ctrl+O write"),
            ("F1Help  F2Setup F10Quit", "F1 help, F10 quit, F2 setup"),
            ("(press h for help or q to quit)", "h help, q quit"),
            ("j/k: move  ?: help  Tab - next", "? help, Tab next, j move, k move"),
            ("↑↓ move • / filter • q quit", "/ filter, Down move, Up move, q quit"),
            ("  2. Settings", "2 settings"),
            ("  d      Delete the file", "d delete"),
            ("It is a long way to Tipperary (far), total: 3", ""),
            ("  - an item", ""),
        ] {
            let mut controls = Vec::new();
            keys_in(line, &mut controls);
            let names: BTreeSet<_> =
                without_repeats(controls).into_iter().map(|control| control.name).collect();
            assert_eq!(Vec::from_iter(names).join(", "), expected, "{line}");
        }
    }
}
