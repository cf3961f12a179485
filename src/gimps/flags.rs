//! Options as PRPLL, gpuowl and lltest spell them, on a command line or in `config.txt`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use clap_lex::OsStrExt;

use super::human_text::{plain, quoted};

/// The names of lltest's options, each with whether it takes a value.
pub type OurOptions = BTreeMap<String, bool>;

/// What some words ask for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    /// The last setting of each option, by lltest's name for it.
    pub options: BTreeMap<String, Setting>,
    /// The words that are neither options nor their values.
    pub operands: Vec<OsString>,
    /// The word of lltest's for what PRPLL was to do in place of its queue, and its argument.
    pub command: Option<(&'static str, Option<OsString>)>,
    /// The options that mean nothing here.
    pub ignored: Vec<String>,
    /// Whether PRPLL would have tuned itself or printed a table instead of working.
    pub tuning: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub value: Option<OsString>,
    /// The option as it was typed, if that is PRPLL's or gpuowl's spelling.
    pub foreign: Option<String>,
}

enum Meaning {
    Value(&'static str),
    Switch(&'static str),
    Command(&'static str),
    Ignored,
    IgnoredSwitch,
    Tuning,
    Refused(&'static str),
}

/// What an option with one dash means to PRPLL or to any release of gpuowl.
fn meaning(word: &str) -> Option<Meaning> {
    use Meaning::*;
    Some(match word.strip_prefix('-')?.to_ascii_lowercase().as_str() {
        _ if word == "-D" => Ignored,
        _ if word == "-V" => Switch("version"),
        "prp" => Command("--prp"),
        "ll" => Command("--ll"),
        "pm1" => Command("--pm1"),
        "verify" => Command("verify"),
        "selftest" => Command("selftest"),
        "b1" => Value("b1"),
        "b2" => Value("b2"),
        "rb2" => Value("b2-ratio"),
        "maxalloc" => Value("memory"),
        "dir" => Value("dir"),
        "pool" | "pooldir" | "masterdir" => Value("pool"),
        "device" | "d" | "uid" | "pci" => Value("device"),
        "user" => Value("user"),
        "cpu" => Value("computer"),
        "proof" => Value("proof"),
        "iters" => Value("iters"),
        "workers" => Value("workers"),
        "results" => Value("results"),
        "tmpdir" => Value("proof-dir"),
        "smallest" => Switch("smallest"),
        "noclean" | "keep" => Switch("keep"),
        "version" => Switch("version"),
        "h" | "help" => Switch("help"),
        "fft" | "use" | "carry" | "block" | "log" | "save" | "dump" | "od" | "binary"
        | "jacobi" | "autoverify" | "mprimedir" | "flush" | "cl" | "checkstep" | "logstep"
        | "savestep" | "step" | "verbosity" | "kind" | "kset" | "maxbufs" | "offset" | "size"
        | "tail" | "precompiled" => Ignored,
        "time" | "unsafemath" | "safemath" | "roe" | "cache" | "verbose" | "v" | "yield"
        | "nospin" | "cleanup" | "debug" | "profile" | "notime" | "legacy" | "longcarry"
        | "longtail" | "supersafe" => IgnoredSwitch,
        "tune" | "ctune" | "ztune" | "carrytune" | "info" | "list" | "qtune" | "roetune"
        | "qroetune" => Tuning,
        "from" => Refused("lltest always resumes from the furthest good save"),
        _ => return None,
    })
}

/// The name of an option with plain dashes, if `word` is one. A negative number is none.
pub fn option_name(word: &str) -> Option<String> {
    // Word processors make one long dash of two.
    let name = plain(&word.replacen('—', "--", 1)).trim().to_owned();
    let is_option =
        name.strip_prefix('-')?.trim_start_matches('-').starts_with(char::is_alphabetic);
    is_option.then_some(name)
}

/// gpuowl's `-maxAlloc` as a size of ours. It counts in MiB, and 0 stands for no limit.
fn memory(size: &OsStr) -> Option<OsString> {
    let size = size.to_string_lossy();
    let unit = match size.chars().last() {
        Some('0'..='9') => "MiB",
        Some('M' | 'm' | 'G' | 'g') => "iB",
        _ => "",
    };
    (size != "0").then(|| format!("{size}{unit}").into())
}

impl Flags {
    /// Takes in `words`, whose options win over those so far. An error is a sentence.
    pub fn take(&mut self, words: Vec<OsString>, ours: &OurOptions) -> Result<(), String> {
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            let (typed, joined) =
                word.split_once("=").map_or((&*word, None), |(n, v)| (n, Some(v)));
            let Some(name) = typed.to_str().and_then(option_name) else {
                if word == "--" {
                    self.operands.extend(&mut words)
                } else {
                    self.operands.push(word)
                }
                continue;
            };
            // The options of the compiler, which `-cl` hands on, start with a dash.
            let is_value = |next: &OsString| match &*next.to_string_lossy() {
                next if name == "-cl" => meaning(next).is_none(),
                // A name or a path may start with any dash but the plain one.
                next => option_name(next).is_none_or(|option| {
                    !next.starts_with('-')
                        && meaning(&option).is_none()
                        && !ours.contains_key(option.trim_start_matches('-'))
                }),
            };
            let joined = joined.map(OsString::from);
            let mut value = || joined.clone().or_else(|| words.next_if(is_value));
            let missing = || format!("{name} needs a value");
            let (bare, foreign) = (name.trim_start_matches('-').to_lowercase(), Some(name.clone()));
            let (option, setting) = match (meaning(&name), ours.get(&bare)) {
                (None, None) => return Err(format!("{} is not an option", quoted(&name))),
                (None, Some(&takes_value)) => {
                    let value =
                        if takes_value { Some(value().ok_or_else(missing)?) } else { joined };
                    (&*bare, Setting { value, foreign: None })
                }
                (Some(Meaning::Value(option)), _) => {
                    let value = value().ok_or_else(missing)?;
                    let value = if option == "memory" { memory(&value) } else { Some(value) };
                    if value.is_none() {
                        continue;
                    }
                    (option, Setting { value, foreign })
                }
                (Some(Meaning::Switch(option)), _) => {
                    words.next_if(|next| bare == "keep" && next == "proof");
                    (option, Setting { value: joined, foreign })
                }
                (Some(Meaning::Command(_)), _) if self.command.is_some() => {
                    return Err(format!(
                        "{name} asks for a second job; `lltest add` queues several"
                    ));
                }
                (Some(Meaning::Command(command)), _) => {
                    self.command = Some((command, value()));
                    continue;
                }
                (Some(Meaning::Refused(why)), _) => {
                    return Err(format!("{name} is refused: {why}"));
                }
                (Some(Meaning::IgnoredSwitch), _) => {
                    // A level of verbosity, but not an exponent or a command.
                    words.next_if(|next| ["0", "1", "2"].iter().any(|level| next == level));
                    self.ignore(&name);
                    continue;
                }
                (Some(meaning), _) => {
                    value();
                    self.tuning |= matches!(meaning, Meaning::Tuning);
                    self.ignore(&name);
                    continue;
                }
            };
            // Known factors add up. Of any other option the last one counts.
            match (self.options.get_mut(option).and_then(|old| old.value.as_mut()), &setting.value)
            {
                (Some(old), Some(more)) if option == "factors" => {
                    old.extend([",".as_ref(), &**more])
                }
                _ => drop(self.options.insert(option.into(), setting)),
            }
        }
        Ok(())
    }

    /// The value of our option `name`.
    pub fn value(&self, name: &str) -> Option<&OsStr> {
        self.options.get(name)?.value.as_deref()
    }

    pub fn ignore(&mut self, name: &str) {
        if !self.ignored.iter().any(|seen| seen.eq_ignore_ascii_case(name)) {
            self.ignored.push(name.into());
        }
    }
}
