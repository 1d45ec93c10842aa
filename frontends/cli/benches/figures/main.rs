//! Measures the release binary in a sealed home. `docs/performance.md` has the method and the figures.

#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod board;
mod checkout;
mod command;
mod floor;
mod history;
mod landing;
mod meter;
mod run;
mod scripted;
mod sessions;
mod setup;
#[path = "../../tests/it/projects/stock.rs"]
mod stock;
mod throughput;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/it/world/mod.rs"]
mod world;

const REPORTS: [(&str, fn()); 9] = [
    ("throughput", throughput::report),
    ("command", command::report),
    ("checkout", checkout::report),
    ("run", run::report),
    ("setup", setup::report),
    ("landing", landing::report),
    ("history", history::report),
    ("sessions", sessions::report),
    ("board", board::report),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    println!("| Figure | Measured | Floor | Target | |\n|---|---|---|---|---|");
    for (name, report) in REPORTS {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            // What the build or the last report wrote must not reach the disk during this one.
            rustix::fs::sync();
            report();
        }
    }
}

fn row(figure: &str, measured: &str, floor: &str, target: &str, holds: bool) {
    println!("| {figure} | {measured} | {floor} | {target} | {} |", if holds { "met" } else { "missed" });
}

fn median<T: PartialOrd + Copy>(samples: impl IntoIterator<Item = T>) -> T {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(|a, b| a.partial_cmp(b).unwrap());
    samples[samples.len() / 2]
}

fn timed(work: impl FnOnce()) -> std::time::Duration {
    let start = std::time::Instant::now();
    work();
    start.elapsed()
}
