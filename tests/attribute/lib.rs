//! `#[test]` for the end-to-end tests, whose runner can report a skip. See `tests/cli/suite.rs`.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

/// Keeps the function, and passes its name to `crate::suite::register!`.
#[proc_macro_attribute]
pub fn test(_: TokenStream, mut function: TokenStream) -> TokenStream {
    let name = function.clone().into_iter().skip_while(|token| token.to_string() != "fn").nth(1);
    let arguments = Group::new(Delimiter::Brace, name.into_iter().collect());
    function.extend("crate::suite::register!".parse::<TokenStream>());
    function.extend([TokenTree::Group(arguments)]);
    function
}
