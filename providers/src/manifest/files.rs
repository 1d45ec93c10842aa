//! Which files matter, by name.

/// Each makes its directory a package.
#[rustfmt::skip]
const MANIFESTS: &[&str] = &[
    "Cargo.toml", "package.json", "go.mod", "pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Gemfile",
    "composer.json", "pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts",
    "mix.exs", "Package.swift",
];

#[rustfmt::skip]
const READ: &[&str] = &[
    "Cargo.toml", "package.json", "pnpm-workspace.yaml", ".npmrc", ".yarnrc.yml", "go.mod", "pyproject.toml",
    "setup.py", "setup.cfg", "tox.ini", ".flake8", "mypy.ini", ".mypy.ini", "Gemfile", "Rakefile", "composer.json",
    "GNUmakefile", "Makefile", "makefile",
];

/// Locks, a package manager's settings, and the files that pick a toolchain.
#[rustfmt::skip]
const INSTALL_INPUTS: &[&str] = &[
    "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb",
    "pnpm-workspace.yaml", ".pnpmfile.cjs", ".pnpmfile.mjs", ".npmrc", "bunfig.toml", "binding.gyp",
    "uv.lock", "uv.toml", "poetry.lock", "poetry.toml", "tox.ini", "constraints.txt",
    "Cargo.lock", "go.sum", "go.work", "go.work.sum", "Gemfile.lock", "composer.lock", "patches.lock.json",
    ".nvmrc", ".node-version", ".bun-version", ".python-version", ".ruby-version", ".php-version", ".go-version",
    "rust-toolchain", "rust-toolchain.toml", ".tool-versions", "mise.toml", ".mise.toml", ".envrc", "flake.lock",
];

/// Any file below one of these is an input.
const INSTALL_DIRS: &[&str] = &["patches", ".yarn", ".cargo", ".bundle", "requirements"];

/// A tarball may be a dependency, and Prisma's install writes a client for its schema into `node_modules`.
const INSTALL_SUFFIXES: &[&str] = &[".gemspec", ".patch", ".tgz", ".prisma"];

/// Whether the text of a file of this name matters. Never for a lock file, which can be huge.
pub fn is_read(name: &str) -> bool {
    READ.contains(&name) || name.ends_with(".gemspec") || requirements_purpose(name).is_some()
}

/// Whether a change to this file, given by its path from the root, can change what an install gives.
pub fn is_install_input(path: &str) -> bool {
    let mut parts = path.rsplit('/');
    let name = parts.next().unwrap_or_default();
    is_manifest(name)
        || INSTALL_INPUTS.contains(&name)
        || name.starts_with(".yarnrc")
        || requirements_purpose(name).is_some()
        || INSTALL_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        || parts.any(|dir| INSTALL_DIRS.contains(&dir))
}

pub(super) fn is_manifest(name: &str) -> bool {
    MANIFESTS.contains(&name) || name.ends_with(".gemspec")
}

/// `dev` for `requirements-dev.txt` or `dev-requirements.txt`, and empty for `requirements.txt`.
pub(super) fn requirements_purpose(name: &str) -> Option<&str> {
    let stem = name.strip_suffix(".txt")?;
    let purpose = stem.strip_prefix("requirements").or_else(|| stem.strip_suffix("requirements"))?;
    Some(purpose.trim_matches(['-', '_', '.']))
}
