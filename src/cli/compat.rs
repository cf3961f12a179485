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
    let dir = given(&words, "dir").or(flags.value("dir").map(PathBuf::from)).unwrap_or_default();
    match &flags.command {
        Some(("verify", file)) => words.extend(["verify".into(), dir.join(file).into()]),
        Some((flag, argument)) => words.extend([flag.into(), argument.into()]),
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
    add(&mut words, &flags, &dir);
    let args = Args::parse_from(&words);
    tell_ignored(&flags, "on the command line", report);

    use Command::{Export, Status, Verify, Work};
    if !matches!(args.command, None | Some(Work(_) | Status(_) | Verify(_) | Export(_))) {
        return Ok(Some(args));
    }
    // The command line wins over the run directory's file, and that over the pool's.
    let typed = given(&words, "pool").or(flags.value("pool").map(|pool| dir.join(pool)));
    let (args, config) = add_config(&mut words, &dir, &dir, report)?;
    match typed.or(config.value("pool").map(|pool| dir.join(pool))).filter(|pool| *pool != dir) {
        Some(pool) => Ok(Some(add_config(&mut words, &pool, &dir, report)?.0)),
        None => Ok(Some(args)),
    }
}

/// Adds the options of `folder`'s config.txt to `words`, and parses the whole.
fn add_config(
    words: &mut Vec<OsString>,
    folder: &Path,
    dir: &Path,
    report: &dyn Report,
) -> Result<(Args, Flags)> {
    let path = folder.join("config.txt");
    let in_file = |reason: &str| Error::Input(format!("{} {reason}", path.display()));
    let text = if folder.join(".").is_dir() { Text::read(&path)? } else { Text::new(Vec::new()) };
    let mut config = Flags::from_config(&text).map_err(|reason| in_file(&reason))?;
    if config.command.is_some() || config.value("dir").is_some() {
        config.options.retain(|(name, _)| name != "dir");
        report.notice(&in_file("cannot choose the directory or the command").to_string());
    }
    tell_ignored(&config, &format!("in {}", path.display()), report);
    add(words, &config, dir);
    let args = Args::try_parse_from(&*words).map_err(|error| {
        in_file(&format!("has an {}", error.to_string().lines().next().unwrap_or_default()))
    })?;
    Ok((args, config))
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

/// Adds to `words` the options of `flags` that it does not have yet and the command can use.
fn add(words: &mut Vec<OsString>, flags: &Flags, dir: &Path) {
    let (settled, parser) = (&words.clone(), Args::command().ignore_errors(true));
    let has = |command: &clap::Command, name: &str| {
        command.get_arguments().any(|argument| argument.get_long() == Some(name))
    };
    let matches = parser.clone().try_get_matches_from(settled).ok();
    let command = matches.and_then(|matches| parser.find_subcommand(matches.subcommand_name()?));
    for (name, value) in &flags.options {
        let for_others = parser.get_subcommands().any(|other| has(other, name))
            && !has(command.unwrap_or(&parser), name);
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
        let names = flags.ignored.join(" ");
        report.notice(&format!("options {place} that lltest has no use for are ignored: {names}"));
    }
}
