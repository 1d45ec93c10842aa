//! A mirror takes each delta once and in order, or says why not.

use coli_protocol::*;

use crate::records::*;

fn delta(version: u64, change: Change) -> Update {
    Update::Delta(Delta::new(Version(version), change).into())
}

fn note(text: impl Into<String>) -> Change {
    task_change(TaskChange::Activity(Activity::new(AT, ActivityKind::Note, text)))
}

fn notes(mirror: &Mirror) -> Vec<&str> {
    mirror.state().task(&key("loc-1")).unwrap().activity.iter().map(|line| line.text.as_str()).collect()
}

fn at_version_5() -> Mirror {
    Mirror::from(Snapshot::new(Version(5), state()))
}

#[test]
fn a_repeated_delta_is_skipped() {
    let mut mirror = at_version_5();
    for (version, text) in [(6, "a"), (6, "a"), (7, "b"), (3, "old")] {
        mirror.update(delta(version, note(text))).unwrap();
    }
    assert_eq!((mirror.version(), notes(&mirror)), (Version(7), vec!["a", "b"]));
}

#[test]
fn a_gap_changes_nothing_and_the_tail_closes_it() {
    let mut mirror = at_version_5();
    assert_eq!(
        mirror.update(delta(7, note("b"))),
        Err(MirrorError::Gap { have: Version(5), got: Version(7) })
    );
    assert_eq!(mirror, at_version_5());
    mirror.update(delta(6, note("a"))).unwrap();
    mirror.update(delta(7, note("b"))).unwrap();
    assert_eq!(notes(&mirror), ["a", "b"]);
}

#[test]
fn a_delta_that_does_not_fit_changes_nothing() {
    let other_task = |change| Change::Task { key: key("LOC-9"), change };
    let other_session = Change::Session { key: SessionId::new("s9"), change: SessionChange::Removed };
    let cases = [
        (created(bare_task()), ApplyError::Exists("LOC-1".into())),
        (
            session_change(SessionChange::Created { session: session().into() }),
            ApplyError::Exists("s1".into()),
        ),
        (other_task(TaskChange::Activity(activity())), ApplyError::Missing("LOC-9".into())),
        (other_task(TaskChange::Removed), ApplyError::Missing("LOC-9".into())),
        (
            Change::Proposal { key: ProposalId::new("d9"), change: ProposalChange::Removed },
            ApplyError::Missing("d9".into()),
        ),
        (other_session, ApplyError::Missing("s9".into())),
    ];
    for (change, error) in cases {
        let mut mirror = at_version_5();
        assert_eq!(mirror.update(delta(6, change)), Err(MirrorError::Diverged(error)));
        assert_eq!(mirror, at_version_5());
    }
}

#[test]
fn a_snapshot_replaces_everything_even_with_an_earlier_version() {
    let mut mirror = at_version_5();
    let snapshot = Snapshot::new(Version(2), State::default());
    mirror.update(Update::Snapshot(snapshot.clone().into())).unwrap();
    assert_eq!(mirror.snapshot(), &snapshot);
}

#[test]
fn every_entity_can_be_taken_away_again() {
    let mut mirror = at_version_5();
    let changes = [
        task_change(TaskChange::Removed),
        session_change(SessionChange::Removed),
        proposal_change(ProposalChange::Removed),
        Change::Schedule { change: ScheduleChange::Released(Grant::new(key("LOC-1"), 2)) },
        health_change(HealthChange::Recovered),
    ];
    for (version, change) in (6..).zip(changes) {
        mirror.update(delta(version, change)).unwrap();
    }
    assert_eq!(mirror.state(), &State::default());
}

#[test]
fn a_task_keeps_only_its_latest_activity() {
    let mut mirror = at_version_5();
    for version in 6..=20 {
        mirror.update(delta(version, note(version.to_string()))).unwrap();
    }
    assert_eq!(notes(&mirror), ["16", "17", "18", "19", "20"]);
}
