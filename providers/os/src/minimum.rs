//! The oldest version of a program that coli works with.

/// A program's name for people, and its oldest version that will do.
#[derive(Debug, Clone, Copy)]
pub struct Minimum {
    pub name: &'static str,
    pub version: &'static str,
}

impl Minimum {
    /// Says what to install if `found` is older. A version that cannot be read is not refused.
    pub fn objection(self, found: &str) -> Option<String> {
        let Self { name, version } = self;
        let is_older = numbers(found)? < numbers(version)?;
        is_older.then(|| format!("{name} {found} is too old. Install {name} {version} or newer."))
    }
}

fn numbers(version: &str) -> Option<[u32; 3]> {
    let mut parts = version.split(['.', ' ', '-', '+']).map(|part| part.parse().ok());
    let numbers = [parts.next()??, parts.next()??, parts.next().flatten().unwrap_or(0)];
    // A build from source often calls itself 0.0.0.
    (numbers != [0; 3]).then_some(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_version_that_is_read_and_older_is_refused() {
        let minimum = Minimum { name: "git", version: "2.38" };
        for found in ["2.37.9", "2.9.5", "1.99.0", "2.30.1 (Apple Git-130)", "2.37.0-rc1", "2.37.GIT"] {
            let expected = format!("git {found} is too old. Install git 2.38 or newer.");
            assert_eq!(minimum.objection(found), Some(expected));
        }
        let newer = ["2.38.0", "2.100.0", "3.0.0", "2.39.5 (Apple Git-154)", "2.50.0-rc1", "2.51.GIT"];
        for found in newer.into_iter().chain(["", "nightly", "2", "0.0.0", "1.99999999999"]) {
            assert_eq!(minimum.objection(found), None, "{found}");
        }
    }
}
