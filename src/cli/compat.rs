//! Reads the command line together with PRPLL's single-dash options and `config.txt`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser};
use lltest::error::{Error, Result};
use lltest::gimps::flags::{Flags, is_flag};
use lltest::gimps::text::Text;
use lltest::queue::workfile;
use lltest::run::Report;

use super::args::{Args, Command};

/// PRPLL changes to its run directory first, so these are relative to that.
const PATHS: [&str; 3] = ["pool", "results", "proof-dir"];

/// `None` if all that was asked for is something that lltest has no need of.
pub fn parse(mut words: Vec<OsString>, report: &dyn Report) -> Result<Option<Args>> {
    let flags = extract(&mut words)?;
    let option = |flags: &Flags, name: &str| {
        flags.options.iter().rev().find(|(n, _)| n == name).and_then(|(_, value)| value.clone())
    };
    let dir = option(&flags, "dir").map(PathBuf::from).or_else(|| given(&words, "dir"));
    let dir = dir.unwrap_or_default();
    match &flags.command {
        Some(("verify", file)) => words.extend(["verify".into(), dir.join(file).into()]),
        Some((test, exponent)) => words.extend([test.into(), exponent.into()]),
        None => (),
    }
    let bare = words.len() == 1 && !workfile::list(Path::new(".")).is_empty();
    if bare || (flags != Flags::default() && names_no_command(&words)) {
        if flags.tuning {
            report.notice("lltest tunes itself on first use; `lltest tune` searches longer");
            return Ok(None);
        }
        words.push("work".into());
    }
    let typed = words.clone();
    add(&mut words, &flags, &dir, &typed);
    let mut args = Args::parse_from(&words);
    tell_ignored(&flags, "on the command line", report);

    use Command::*;
    if matches!(args.command, None | Some(Work(_) | Status(_) | Verify(_) | Export(_))) {
        // The command line wins over the run directory's file, and that over the pool's.
        let mut pool = given(&words, "pool").or(option(&flags, "pool").map(|pool| dir.join(pool)));
        let mut next = Some(dir.clone());
        while let Some(folder) = next {
            let path = folder.join("config.txt");
            let in_file = |reason: &str| Error::Input(format!("{} {reason}", path.display()));
            let mut config = Flags::from_config(&Text::read(&path)?).map_err(|e| in_file(&e))?;
            if config.command.take().is_some() || option(&config, "dir").is_some() {
                config.options.retain(|(name, _)| name != "dir");
                config.ignore("-dir, -prp, -ll and -verify");
            }
            tell_ignored(&config, &format!("in {}", path.display()), report);
            let earlier = words.clone();
            add(&mut words, &config, &dir, &earlier);
            args = Args::try_parse_from(&words).map_err(|error| {
                let error = error.to_string();
                in_file(&format!("has an {}", error.lines().next().unwrap_or_default()))
            })?;
            let named = option(&config, "pool").map(|pool| dir.join(pool));
            next = pool.take().or(named).filter(|pool| folder == dir && *pool != dir);
        }
    }
    Ok(Some(args))
}

/// Takes the single-dash options out of `words`.
fn extract(words: &mut Vec<OsString>) -> Result<Flags> {
    let (mut flags, mut ours) = (Flags::default(), Vec::new());
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    if !words[..end].iter().skip(1).any(|word| word.to_str().is_some_and(is_flag)) {
        return Ok(flags);
    }
    let texts: Option<Vec<&str>> = words.iter().map(|word| word.to_str()).collect();
    let not_text = || Error::Input("single-dash options need a command line in UTF-8".into());
    let mut texts = texts.ok_or_else(not_text)?.into_iter().peekable();
    while let Some(word) = texts.next() {
        match is_flag(word) && !ours.is_empty() {
            true => flags.take(word, &mut texts).map_err(Error::Input)?,
            false => ours.push(word.into()),
        }
    }
    *words = ours;
    Ok(flags)
}

fn names_no_command(words: &[OsString]) -> bool {
    let parser = Args::command().ignore_errors(true).arg_required_else_help(false);
    let matches = parser.try_get_matches_from(words);
    matches.is_ok_and(|matches| matches.subcommand().is_none() && !matches.contains_id("exponent"))
}

/// The last value of `--name` in `words`; empty for a switch.
fn given(words: &[OsString], name: &str) -> Option<PathBuf> {
    let flag = format!("--{name}");
    words.iter().enumerate().rev().find_map(|(at, word)| {
        match word.to_str()?.strip_prefix(&flag)? {
            "" => Some(words.get(at + 1).cloned().unwrap_or_default().into()),
            rest => rest.strip_prefix('=').map(PathBuf::from),
        }
    })
}

/// Adds to `words` the options of `flags` that `settled` does not have and the command can use.
fn add(words: &mut Vec<OsString>, flags: &Flags, dir: &Path, settled: &[OsString]) {
    let parser = Args::command().ignore_errors(true);
    let has = |command: &clap::Command, name: &str| {
        command.get_arguments().any(|argument| argument.get_long() == Some(name))
    };
    let matches = parser.clone().try_get_matches_from(settled).ok();
    let command = matches.and_then(|matches| parser.find_subcommand(matches.subcommand_name()?));
    for (name, value) in &flags.options {
        let for_others = parser.get_subcommands().any(|other| has(other, name))
            && !command.is_some_and(|command| has(command, name));
        if given(settled, name).is_none() && !for_others {
            let mut word = OsString::from(format!("--{name}"));
            if let Some(value) = value {
                word.push("=");
                word.push(if PATHS.contains(&&**name) { dir.join(value) } else { value.into() });
            }
            let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
            words.insert(end, word);
        }
    }
}

fn tell_ignored(flags: &Flags, place: &str, report: &dyn Report) {
    if !flags.ignored.is_empty() {
        report
            .notice(&format!("ignored {place}, as lltest needs none: {}", flags.ignored.join(" ")));
    }
}
