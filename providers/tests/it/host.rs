use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, Instant};

use coli_os::socket;
use coli_providers::host::{
    Host, HostCommand, LocalHost, OUTPUT_LIMIT, ProcessId, RUNNER_VARIABLE, TOKEN_VARIABLES,
};
use rustix::process::{Pid, test_kill_process};

use crate::sandbox::{environment, read};

const AMPLE: Duration = Duration::from_secs(100);

fn host() -> LocalHost {
    LocalHost::new(environment(Path::new("/nonexistent")))
}

fn shell(dir: &Path, script: &str) -> HostCommand {
    HostCommand {
        program: "sh".into(),
        args: vec!["-c".into(), script.into()],
        cwd: dir.to_owned(),
        env: vec![(RUNNER_VARIABLE.into(), dir.into())],
        ..HostCommand::default()
    }
}

async fn eventually<T>(look: impl Fn() -> Option<T>) -> T {
    let deadline = Instant::now() + AMPLE;
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "the condition never held");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

async fn pid_in(file: &Path) -> u32 {
    eventually(|| fs::read_to_string(file).ok()?.strip_suffix('\n')?.parse().ok()).await
}

#[tokio::test]
async fn programs_get_the_given_environment_without_tokens() {
    let withheld =
        TOKEN_VARIABLES.iter().chain(&[RUNNER_VARIABLE, "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"]);
    let names = withheld.chain(&["KEPT", "SSH_AUTH_SOCK"]);
    let host = LocalHost::new(names.map(|name| (name.into(), "x".into())).collect());
    host.set_ssh_auth_sock("/new".into());
    let env = vec![("ADDED".into(), "y".into())];
    let output =
        host.run(HostCommand { program: "/usr/bin/env".into(), env, ..Default::default() }, AMPLE).await;
    assert_eq!(String::from_utf8_lossy(&output.unwrap().stdout), "ADDED=y\nKEPT=x\nSSH_AUTH_SOCK=/new\n");
    assert_eq!(host.environment().len(), 2);
}

#[tokio::test]
async fn input_and_output_larger_than_a_pipe_get_through() {
    let dir = tempfile::tempdir().unwrap();
    let stdin = vec![b'x'; 1 << 20];
    let command = |script| HostCommand { stdin: stdin.clone(), ..shell(dir.path(), script) };
    let output = host().run(command("cat; echo oops >&2; exit 3"), AMPLE).await.unwrap();
    assert!(output.stdout == stdin);
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(3), &b"oops\n"[..]));

    let flood = host().run(command("head -c 20000000 /dev/zero"), AMPLE).await.unwrap();
    assert!(flood.status.success());
    assert_eq!(flood.stdout.len() as u64, OUTPUT_LIMIT);
}

#[tokio::test]
async fn a_missing_program_is_named() {
    let command = HostCommand { program: "no-such-program".into(), ..Default::default() };
    let error = host().run(command, AMPLE).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert!(error.to_string().contains("no-such-program"));
}

#[tokio::test]
async fn a_command_past_its_limit_is_killed_with_its_children() {
    let dir = tempfile::tempdir().unwrap();
    let (host, pid_file) = (host(), dir.path().join("pid"));
    let run = host
        .run(shell(dir.path(), "trap '' TERM; sleep 300 & echo $! > pid; wait"), Duration::from_millis(50));
    // The clock cannot run out while the command is not polled.
    let mut run = std::pin::pin!(run);
    tokio::select! { biased; _ = &mut run => unreachable!(), () = async {} => {} }
    let pid = pid_in(&pid_file).await;
    assert_eq!(run.await.unwrap_err().kind(), ErrorKind::TimedOut);
    eventually(|| ProcessId::of(pid).is_none().then_some(())).await;
}

#[tokio::test]
async fn a_command_that_nobody_waits_for_any_more_is_ended() {
    let dir = tempfile::tempdir().unwrap();
    let (host, pid_file) = (host(), dir.path().join("pid"));
    let pid = tokio::select! {
        _ = host.run(shell(dir.path(), "sleep 300 & echo $! > pid; wait"), AMPLE) => unreachable!(),
        pid = pid_in(&pid_file) => pid,
    };
    eventually(|| ProcessId::of(pid).is_none().then_some(())).await;
}

#[tokio::test]
async fn a_background_job_does_not_hold_up_its_command() {
    let dir = tempfile::tempdir().unwrap();
    let output = host().run(shell(dir.path(), "sleep 300 & echo done"), AMPLE).await;
    host().end_runner(dir.path()).await.unwrap();
    assert_eq!(output.unwrap().stdout, b"done\n");
}

#[tokio::test]
async fn a_runner_is_started_reached_ended_and_reaped() {
    let temp = tempfile::tempdir().unwrap();
    let (host, dir) = (host(), temp.path());
    let script = "echo $$ > pid; cat > input; exec sleep 300";
    host.spawn_detached(HostCommand { stdin: b"7\n".to_vec(), ..shell(dir, script) }).await.unwrap();
    let id = ProcessId::of(pid_in(&dir.join("pid")).await).unwrap();
    assert_eq!(pid_in(&dir.join("input")).await, 7);
    assert!(id.is_alive());

    assert!(host.connect_runner(dir).await.unwrap().is_none());
    let path = socket::path_for(dir, "runner.sock");
    let _listener = socket::listen(&path).unwrap();
    assert!(host.connect_runner(dir).await.unwrap().is_some());

    host.end_runner(dir).await.unwrap();
    assert!(!id.is_alive() && !path.exists());
    // A zombie can still be signalled.
    eventually(|| test_kill_process(Pid::from_raw(id.pid.try_into().unwrap()).unwrap()).err()).await;
    host.end_runner(dir).await.unwrap();
}

#[tokio::test]
async fn only_a_regular_file_within_the_limit_is_read() {
    let temp = tempfile::tempdir().unwrap();
    let (host, dir) = (host(), temp.path());
    host.run(shell(dir, "mkfifo fifo; printf 1234 > file; ln -s nowhere link"), AMPLE).await.unwrap();
    for name in ["fifo", "link", "absent", "file/below", "."] {
        assert_eq!(host.read(&dir.join(name), 4).await.unwrap(), None, "{name}");
    }
    assert_eq!(host.read(&dir.join("file"), 4).await.unwrap().unwrap(), b"1234");
    assert_eq!(host.read(&dir.join("file"), 3).await.unwrap_err().kind(), ErrorKind::FileTooLarge);
    assert!(host.exists(&dir.join("link")).await.unwrap());
    assert!(host.write(&dir.join("fifo"), b"x").await.is_err());
}

#[tokio::test]
async fn a_write_keeps_links_and_modes() {
    let temp = tempfile::tempdir().unwrap();
    let (host, dir) = (host(), temp.path().join("new"));
    let (file, link) = (dir.join("file"), dir.join("link"));
    host.write(&file, b"old").await.unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o700)).unwrap();
    symlink(&file, &link).unwrap();
    host.write(&link, b"new").await.unwrap();
    assert_eq!(read(&file), "new");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o700);

    host.remove_dir(&dir).await.unwrap();
    host.remove_dir(&dir).await.unwrap();
    assert!(!host.exists(&dir).await.unwrap());
}
