//! What Linux has counted for one process.

use std::fs;
use std::time::Duration;

fn field(pid: u32, file: &str, name: &str) -> u64 {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap();
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap();
    value.split_whitespace().next().unwrap().parse().unwrap()
}

fn megabytes(kibibytes: u64) -> f64 {
    kibibytes as f64 * 1024.0 / 1e6
}

pub fn resident_mb(pid: u32) -> f64 {
    megabytes(field(pid, "status", "VmRSS"))
}

pub fn peak_mb(pid: u32) -> f64 {
    megabytes(field(pid, "status", "VmHWM"))
}

/// What it shares with no other process.
pub fn private_mb(pid: u32) -> f64 {
    megabytes(field(pid, "smaps_rollup", "Private_Clean") + field(pid, "smaps_rollup", "Private_Dirty"))
}

/// In whole pages, as they go to the disk.
pub fn bytes_written(pid: u32) -> u64 {
    field(pid, "io", "write_bytes")
}

/// Its own, and that of the children that it has waited for. Linux counts in hundredths of a second.
pub fn cpu(pid: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let times = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(4);
    Duration::from_millis(10 * times.map(|ticks| ticks.parse::<u64>().unwrap()).sum::<u64>())
}
