//! The audit log: what joins it, and what shows when it is altered.

use coli_engine::protocol::{AuditEntry, Recipient, command};
use sha2::{Digest, Sha256};

use crate::bench::{Bench, assert_has, eventually};

async fn entries(bench: &Bench) -> Vec<AuditEntry> {
    bench.ok(command::Audit::new().after(0)).await.audit
}

#[tokio::test]
async fn commands_and_outward_effects_join_it_without_their_secrets() {
    let mut bench = Bench::stopped();
    let environment =
        [bench.environment(), vec![("DEPLOY_TOKEN".into(), "known-\"secret-1".into())]].concat();
    bench.restart_as(bench.builder().environment(environment)).await;
    let key = bench.drafted("Add a flag").await;
    bench.say(&key, "Use known-\"secret-1 and\nDB_PASSWORD=pasted-secret-2", false).await;
    bench.land(&key).await;
    bench.request(command::Send::new(Recipient::Task(key.clone()), "Late".into(), true)).await.unwrap_err();
    bench.why(&key).await;
    eventually(async || {
        entries(&bench).await.iter().any(|it| it.details.values().any(|value| value == "completed"))
    })
    .await;

    let log = entries(&bench).await;
    let summary = log.iter().filter(|it| !it.action.ends_with("e_issue") || it.action == "create_issue");
    let summary =
        summary.filter(|it| it.action != "assign_issue").map(|it| format!("{} {}", it.kind, it.action));
    assert_eq!(
        summary.collect::<Vec<_>>().join(", "),
        "command create_issue, effect create_issue, command dispatch, attempt push, effect push, attempt open_draft, \
         effect open_draft, command send, command ready, attempt mark_ready, effect mark_ready, command land, \
         attempt merge, effect merge, command send, failure send"
    );
    let text = serde_json::to_string(&log).unwrap();
    assert_has(&text, r"Use [hidden] and\nDB_PASSWORD=[hidden]");
    assert!(
        log.windows(2).all(|pair| pair[1].previous == pair[0].hash && pair[1].number == pair[0].number + 1)
    );
}

#[tokio::test]
async fn the_first_altered_entry_is_found() {
    let rehashed = |db: &rusqlite::Connection, number: u32| {
        let forge = "SELECT replace(entry, 'pause', 'other') FROM audit WHERE number = ?";
        let entry: String = db.query_row(forge, [number], |row| row.get(0)).unwrap();
        let hash: String = Sha256::digest(&entry).iter().map(|byte| format!("{byte:02x}")).collect();
        db.execute("UPDATE audit SET entry = ?, hash = ? WHERE number = ?", (entry, hash, number)).unwrap();
    };
    for (sql, forged, expected) in [
        ("", None, None),
        ("UPDATE audit SET entry = replace(entry, 'pause', 'other') WHERE number >= 2", None, Some(2)),
        ("UPDATE audit SET entry = '{' WHERE number = 3", None, Some(3)),
        ("DELETE FROM audit WHERE number = 1", None, Some(1)),
        ("DELETE FROM audit WHERE number >= 3", None, Some(3)),
        ("INSERT INTO audit SELECT 5, entry, hash FROM audit WHERE number = 4", None, Some(5)),
        ("", Some(2), Some(2)),
        ("", Some(4), Some(4)),
    ] {
        let bench = Bench::start().await;
        for _ in 0..4 {
            bench.ok(command::Pause::new()).await;
        }
        let db = rusqlite::Connection::open(bench.home.join("state/state.db")).unwrap();
        db.execute_batch(sql).unwrap();
        forged.into_iter().for_each(|number| rehashed(&db, number));
        // Going on covers nothing up.
        for _ in 0..2 {
            let verdict = bench.ok(command::VerifyAudit::new()).await;
            assert_eq!(verdict.first_altered, expected, "{sql} {forged:?}");
            bench.ok(command::Unpause::new()).await;
        }
        assert!(!entries(&bench).await.is_empty());
    }
}
