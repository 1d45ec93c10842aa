//! Fingerprints this crate's source. bincode has no schema evolution, so two ends may use it only
//! when they were built from the very same types.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut sources = fs::read_dir("src")?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    sources.sort();
    let mut hasher = DefaultHasher::new();
    for source in sources {
        fs::read(source)?.hash(&mut hasher);
    }
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=COLI_PROTOCOL_FINGERPRINT={:016x}", hasher.finish());
    Ok(())
}
