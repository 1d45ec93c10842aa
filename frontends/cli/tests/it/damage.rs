//! A store that is damaged, newer, or unreadable in part.

use std::fs;

use coli_protocol::ErrorCode;
use rusqlite::Connection;
use serde_json::json;

use crate::world::{World, each};

/// Three queued tasks, and no daemon.
fn stopped_world() -> World {
    let world = World::new();
    world.ok(&["pause"]);
    for key in ["LOC-1", "LOC-2", "LOC-3"] {
        world.ok(&["issue", "add", key]);
        world.ok(&["dispatch", key]);
    }
    world.ok(&["backup", "../before.tar.gz"]);
    world.ok(&["daemon", "stop"]);
    world
}

fn store(world: &World) -> Connection {
    Connection::open(world.state_dir().join("state.db")).unwrap()
}

#[test]
fn a_file_that_is_cut_short_is_named_and_kept_and_the_way_back_works() {
    for name in ["state.db", "tracker.db", "forge.db"] {
        let world = stopped_world();
        let file = world.state_dir().join(name);
        let mut bytes = fs::read(&file).unwrap();
        bytes.truncate(bytes.len() - 20);
        fs::write(&file, &bytes).unwrap();

        world.coli(&["ls"]).refuses(1, &format!("{} is damaged", file.display())).notes("coli restore");
        assert!(fs::read(&file).unwrap() == bytes);
        world.ok(&["restore", "../before.tar.gz", "--yes"]);
        assert_eq!(each(&world.json(&["ls"]), "key"), ["LOC-1", "LOC-2", "LOC-3"]);
    }
}

#[test]
fn a_store_from_a_newer_version_is_refused_untouched() {
    let world = stopped_world();
    store(&world).pragma_update(None, "user_version", 9999).unwrap();
    let bytes = || fs::read(world.state_dir().join("state.db")).unwrap();
    let before = bytes();
    world.coli(&["ls"]).refuses(1, "newer version of coli");
    assert!(bytes() == before);
}

#[test]
fn an_unreadable_record_hides_no_others_and_is_never_written_over() {
    for damage in ["record = '[{'", "notes = '7'"] {
        let world = stopped_world();
        store(&world)
            .execute(&format!("UPDATE entities SET {damage} WHERE entity = 'task/LOC-2'"), [])
            .unwrap();
        store(&world).execute("UPDATE activity SET line = '?' WHERE task = 'LOC-1'", []).unwrap();
        let kept_in = |table| {
            let count = format!("SELECT count(*) FROM {table} WHERE {damage}");
            store(&world).query_row(&count, [], |row| row.get::<_, u32>(0)).unwrap()
        };

        assert_eq!(each(&world.json(&["ls"]), "key"), ["LOC-1", "LOC-3"]);
        crate::world::eventually("the warning", || {
            world.ok(&["daemon", "status"]).contains("Cannot read task/LOC-2").then_some(())
        });
        world.coli(&["logs", "LOC-1"]).exits(0).prints("[This line cannot be read.]");
        world.coli(&["show", "LOC-2"]).refuses(1, "state.db").notes("forget the task");
        let diff = json!({"type": "diff", "key": "LOC-2"});
        assert_eq!(world.socket().unwrap().request(&diff).unwrap().unwrap_err().code, ErrorCode::WrongState);
        let why = json!({"type": "why", "key": "LOC-2"});
        assert_eq!(world.socket().unwrap().request(&why).unwrap().unwrap_err().code, ErrorCode::WrongState);
        let dispatch = json!({"type": "dispatch", "key": "LOC-2", "root": world.repo});
        assert_eq!(
            world.socket().unwrap().request(&dispatch).unwrap().unwrap_err().code,
            ErrorCode::WrongState
        );
        assert_eq!(kept_in("entities"), 1);

        world.ok(&["forget", "LOC-2", "--yes"]);
        world.ok(&["dispatch", "LOC-2"]);
        assert_eq!((kept_in("entities"), kept_in("set_aside")), (0, 1));
        assert_eq!(world.task("LOC-2")["status"], "queued");
    }
}

#[test]
fn an_unreadable_proposal_can_be_discarded() {
    let world = stopped_world();
    let damage = "UPDATE entities SET entity = 'proposal/p-1a', record = '[{' WHERE entity = 'task/LOC-2'";
    store(&world).execute(damage, []).unwrap();

    world.ok(&["daemon", "start"]);
    crate::world::eventually("the warning", || {
        world.ok(&["daemon", "status"]).contains("Cannot read proposal/p-1a").then_some(())
    });
    world.coli(&["proposal", "show", "p-1a"]).exits(1).notes("discard the proposal");
    world.ok(&["proposal", "discard", "P-1A"]);
    world.coli(&["proposal", "discard", "p-1a"]).exits(1).notes("No proposal \"p-1a\". `coli proposal list`");
}

#[test]
fn a_list_that_lacks_an_unreadable_record_says_so() {
    for (kind, entity) in
        [("plan", "plan/plan-1a"), ("proposal", "proposal/p-1a"), ("review", "review/a/b#1")]
    {
        let world = stopped_world();
        let damage = "UPDATE entities SET entity = ?1, record = '[{' WHERE entity = 'task/LOC-2'";
        store(&world).execute(damage, [entity]).unwrap();
        let warning = format!("Cannot read {entity}");

        world.ok(&["daemon", "start"]);
        crate::world::eventually("the warning", || {
            world.ok(&["daemon", "status"]).contains(&warning).then_some(())
        });
        world.coli(&[kind, "list"]).exits(0).notes(&warning);
    }
}

#[test]
fn an_unreadable_schedule_starts_no_agent() {
    let world = stopped_world();
    store(&world).execute("UPDATE entities SET record = '?' WHERE entity = 'schedule'", []).unwrap();
    assert_eq!(world.json(&["daemon", "start"])["pause"], "requested");
    assert_eq!(world.json(&["why", "LOC-1"])["waits_for"], "unpause");
}

#[test]
fn a_stop_leaves_nothing_in_a_log_where_damage_would_go_unseen() {
    let world = stopped_world();
    for name in ["state.db-wal", "tracker.db-wal", "forge.db-wal"] {
        assert_eq!(fs::read(world.state_dir().join(name)).unwrap_or_default().len(), 0, "{name}");
    }
}
