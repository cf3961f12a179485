//! One HTML page that needs no other file, and runs no script.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::units::{counted, local, moment};
use super::{messages, plot};
use crate::gimps::human_text::printable;
use crate::status::{Done, JobRow, Survey};

/// The most rows of each list.
const MOST: usize = 100;

/// More would push the jobs off a phone's screen.
const FINDS: usize = 4;

/// A browser reloads the page this often, and `work --report` writes it as often.
pub const RELOAD_SECONDS: u64 = 60;

/// Should a user's text ever become markup, it can still load and run nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

/// Whether a file that starts with these bytes is a page of ours, of this release or an earlier one.
pub fn is_ours(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    start.starts_with(DOCTYPE.0) && start.contains(POLICY) && start.contains("<title>lltest: ")
}

/// The page may be served to anyone, so it says nothing of a new prime but that there is one.
pub fn page(survey: &Survey) -> String {
    let Survey { history, time, .. } = survey;
    let (new, known): (Vec<_>, Vec<_>) =
        history.primes().into_iter().partition(|done| done.is_discovery());
    let is_secret = |p: u32| new.iter().any(|prime| prime.exponent == p);
    let mut jobs: Vec<_> = survey.jobs.iter().collect();
    jobs.retain(|job| !job.exponent.is_some_and(|p| is_secret(p.get())));
    jobs.sort_by_key(|job| job.state);
    let results: Vec<_> = history.results.iter().filter(|done| !is_secret(done.exponent)).collect();
    let factors = history.factors().filter(|done| !is_secret(done.exponent));
    let name = survey.dir.file_name().unwrap_or_default().display();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta http-equiv="refresh" content=(RELOAD_SECONDS);
                link rel="icon" href="data:,";
                title { "lltest: " (name) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "lltest" }
                p.faint { (name) ", at " (moment(*time)) }
                @if !new.is_empty() {
                    aside.prime.new {
                        strong { "A NEW MERSENNE PRIME has been found here" }
                        p { "This page leaves it out. " code { "lltest status" } " names it, and says what to do at once." }
                    }
                }
                @for trouble in messages::troubles(survey).iter().take(MOST) { aside.warning { (with_code(trouble)) } }
                @for done in known.iter().take(FINDS) { aside.prime { strong { (messages::prime(done)) } } }
                @for done in factors.take(FINDS) { aside.prime { (messages::factor(done)) } }

                h2 { "Jobs" }
                p { (with_code(&messages::queue(survey))) }
                ul { @for row in jobs.iter().take(MOST) { (job(row, *time)) } }
                (more(jobs.len(), "status --all"))

                @for (card, samples) in &survey.cards {
                    h2 { (card) }
                    @if let Some(health) = messages::Health::of(samples, *time) { p { "It has had " (health.words) "." } }
                    (plot::all(samples))
                }

                h2 { "Results" }
                p { (messages::totals(survey).unwrap_or("None yet.".into())) }
                ul { @for done in results.iter().rev().take(MOST) { (result(done)) } }
                (more(results.len(), "history"))

                h2 { "Disk" }
                p { (messages::disk(&survey.disk)) "." }
                @if let Some(proofs) = messages::proofs(survey) { p { (proofs) } }
                p.faint { "Made by lltest " (env!("CARGO_PKG_VERSION")) ". Times are in " (local(*time, "%Z")) ". The page reloads itself each minute." }
            }
        }
    };
    // A path, or the reason why a line is skipped, may have the exponent in it too.
    let hide = |page: String, prime: &&Done| page.replace(&prime.exponent.to_string(), "…");
    let page = new.iter().fold(page.into_string(), hide);
    page.split('\n').map(|line| printable(line.trim_end_matches('\r')) + "\n").collect()
}

/// The reason why a line is skipped may quote its assignment's ID, with which anyone could return
/// or answer that assignment. A mistyped ID is hidden too.
fn without_ids(reason: &str) -> String {
    let has_id =
        |part: &str| part.split(|c: char| !c.is_ascii_hexdigit()).any(|run| run.len() > 20);
    let parts = reason.split('"').enumerate();
    let parts = parts.map(|(at, part)| if at % 2 == 1 && has_id(part) { "…" } else { part });
    parts.collect::<Vec<_>>().join("\"")
}

/// A sentence whose commands stand between backticks.
fn with_code(text: &str) -> Markup {
    html! { @for (at, part) in text.split('`').enumerate() { @if at % 2 == 0 { (part) } @else { code { (part) } } } }
}

fn job(job: &JobRow, now: i64) -> Markup {
    let state = messages::state(job.state);
    html! {
        li {
            span.name {
                @if let Some(p) = job.exponent { b { "M" (p) } " " }
                (job.worktype.as_deref().unwrap_or_default())
            }
            span.facts {
                @if let Some(end) = job.iterations.filter(|_| job.iteration > 0) {
                    progress value=(job.iteration) max=(end) {}
                }
                span { (messages::progress(job).join(", ")) }
                span.faint { (without_ids(&messages::place(job, now).join(", "))) }
            }
            span.tag.(state) { (state) }
        }
    }
}

fn result(done: &Done) -> Markup {
    let origin = done.time().map(moment).into_iter().chain(done.computer.clone());
    html! {
        li {
            span.name { b { "M" (done.exponent) } " " (done.worktype) }
            span.facts {
                span { (messages::verdict(done)) }
                span.faint { (origin.collect::<Vec<_>>().join(", ")) }
            }
            @if let Some(sent) = done.sent { span.tag.unsent[!sent] { (messages::sent(done)) } }
        }
    }
}

fn more(count: usize, command: &str) -> Markup {
    html! {
        @if count > MOST {
            p.faint { code { "lltest " (command) } " lists " (counted((count - MOST) as u64, "other")) "." }
        }
    }
}
