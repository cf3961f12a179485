//! Whether the AutoPrimeNet beside a run directory will send our results, under our name.

use std::path::{Path, PathBuf};

use crate::files::{self, destination, folder_of, read_start};
use crate::gimps::autoprimenet::script::{self, ScriptState};
use crate::gimps::autoprimenet::{PrimeIni, SETTINGS_FILE};
use crate::jobs::Options;

/// Some forty times the script's size.
const MAX_SCRIPT_BYTES: usize = 16 << 20;

const FIX: &str = "Run `lltest primenet --fix`, and restart AutoPrimeNet.";

/// The files of an AutoPrimeNet, of which there is at least one.
pub struct AutoPrimeNet {
    /// Where its settings are, or will be.
    pub home: PathBuf,
    /// The folder that our results go to.
    pub served: PathBuf,
    pub settings: Option<PrimeIni>,
    pub script: Option<PathBuf>,
    /// A packaged program, which has the script inside.
    pub package: Option<PathBuf>,
    /// The results file that the user has named.
    named_results: Option<PathBuf>,
}

impl AutoPrimeNet {
    pub fn find(options: &Options) -> Option<Self> {
        let own = options.results.as_deref().map(folder_of);
        let folders = || options.pool.as_deref().into_iter().chain([&*options.dir]).chain(own);
        let found = folders().find_map(|folder| Some((folder, PrimeIni::find(folder)?)));
        let (served, settings) = found.unzip();
        let home = settings.as_ref().map(|settings| folder_of(&settings.path));
        let file = |wanted: &[&str]| {
            let is_wanted = |name: &str| wanted.contains(&&*name.to_lowercase());
            let all = home.into_iter().chain(folders()).flat_map(|f| files::matching(f, is_wanted));
            all.into_iter().find(|path| path.is_file())
        };
        let script = file(&["autoprimenet.py"]).or_else(|| file(&["primenet.py"]));
        let package = file(&["autoprimenet.exe", "autoprimenet"]);
        let home = home.or(script.as_deref().or(package.as_deref()).map(folder_of))?.to_owned();
        let (served, named_results) = (served.unwrap_or(&home).into(), options.results.clone());
        Some(Self { home, served, settings, script, package, named_results })
    }

    pub fn settings_file(&self) -> PathBuf {
        self.home.join(SETTINGS_FILE)
    }

    pub fn verdict(&self) -> Option<ScriptState> {
        let script = read_start(self.script.as_ref()?, MAX_SCRIPT_BYTES);
        Some(script::judge(&script.unwrap_or_default()))
    }

    /// The results files that it reads. Before its set-up, there is no telling.
    pub fn results_files(&self) -> Vec<PathBuf> {
        self.settings.iter().flat_map(|settings| settings.results_files(&self.served)).collect()
    }

    pub fn reads(&self, results: &Path) -> bool {
        self.results_files().iter().any(|file| destination(file) == destination(results))
    }

    /// A sentence or two on each thing that keeps our results or our name from PrimeNet. A script
    /// that we cannot judge is let pass if it `has_sent_ours`.
    pub fn troubles(&self, has_sent_ours: bool) -> Vec<String> {
        let shown =
            |path: &Option<PathBuf>| path.as_deref().unwrap_or(&self.home).display().to_string();
        let (script, package, home) =
            (shown(&self.script), shown(&self.package), self.home.display());
        let mut troubles = Vec::from_iter(match self.verdict() {
            Some(ScriptState::SendsOurs) => None,
            Some(ScriptState::DropsOurs(_)) => {
                Some(format!("{script} drops lltest's results without a word. {FIX}"))
            }
            _ if has_sent_ours => None,
            Some(ScriptState::NotUnderstood) => Some(format!(
                "lltest does not understand the RESULT_PATTERN of {script}, so cannot tell whether it sends our \
                 results, and does not edit it. See docs/trouble.md."
            )),
            None if self.package.is_some() => Some(format!(
                "{package} is packaged, so lltest can neither check nor edit it, and it may drop our results. \
                 Save autoprimenet.py beside it, use that, and run `lltest primenet --fix`."
            )),
            None => Some(format!(
                "There is no autoprimenet.py in {home}, so lltest cannot tell whether it sends our results. \
                 Keep the script there, or a link to it."
            )),
        });
        let ini = self.settings_file().display().to_string();
        if troubles.is_empty()
            && self.script.is_some()
            && !self.settings.as_ref().is_some_and(PrimeIni::names_us)
        {
            troubles.push(format!("{ini} does not give lltest as this computer's program. {FIX}"));
        }
        let Some(settings) = &self.settings else { return troubles };
        if !settings.serves(&self.served) {
            let there = settings.directories()[0].display().to_string();
            troubles.push(format!("{ini} has AutoPrimeNet look in {there}, and not here. Run lltest with that as --dir."));
        } else if let Some(file) = self.named_results.as_ref().filter(|file| !self.reads(file)) {
            let file = file.display();
            troubles.push(format!(
                "AutoPrimeNet does not read {file}. Leave out --results, in config.txt too."
            ));
        }
        troubles
    }
}
