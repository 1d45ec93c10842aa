//! The files through which an interface reports: its hooks' payloads, and its transcript.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde_json::Value;
use tokio::fs::{self, File};
use tokio::io::{AsyncBufReadExt, BufReader};

pub const HOOK_VARIABLE: &str = "COLI_HOOK";
/// The same for every session, since Codex has the operator review each hook that is new to it.
pub const HOOK_COMMAND: &str = r#"sh "$COLI_HOOK""#;
/// Hooks may run at once, and only a short line is appended whole. So each payload has a file.
const HOOK_SCRIPT: &str = r#"cd "${0%/*}" && name=$(mktemp XXXXXXXX) && cat >"$name" && echo "$name" >>order
exit 0
"#;

pub struct Inbox {
    dir: PathBuf,
    order: Follower,
    transcript: Option<Follower>,
}

impl Inbox {
    pub async fn create(scratch_dir: &Path) -> io::Result<Self> {
        let dir = scratch_dir.join("hooks");
        fs::create_dir(&dir).await?;
        let inbox = Self { order: Follower::new(dir.join("order")), dir, transcript: None };
        fs::write(inbox.script(), HOOK_SCRIPT).await?;
        Ok(inbox)
    }

    /// What [`HOOK_VARIABLE`] has to name.
    pub fn script(&self) -> PathBuf {
        self.dir.join("hook.sh")
    }

    /// The payloads since the last call, in order.
    pub async fn hooks(&mut self) -> io::Result<Vec<serde_json::Result<Value>>> {
        let mut payloads = Vec::new();
        for name in self.order.lines().await? {
            let file = self.dir.join(name.trim_end());
            let payload = serde_json::from_slice::<Value>(&fs::read(&file).await?);
            fs::remove_file(file).await?;
            if let Some(path) = payload.as_ref().ok().and_then(|it| it["transcript_path"].as_str())
                && self.transcript.as_ref().is_none_or(|it| it.path != Path::new(path))
            {
                self.transcript = Some(Follower::new(path.into()));
            }
            payloads.push(payload);
        }
        Ok(payloads)
    }

    /// The new records of the transcript that the hooks last named.
    pub async fn records(&mut self) -> io::Result<Vec<serde_json::Result<Value>>> {
        let Some(transcript) = &mut self.transcript else { return Ok(Vec::new()) };
        Ok(transcript.lines().await?.iter().map(|line| serde_json::from_str(line)).collect())
    }
}

/// Reads a file that grows, and may not exist yet.
struct Follower {
    path: PathBuf,
    file: Option<BufReader<File>>,
    unfinished: Vec<u8>,
}

impl Follower {
    fn new(path: PathBuf) -> Self {
        Self { path, file: None, unfinished: Vec::new() }
    }

    async fn lines(&mut self) -> io::Result<Vec<String>> {
        let file = match &mut self.file {
            Some(file) => file,
            None => match File::open(&self.path).await {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
                opened => self.file.insert(BufReader::new(opened?)),
            },
        };
        let mut lines = Vec::new();
        while file.read_until(b'\n', &mut self.unfinished).await? > 0 && self.unfinished.ends_with(b"\n") {
            lines.push(String::from_utf8_lossy(&std::mem::take(&mut self.unfinished)).into_owned());
        }
        Ok(lines)
    }
}
