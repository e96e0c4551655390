//! `man`: the whole grammar as one manual page.

use std::io;
use std::io::Write;

use clap::{Arg, Command};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::agent_context::exit_codes;
use crate::verbs::grammar::{self, Parameter};

pub fn page(mut root: Command, guide: &str) -> io::Result<String> {
    // A verb's arguments are deferred until it is built.
    root.build();
    let man = Man::new(root.clone()).title("SHELL-USE");
    let mut page = rendered(&man, Man::render_title)?;
    let mut roff = Roff::new();
    roff.control("SH", ["NAME"]);
    roff.text([roman(format!("{} - {}", root.get_name(), grammar::about(&root)))]);
    roff.control("SH", ["SYNOPSIS"]);
    roff.text([bold(root.get_name()), roman(" [OPTIONS] VERB [ARGUMENT]...")]);
    roff.control("SH", ["DESCRIPTION"]).control("nf", []);
    for line in guide.lines() {
        roff.text([roman(line)]);
    }
    roff.control("fi", []).control("SH", ["OPTIONS"]);
    page += &(roff.to_roff() + &options(man)? + ".SH VERBS\n");
    for verb in grammar::subcommands(&root) {
        describe(verb, &root, &mut page)?;
    }
    let mut roff = Roff::new();
    roff.control("SH", ["EXIT STATUS"]);
    for (code, meaning) in exit_codes() {
        roff.control("TP", []).text([bold(code.to_string())]).text([roman(meaning)]);
    }
    Ok(page + &roff.to_roff())
}

fn describe(verb: &Command, root: &Command, page: &mut String) -> io::Result<()> {
    if verb.has_subcommands() {
        return grammar::subcommands(verb).try_for_each(|verb| describe(verb, root, page));
    }
    let name = verb.get_bin_name().unwrap_or_default();
    let usage = verb.clone().render_usage().to_string();
    let mut roff = Roff::new();
    roff.control("SS", [name.trim_start_matches("shell-use ")]);
    roff.text([roman(grammar::about(verb))]);
    for form in usage.trim_start_matches("Usage:").lines() {
        roff.control("PP", []).text([bold(form.trim())]);
    }
    let is_shared = |arg: &Arg| root.get_arguments().any(|shared| shared.get_id() == arg.get_id());
    let own =
        verb.clone().mut_args(|arg| if is_shared(&arg) { arg.hide(true) } else { inline(arg) });
    *page += &(roff.to_roff() + &options(Man::new(own))?);
    Ok(())
}

/// With its values in its help, where clap_mangen would give each a paragraph.
fn inline(arg: Arg) -> Arg {
    match Parameter::from(&arg) {
        Parameter { values, .. } if values.is_empty() => arg,
        Parameter { help, values, .. } => {
            arg.hide_possible_values(true).help(format!("{help} [values: {}]", values.join(", ")))
        }
    }
}

/// Without the preamble and the headings that clap_mangen writes for a page of one verb.
fn options(man: Man) -> io::Result<String> {
    let section = rendered(&man, Man::render_options_section)?;
    let is_heading = |line: &&str| line.starts_with(".SH");
    let lines = section.split_inclusive('\n').skip_while(|line| !is_heading(line));
    Ok(lines.filter(|line| !is_heading(line)).collect())
}

fn rendered(man: &Man, part: fn(&Man, &mut dyn Write) -> io::Result<()>) -> io::Result<String> {
    let mut bytes = Vec::new();
    part(man, &mut bytes)?;
    String::from_utf8(bytes).map_err(io::Error::other)
}
