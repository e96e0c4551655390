//! Masks secrets so that two different ones leave different masks.

use std::borrow::Cow;
use std::ops::Range;

use shell_use_protocol::Secret;

use super::search;

/// More would let a reader confirm a guess at a weak password.
const DIGITS: u32 = 3;

/// The last stars of each secret become digits, which as subscripts pass for no program's text.
pub fn hide<'a>(text: &'a str, secrets: &[Range<usize>]) -> Cow<'a, str> {
    if secrets.is_empty() {
        return text.into();
    }
    let (mut hidden, mut copied) = (String::with_capacity(text.len()), 0);
    for secret in merged(secrets) {
        let value = text[secret.clone()].replace(Secret::is_filler, "");
        let checksum = const_fnv1a_hash::fnv1a_hash_str_32(&value);
        let mut stars =
            search::hide(text, std::slice::from_ref(&secret), secret.clone()).into_owned();
        for place in 0..DIGITS {
            let digit = char::from_u32(u32::from('₀') + checksum / 10_u32.pow(place) % 10);
            if let Some((at, digit)) = stars.rfind('*').zip(digit) {
                stars.replace_range(at..=at, digit.encode_utf8(&mut [0; 4]));
            }
        }
        hidden.extend([&text[copied..secret.start], &stars]);
        copied = secret.end;
    }
    (hidden + &text[copied..]).into()
}

/// One secret may have been found in several ways.
fn merged(secrets: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut merged = Vec::<Range<usize>>::new();
    for secret in secrets {
        match merged.last_mut().filter(|last| secret.start < last.end) {
            Some(last) => last.end = last.end.max(secret.end),
            None => merged.push(secret.clone()),
        }
    }
    merged
}
