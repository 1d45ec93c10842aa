use anyhow::{Context, Result};
use regex_lite::Regex;
use semver::Version;
use serde_json::Value;

pub fn version_in(manifest: &str) -> Result<Version> {
    let manifest: Value = serde_json::from_str(manifest)?;
    let tag = manifest["tag"].as_str().context("no tag")?;
    Ok(Regex::new("^v")?.replace(tag, "").parse()?)
}
