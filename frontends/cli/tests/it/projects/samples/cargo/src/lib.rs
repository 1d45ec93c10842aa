pub fn major(version: &str) -> u64 {
    semver::Version::parse(version).unwrap().major
}
