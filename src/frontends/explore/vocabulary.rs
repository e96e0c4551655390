//! Tells the app's own words from the echo of what was typed, which offers no controls however much
//! it looks like a hint.

use regex::regex;
use rustc_hash::FxHashSet;

use super::action::Action;

/// An edit leaves a start, an insertion and an end.
const MAX_PIECES: usize = 3;
const MAX_WORDS: usize = 100_000;

#[derive(Default)]
pub struct Vocabulary {
    own: FxHashSet<String>,
    /// The words of this launch that came from typing, in order.
    echoed: String,
    /// Those on the last screen.
    visible_echo: String,
}

fn words(text: &str) -> impl Iterator<Item = String> {
    regex!(r"\p{L}+").find_iter(text).map(|word| word.as_str().to_lowercase())
}

impl Vocabulary {
    /// Takes each screen in turn. The first of a launch has no action before it.
    pub fn see(&mut self, screen: &str, action: Option<&Action>) {
        let typed = match action {
            Some(Action::Press(key)) => {
                key.rsplit('+').next().filter(|it| it.len() == 1).unwrap_or_default()
            }
            Some(action) => action.text().unwrap_or_default(),
            None => {
                (self.echoed, self.visible_echo) = Default::default();
                ""
            }
        };
        let typed = typed.to_lowercase();
        let material = std::mem::take(&mut self.visible_echo) + &typed;
        self.echoed += &typed;
        for word in words(screen) {
            if self.own.contains(&word) {
                continue;
            }
            let is_known = self.echoed.contains(&word);
            if is_known || is_made_of(&word, &material) {
                self.visible_echo += &word;
                self.echoed += if is_known { "" } else { &word };
            } else if self.own.len() < MAX_WORDS {
                self.own.insert(word);
            }
        }
    }

    /// Whether a word of this text is the app's. A single letter tells nothing.
    pub fn has_own_word(&self, text: &str) -> bool {
        words(text).any(|word| word.chars().count() > 1 && self.own.contains(&word))
    }
}

/// Whether a few pieces of `material` spell the word.
fn is_made_of(word: &str, material: &str) -> bool {
    let mut rest = word;
    // A long word has room for more edits, and is unlikely to be spelt by chance.
    for _ in 0..MAX_PIECES + word.chars().count() / 6 {
        let ends = rest.char_indices().map(|(start, char)| start + char.len_utf8());
        rest = &rest[ends.take_while(|&end| material.contains(&rest[..end])).last().unwrap_or(0)..];
    }
    rest.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_typed_and_edited_is_not_the_apps() {
        let mut vocabulary = Vocabulary::default();
        vocabulary.see("Name:", None);
        vocabulary.see("Name: hello", Some(&Action::Type("hello".into())));
        vocabulary.see("Name: helxlo", Some(&Action::press("x")));
        vocabulary.see("Saved hel\nxlo", Some(&Action::press("Enter")));
        let own = ["name", "hello", "helxlo", "xlo", "saved"].map(|it| vocabulary.has_own_word(it));
        assert_eq!(own, [true, false, false, false, true]);
    }
}
