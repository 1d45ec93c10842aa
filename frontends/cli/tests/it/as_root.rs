//! What takes root to stage: a disk that is really full or read-only, and another user.

use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use coli_model_server::{Gate, Reply};
use rustix::process::Uid;

use crate::real_claude::Rig;
use crate::world::{World, each, eventually};

/// A small file system, for as long as this lives.
struct Disk(PathBuf);

impl Disk {
    fn under(world: &World) -> Self {
        Self::at(world.state_dir())
    }

    fn at(dir: PathBuf) -> Self {
        let disk = Self(dir);
        fs::create_dir_all(&disk.0).unwrap();
        disk.run("mount", &["-t", "tmpfs", "-o", "size=16m", "tmpfs"]);
        disk
    }

    fn run(&self, program: &str, args: &[&str]) {
        assert!(
            Command::new(program).args(args).arg(&self.0).status().unwrap().success(),
            "{program} {args:?}"
        );
    }

    fn fill(&self) {
        assert_eq!(
            fs::write(self.0.join("filler"), vec![1; 17 << 20]).unwrap_err().kind(),
            ErrorKind::StorageFull
        );
    }

    fn make_room(&self) {
        fs::remove_file(self.0.join("filler")).unwrap();
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.run("umount", &["--lazy"]);
    }
}

#[test]
fn a_full_disk_refuses_commands_and_the_work_goes_on_when_there_is_room() {
    let gate = Gate::new();
    let words = "More than the spool's last page has room for. ".repeat(40);
    let talkative = (0..4).map(|_| Reply::bash("true").saying(&words));
    let rig = Rig::working([Reply::bash("true").held_at(&gate)].into_iter().chain(talkative));
    let (world, disk) = (&rig.world, Disk::under(&rig.world));
    rig.dispatch();
    let spare = world.manual_task("Spare");
    world.git(&["-C", spare["worktree"].as_str().unwrap(), "commit", "--allow-empty", "-m", "Kept"]);
    world.ok(&["forget", "LOC-2", "--yes"]);
    gate.wait_until_reached();
    let (daemon, spool) = (world.daemon_pid(), spool_in(&disk.0));

    disk.fill();
    for command in [&["send", "LOC-1", "Refused"][..], &["issue", "add", "Refused"], &["pause"]] {
        world.coli(command).refuses(1, "is full. Free some space");
    }
    assert_eq!(world.task("LOC-1")["status"], "working");
    world.ok(&["gc", "--yes"]);
    assert!(!Path::new(spare["worktree"].as_str().unwrap()).exists(), "gc is a way to make room");
    gate.release();
    eventually("the spool to stop at the end of a page", || {
        spool.metadata().unwrap().len().is_multiple_of(4096).then_some(())
    });

    disk.make_room();
    let task = rig.draft();
    assert_eq!((each(&task["spend"], "kind"), each(&task["messages"], "text")), (vec!["work"], vec![]));
    assert_eq!(world.ok(&["logs", "LOC-1"]).matches(words.trim()).count(), 4);
    assert_eq!((world.ok(&["issue", "add", "Taken"]).trim(), world.daemon_pid()), ("LOC-3", daemon));
    world.ok(&["daemon", "stop"]);
}

fn spool_in(state_dir: &Path) -> PathBuf {
    fs::read_dir(state_dir.join("runners")).unwrap().next().unwrap().unwrap().path().join("spool.jsonl")
}

#[test]
fn no_daemon_starts_on_a_disk_that_is_full_or_read_only_and_nothing_is_lost() {
    let world = World::new();
    let disk = Disk::under(&world);
    world.ok(&["issue", "add", "Kept"]);
    let stop = || {
        world.ok(&["daemon", "stop"]);
        eventually("no process", || world.processes().is_empty().then_some(()));
    };
    stop();

    disk.fill();
    world.coli(&["issue", "add", "Refused"]).refuses(1, "space");
    disk.make_room();
    stop();
    disk.run("mount", &["-o", "remount,ro"]);
    world
        .coli(&["issue", "add", "Refused"])
        .refuses(1, "Read-only file system")
        .notes(&disk.0.to_string_lossy());
    disk.run("mount", &["-o", "remount,rw"]);
    assert_eq!(each(&world.json(&["issue", "list"]), "title"), ["Kept"]);
    stop();
}

#[test]
fn another_user_can_neither_read_the_state_nor_use_the_socket() {
    let world = World::new();
    let open_up = |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    // On Linux each thread has credentials of its own.
    let as_nobody = |test: &(dyn Fn() + Sync)| {
        let become_nobody = || rustix::thread::set_thread_uid(Uid::from_raw(65534)).unwrap();
        std::thread::scope(|scope| drop(scope.spawn(|| (become_nobody(), test()))));
    };
    world.ok(&["issue", "add", "Private"]);
    world
        .state_dir()
        .ancestors()
        .skip(1)
        .take_while(|dir| dir.starts_with(&world.root))
        .for_each(|dir| open_up(dir, 0o755));
    as_nobody(&|| {
        assert!(world.state_dir().is_dir(), "only coli's own permissions are in the way");
        for file in ["state.db", "tracker.db", "coli.log"] {
            assert_eq!(
                fs::read(world.state_dir().join(file)).unwrap_err().kind(),
                ErrorKind::PermissionDenied
            );
        }
        assert_eq!(world.socket().err().map(|error| error.kind()), Some(ErrorKind::PermissionDenied));
    });

    open_up(&world.state_dir(), 0o755);
    open_up(&coli_os::socket::path_for(&world.state_dir(), "coli.sock"), 0o777);
    as_nobody(&|| assert!(world.socket().is_err_and(|error| error.kind() != ErrorKind::PermissionDenied)));
    assert!(
        fs::read_to_string(world.state_dir().join("coli.log")).unwrap().contains("another user's connection")
    );
}

#[test]
fn worktrees_go_to_the_state_directory_when_the_repositorys_parent_is_read_only() {
    let world = World::new();
    let parent = Disk::at(world.root.join("workspaces"));
    let own = Disk::at(parent.0.join("app"));
    world.add_repo("workspaces/app");
    parent.run("mount", &["-o", "remount,ro"]);
    let task = world.coli_with(&["run", "--manual", "--json", "By hand"], |it| it.current_dir(&own.0));
    let worktree = PathBuf::from(task.exits(3).json()["worktree"].as_str().unwrap());
    assert!(worktree.starts_with(world.state_dir()) && worktree.join("README.md").exists(), "{worktree:?}");
}
