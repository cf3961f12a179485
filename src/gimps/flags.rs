//! The single-dash options of PRPLL and gpuowl, on a command line or in `config.txt`.

use std::iter::Peekable;

use super::text::Text;

/// What some of those options ask for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    /// Our options without their dashes, and their values, in order.
    pub options: Vec<(String, Option<String>)>,
    /// The word that starts our command, if it is not `work`, and its argument.
    pub command: Option<(&'static str, String)>,
    /// The options that mean nothing here.
    pub ignored: Vec<String>,
    /// Whether PRPLL would have tuned itself or printed a table instead of working.
    pub tuning: bool,
}

enum Meaning {
    Value(&'static str),
    Switch(&'static str),
    Command(&'static str),
    Question(&'static str),
    Ignored,
    IgnoredSwitch,
    Tuning,
    Refused(&'static str),
}

fn meaning(word: &str) -> Option<Meaning> {
    use Meaning::*;
    Some(match word.strip_prefix('-')?.to_ascii_lowercase().as_str() {
        _ if word == "-D" => Ignored,
        _ if word == "-V" => return None,
        "prp" => Command("--prp"),
        "ll" => Command("--ll"),
        "verify" => Command("verify"),
        "dir" => Value("dir"),
        "pool" => Value("pool"),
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
        "version" => Question("--version"),
        "help" => Question("--help"),
        "fft" | "use" | "carry" | "block" | "log" | "save" | "maxalloc" | "dump" | "od" => Ignored,
        "binary" | "b1" | "b2" | "rb2" | "jacobi" | "autoverify" | "mprimedir" => Ignored,
        "time" | "unsafemath" | "safemath" | "roe" | "cache" | "verbose" | "v" => IgnoredSwitch,
        "yield" | "nospin" | "cleanup" => IgnoredSwitch,
        "tune" | "ctune" | "ztune" | "carrytune" | "info" => Tuning,
        "pm1" => Refused("lltest does no P-1 factoring"),
        "from" => Refused("lltest always resumes from the furthest good save"),
        _ => return None,
    })
}

/// Whether `word` is one of those options, or looks like one.
pub fn is_flag(word: &str) -> bool {
    let name = word.strip_prefix('-').unwrap_or_default();
    meaning(word).is_some() || (name.len() > 1 && name.starts_with(char::is_alphabetic))
}

impl Flags {
    /// Takes the option `word`, and its value from `rest`. An error is a sentence.
    pub fn take<'a>(
        &mut self,
        word: &'a str,
        rest: &mut Peekable<impl Iterator<Item = &'a str>>,
    ) -> Result<(), String> {
        let (name, mut joined) = word.split_once('=').map_or((word, None), |(n, v)| (n, Some(v)));
        let mut value = || {
            let value = joined.take().or_else(|| rest.next_if(|word| !word.starts_with('-')));
            value.map(String::from)
        };
        if let Some(ours) = name.strip_prefix("--").filter(|ours| !ours.is_empty()) {
            self.options.push((ours.into(), value()));
            return Ok(());
        }
        let missing = || format!("{name} needs a value");
        match meaning(name).ok_or_else(|| format!("{name:?} is not an option"))? {
            Meaning::Value(ours) => {
                self.options.push((ours.into(), Some(value().ok_or_else(missing)?)));
            }
            Meaning::Switch(ours) => {
                rest.next_if(|&word| name == "-keep" && word == "proof");
                self.options.push((ours.into(), None));
            }
            Meaning::Command(command) => {
                self.command = Some((command, value().ok_or_else(missing)?));
            }
            Meaning::Question(ours) => self.command = Some((ours, String::new())),
            meaning @ (Meaning::Ignored | Meaning::Tuning) => {
                value();
                self.tuning |= matches!(meaning, Meaning::Tuning);
                self.ignore(name);
            }
            Meaning::IgnoredSwitch => {
                // A level of verbosity, but not an exponent or a command.
                rest.next_if(|word| ["0", "1", "2"].contains(word));
                self.ignore(name);
            }
            Meaning::Refused(reason) => return Err(format!("{name} is refused: {reason}")),
        }
        Ok(())
    }

    /// The last value of our option `name`.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.options.iter().rfind(|(other, _)| other == name)?.1.as_deref()
    }

    fn ignore(&mut self, name: &str) {
        if !self.ignored.iter().any(|seen| seen == name) {
            self.ignored.push(name.into());
        }
    }

    /// Reads a `config.txt`, which may also hold our own options. An error names the line.
    pub fn from_config(text: &Text) -> Result<Self, String> {
        let mut flags = Self::default();
        for line in text.lines() {
            let mut read = || {
                if line.text.starts_with('!') {
                    flags.ignore("!");
                    return Ok(());
                }
                let mut words = words(&line.text)?.into_iter().peekable();
                while let Some(word) = words.next() {
                    flags.take(word, &mut words)?;
                }
                Ok(())
            };
            read().map_err(|reason: String| format!("line {}: {reason}", line.number))?;
        }
        Ok(flags)
    }
}

/// The words before any comment. Quotes hold a word with spaces together.
fn words(mut line: &str) -> Result<Vec<&str>, String> {
    let mut words = Vec::new();
    while !line.is_empty() && !line.starts_with(['#', ';']) && !line.starts_with("// ") {
        let (word, rest) = match line.strip_prefix(['"', '“']) {
            Some(quoted) => quoted.split_once(['"', '”']).ok_or("a quote is not closed")?,
            None => line.split_once(char::is_whitespace).unwrap_or((line, "")),
        };
        words.push(word);
        line = rest.trim_start();
    }
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(text: &str) -> Result<Flags, String> {
        Flags::from_config(&Text::new(text.into()))
    }

    #[test]
    fn a_config_gives_our_options_in_order() {
        let flags = config(
            "\u{feff}# mine\r\n-user \"A B\" -d 1 -use A=1,B # fast\r\n! 1K:13:256 C=2\r\n\
             \t-keep proof -yield -tmpDir /a#b --proof-cap 9G --wait -proof=8 -use C",
        );
        let Flags { options, ignored, .. } = flags.unwrap();
        let options: Vec<_> = options.iter().map(|(n, v)| (n.as_str(), v.as_deref())).collect();
        let expected = [
            ("user", Some("A B")),
            ("device", Some("1")),
            ("keep", None),
            ("proof-dir", Some("/a#b")),
            ("proof-cap", Some("9G")),
            ("wait", None),
            ("proof", Some("8")),
        ];
        assert_eq!(options, expected);
        assert_eq!(ignored, ["-use", "!", "-yield"]);
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, error) in [
            ("\n-devise 1", "line 2: \"-devise\" is not an option"),
            ("-user -device 1", "line 1: -user needs a value"),
            ("-user A B", "line 1: \"B\" is not an option"),
            ("-user \"A B", "line 1: a quote is not closed"),
            ("-pm1 9973", "line 1: -pm1 is refused: lltest does no P-1 factoring"),
        ] {
            assert_eq!(config(text).unwrap_err(), error);
        }
    }
}
