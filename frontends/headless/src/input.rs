//! Turns lines into requests, or into the replies that say why not.

use std::path::{Path, PathBuf};

use coli_client::FrameReader;
use coli_protocol::{CodecError, Command, Error, MAX_REQUEST_BYTES, Request, RequestId, Unreadable};
use tokio::io::{AsyncRead, AsyncReadExt};

/// A last line counts even if it has no line break.
pub(crate) fn lines(input: impl AsyncRead + Unpin) -> FrameReader<impl AsyncRead + Unpin> {
    FrameReader::new(input.chain(&b"\n"[..]), MAX_REQUEST_BYTES)
}

pub(crate) fn read(line: Result<Vec<u8>, CodecError>, cwd: Option<&Path>) -> Result<Request, Unreadable> {
    let line = line.map_err(|cause| Unreadable::new(RequestId::default(), cause))?;
    let mut request = Request::from_json(&line)?;
    match (&mut request.command, cwd) {
        (Command::Dispatch { options, .. }, Some(cwd)) => resolve(&mut options.root, cwd),
        (Command::Propose { root, .. } | Command::NewPlan { root, .. }, Some(cwd)) => resolve(root, cwd),
        (Command::Subscribe { .. }, _) => {
            let words = "This stream is subscribed already. To start from a version, run \
                         `coli --headless --since VERSION`.";
            return Err(Unreadable { id: request.id, error: Error::bad_request(words) });
        }
        _ => {}
    }
    Ok(request)
}

fn resolve(root: &mut Option<PathBuf>, cwd: &Path) {
    *root = Some(root.as_ref().map_or_else(|| cwd.to_owned(), |root| cwd.join(root)));
}

#[cfg(test)]
mod tests {
    use coli_protocol::command;

    use super::*;

    #[test]
    fn a_dispatch_a_proposal_or_a_plan_is_rooted_where_the_stream_was_started() {
        for (field, expected) in
            [("", "/src/app"), (r#","root":"lib""#, "/src/app/lib"), (r#","root":"/other""#, "/other")]
        {
            let line = format!(r#"{{"type":"dispatch","key":"LOC-1"{field}}}"#);
            let request = read(Ok(line.into_bytes()), Some(Path::new("/src/app"))).unwrap();
            let Command::Dispatch { options, .. } = request.command else { panic!("{request:?}") };
            assert_eq!(options.root.unwrap(), Path::new(expected));

            let line = format!(r#"{{"type":"propose","kind":"issue","sentence":"Hi"{field}}}"#);
            let request = read(Ok(line.into_bytes()), Some(Path::new("/src/app"))).unwrap();
            let Command::Propose { root, .. } = request.command else { panic!("{request:?}") };
            assert_eq!(root.unwrap(), Path::new(expected));

            let line = format!(r#"{{"type":"new_plan","goal":"Hi"{field}}}"#);
            let request = read(Ok(line.into_bytes()), Some(Path::new("/src/app"))).unwrap();
            let Command::NewPlan { root, .. } = request.command else { panic!("{request:?}") };
            assert_eq!(root.unwrap(), Path::new(expected));
        }
    }

    #[tokio::test]
    async fn every_line_gets_its_turn_however_it_was_saved() {
        let long = "x".repeat(MAX_REQUEST_BYTES + 1);
        let text = format!(
            "\u{feff}{{\"type\":\"pause\"}}\r\n\r\n{long}\nnonsense\n{{\"type\":\"subscribe\"}}\n{{\"type\":\"status\"}}"
        );
        let mut input = lines(text.as_bytes());
        let mut seen = Vec::new();
        while let Some(line) = input.next().await.unwrap() {
            seen.push(read(line, None).ok().map(|request| request.command));
        }
        assert_eq!(
            seen,
            [Some(command::Pause::new().into()), None, None, None, Some(command::Status::new().into())]
        );
    }
}
