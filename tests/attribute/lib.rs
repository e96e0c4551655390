//! `#[test]` for the end-to-end tests, whose runner can report a skip. See `tests/cli/suite.rs`.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

/// Keeps the function, and passes its name and whether it has `#[ignore]` to
/// `crate::suite::register!`.
#[proc_macro_attribute]
pub fn test(_: TokenStream, function: TokenStream) -> TokenStream {
    let mut tokens: Vec<_> = function.into_iter().collect();
    if tokens.iter().any(|token| is_attribute(token, "should_panic")) {
        return code(r#"compile_error!("this runner does not support #[should_panic]");"#);
    }
    let ignore = tokens.iter().position(|token| is_attribute(token, "ignore"));
    if let Some(brackets) = ignore {
        // The compiler warns of the attribute on a plain function.
        tokens.drain(brackets - 1..=brackets);
    }
    let name = tokens.iter().skip_while(|token| token.to_string() != "fn").nth(1).cloned();
    let mut arguments = TokenStream::from_iter(name);
    arguments.extend(code(&format!(", {}", ignore.is_some())));
    tokens.extend(code("crate::suite::register!"));
    tokens.push(Group::new(Delimiter::Brace, arguments).into());
    tokens.into_iter().collect()
}

fn is_attribute(token: &TokenTree, name: &str) -> bool {
    let TokenTree::Group(group) = token else { return false };
    let first = group.stream().into_iter().next();
    group.delimiter() == Delimiter::Bracket && first.is_some_and(|it| it.to_string() == name)
}

fn code(source: &str) -> TokenStream {
    source.parse().expect("the source is valid")
}
