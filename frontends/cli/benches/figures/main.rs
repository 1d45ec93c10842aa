//! Measures the release binary in a sealed home. `docs/performance.md` has the method and the figures.

#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod board;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/it/world/mod.rs"]
mod world;

fn main() {
    board::report();
}
