//! What someone probably meant.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use clap::Command;
use lltest::error::Error;
use lltest::files;
use lltest::gimps::human_text::quoted;
use lltest::gimps::worktodo;
use lltest::rundir::names;

use super::values;

/// Words that mean one of our commands, but look unlike it.
const SYNONYMS: [(&str, &str); 12] = [
    ("run", "work"),
    ("start", "work"),
    ("queue", "status"),
    ("progress", "status"),
    ("results", "history"),
    ("continue", "resume"),
    ("list", "devices"),
    ("gpus", "devices"),
    ("version", "--version"),
    ("/?", "--help"),
    ("ll", "P --ll"),
    ("prp", "P --prp"),
];

/// For a word that stands in the place of an exponent, and is none.
fn for_stray_word(word: &str, program: &Command) -> Option<String> {
    let lower = word.to_ascii_lowercase();
    let eaten = lower.strip_prefix('2').and_then(|rest| rest.strip_suffix("-1"));
    Some(match worktodo::parse(word) {
        Ok(Some(_)) => format!("that is a worktodo line: `lltest add` queues it for {WORK}"),
        Err(why) if word.contains('=') => format!("`lltest add` takes worktodo lines, but {why}"),
        _ if lower.ends_with(".proof") => "`lltest verify FILE` checks a proof".into(),
        _ if lower.contains("worktodo") => format!("{WORK} runs the worktodo.txt of `--dir`"),
        _ if lower == "test" => "a test needs no command, as in `lltest 86243`".into(),
        _ if lower.starts_with("2^") => "lltest tests only numbers of the form 2^P-1".into(),
        _ if eaten.is_some_and(|p| p.parse::<u64>().is_ok()) => {
            format!("the shell may have dropped a ^; for 2^{0} - 1, write {0}", eaten?)
        }
        _ => format!("did you mean `lltest {}`?", command_like(&lower, program)?),
    })
}

const WORK: &str = "`lltest work`";

/// For the words of a command line that has no command, and that clap has refused.
pub fn for_operands(words: &[OsString], program: &Command) -> Option<Error> {
    let words = words.iter().filter_map(|word| word.to_str()).filter(|word| !word.starts_with('-'));
    let (exponents, others): (Vec<_>, Vec<_>) =
        words.partition(|word| values::exponent(word).is_ok());
    let hint = |word: &&str| Some(format!("{}: {}", quoted(word), for_stray_word(word, program)?));
    let several = "a test has one exponent; `lltest add` queues several, and A..B is a range";
    others.iter().find_map(hint).or((exponents.len() > 1).then(|| several.into())).map(Error::Input)
}

/// Adds the nearest command or option to a `refusal` such as `"-x" is not an option`.
pub fn for_stray_option(refusal: String, program: &Command) -> Error {
    let word = refusal.strip_suffix("\" is not an option").unwrap_or_default();
    let word = word.trim_start_matches(['"', '-']);
    let options = program.get_subcommands().chain([program]).flat_map(Command::get_arguments);
    Error::Input(match nearest(word, options.filter_map(|option| option.get_long())) {
        _ if program.find_subcommand(word).is_some() => format!("{refusal}; try `lltest {word}`"),
        Some(option) => format!("{refusal}; did you mean --{option}?"),
        None => refusal,
    })
}

/// Points to a file that was meant as the queue, for `worktodo`, or as `config.txt`, if `folder`
/// has nothing under the right name. Explorer hides the `.txt` that Notepad adds.
pub fn misnamed(folder: &Path, meant: &str) -> Option<String> {
    let right = format!("{}.txt", meant.trim_end_matches(".txt"));
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let rights = if meant == right { vec![folder.join(meant)] } else { names::work_files(folder) };
    let has_text = |path: &Path| fs::metadata(path).is_ok_and(|f| f.is_file() && f.len() > 0);
    if rights.iter().any(|path| has_text(path)) {
        return None;
    }
    let (_, found) = files::list(folder).find(|(name, path)| {
        let name = name.to_lowercase();
        let ending = name.strip_prefix(meant).map(|rest| rest.rsplit_once('.').map(|(_, end)| end));
        matches!(ending, Some(None | Some("txt" | "text" | "ini" | "rtf"))) && has_text(path)
    })?;
    Some(format!("{} is not read; if it is meant to be, name it {right}", found.display()))
}

/// The command that `word` is closest to, if any is close.
fn command_like(word: &str, program: &Command) -> Option<String> {
    if let Some((_, command)) = SYNONYMS.iter().find(|(synonym, _)| *synonym == word) {
        return Some((*command).into());
    }
    let commands = program.get_subcommands().filter(|command| !command.is_hide_set());
    nearest(word, commands.map(Command::get_name).chain(["help"])).map(Into::into)
}

fn nearest<'a>(word: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let scored = names.map(|name| (strsim::jaro_winkler(word, name), name));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_word_points_to_its_command() {
        let commands = ["work", "status", "bench", "selftest", "devices"].map(Command::new);
        let for_stray_word = |word| for_stray_word(word, &Command::new("").subcommands(&commands));
        for (word, hint) in [
            ("stats", "`lltest status`"),
            ("STATUS", "`lltest status`"),
            ("benchmark", "`lltest bench`"),
            ("self-test", "`lltest selftest`"),
            ("device", "`lltest devices`"),
            ("wrok", "`lltest work`"),
            ("run", "`lltest work`"),
            ("PRP=N/A,1,2,1277,-1,70,0", "`lltest add`"),
            ("Test=9975", "divisible by 3"),
            ("worktodo.txt", "`lltest work`"),
            ("9941-4.proof", "`lltest verify"),
            ("2607-1", "write 607"),
        ] {
            assert!(for_stray_word(word).unwrap().contains(hint), "{word}");
        }
        assert_eq!(for_stray_word("xyzzy"), None);
    }
}
