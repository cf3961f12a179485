//! `lltest tune P...`, and the hidden `lltest precision`.

use std::time::Duration;

use lltest::device::{precision, supervised};
use lltest::engine::EngineKind;
use lltest::error::{Error, Result};
use lltest::plan::ARITHMETICS;
use lltest::residue::Exponent;
use serde_json::json;

use super::console::Console;
use super::options::DeviceOptions;
use super::values;

#[derive(Debug, clap::Args)]
pub struct TuneArgs {
    /// Exponents; the result serves all that need the same length
    #[arg(value_name = "P", default_value = "140000003")]
    #[arg(value_parser = values::exponent)]
    exponents: Vec<Exponent>,
    /// The time to spend on each exponent
    #[arg(long, value_name = "SECONDS", default_value = "180", value_parser = values::seconds)]
    seconds: Duration,
    #[command(flatten)]
    devices: DeviceOptions,
}

pub fn run(args: &TuneArgs, console: &Console) -> Result<()> {
    let devices = args.devices.each(args.devices.settings()?)?;
    if devices[0].engine == Some(EngineKind::Gmp) {
        return Err(Error::Input("the gmp engine has nothing to tune".into()));
    }
    for (&exponent, settings) in
        args.exponents.iter().flat_map(|p| devices.iter().map(move |d| (p, d)))
    {
        let request = settings.request(exponent);
        let (transform, best) = supervised::tune(&request, args.seconds, console)?;
        let line = json!({
            "exponent": exponent, "engine": transform.engine, "fft-length": transform.length,
            "plan": best.plan, "us-per-iteration": best.us_per_iteration,
        });
        let text =
            format!("M{exponent}: {:.1} µs a squaring with {}", best.us_per_iteration, best.plan);
        console.answer(&text, &line);
    }
    Ok(())
}

pub fn precision(devices: &DeviceOptions, console: &Console) -> Result<()> {
    let any = devices.settings()?.request(Exponent::new(Exponent::MAX.into())?);
    for arithmetic in ARITHMETICS.into_iter().filter(|a| any.engine.is_none_or(|e| e == a.engine)) {
        let (name, lengths) = (arithmetic.name, precision::lengths(arithmetic));
        for words in any.length.map_or(lengths, |words| vec![words]) {
            let bits = precision::bits_per_word(&any, arithmetic, words)?;
            console.answer(&format!("{name}\t{words}\t{bits:.3}"), &(name, words, bits));
        }
    }
    Ok(())
}
