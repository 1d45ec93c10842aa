//! `:checkpoints`, `:gc`, `:audit`, the backup form, and the evidence on a task.

use coli_protocol::*;

use super::{NOW, Rig};

pub fn checkpoints(reason: &str) -> Outcome {
    let checkpoint = |number: u32| {
        let checkpoint =
            Checkpoint::builder().number(number).at(Timestamp(NOW.0 - 600_000 / u64::from(number)));
        checkpoint
            .reason(reason)
            .commit("1a2b3c4d5e6f")
            .head("c0ffee12345678")
            .uncommitted_files(3 - number)
            .build()
    };
    reply::Checkpoints::new((1..=3).map(checkpoint).collect()).into()
}

pub fn worktrees(reason: &str) -> Outcome {
    use WorktreeStanding::*;
    let rows = [
        (Live, None, "ENG-1 is working."),
        (Finished, Some(412_000_000), "ENG-2 has been done for 9 days."),
        (Unsaved, Some(90_000), reason),
        (Orphan, Some(1_300_000_000), "The task ENG-4 is gone."),
    ];
    let worktrees = rows.into_iter().zip(1..).map(|((standing, bytes, reason), number)| {
        let report =
            WorktreeReport::builder().path(format!("/src/app-worktrees/ENG-{number}")).repo("/src/app");
        report.standing(standing).removable(standing.is_removable()).reason(reason).maybe_bytes(bytes).build()
    });
    reply::Worktrees::new(worktrees.collect()).into()
}

pub fn audit(text: &str) -> Outcome {
    let rows = [(AuditKind::Command, "send", "text", text), (AuditKind::Effect, "push", "commit", "c0ffee")];
    let audit = rows.into_iter().zip(1..).map(|((kind, action, name, value), number)| {
        let details = [("key".into(), "ENG-4".into()), (name.into(), value.into())];
        AuditEntry::builder()
            .number(number)
            .at(NOW)
            .kind(kind)
            .action(action)
            .details(details.into())
            .previous("")
            .build()
    });
    reply::Audit::new(audit.collect()).into()
}

#[test]
fn a_rewind_asks_first() {
    let mut rig = Rig::new();
    let key: IssueKey = rig.selected().parse().unwrap();
    assert_eq!(
        rig.keys("C").reply(Ok(checkpoints("after a turn"))),
        command::Checkpoints::new(key.clone()).into()
    );
    rig.pin("checkpoints");
    assert!(rig.keys("j\n").shows("back to checkpoint 2, of 2026-03-02 13:55?").sent.is_empty());
    assert_eq!(rig.keys("y").reply(Ok(reply::Done::default().into())), command::Rewind::new(key, 2).into());
}

#[test]
fn gc_removes_only_what_can_go_and_reports_each_reply() {
    let mut rig = Rig::new();
    rig.keys(":gc\n").reply(Ok(worktrees("It has uncommitted work in notes.txt.")));
    rig.pin("gc");
    assert!(
        rig.keys("GX")
            .shows("That one stays.")
            .keys("A")
            .shows("Remove 2 worktrees, 1.7 GB?")
            .sent
            .is_empty()
    );
    let path = |command| if let Command::RemoveWorktree { path, .. } = command { path } else { panic!() };
    assert!(
        path(rig.keys("y").shows("[1/2] Removing").reply(Err(Error::wrong_state("It is locked."))))
            .ends_with("ENG-4")
    );
    let kept = reply::Kept::new("/kept/1".into()).into();
    assert!(path(rig.shows("[2/2] Removing").reply(Ok(kept))).ends_with("ENG-2"));
    rig.shows("Removed 1 worktree, 412 MB. Files are kept in /kept/1. Left 1: It is locked.")
        .reply(Ok(worktrees("")));
    assert_eq!(rig.keys("t").sent[0].0, command::ListWorktrees::new().older_than_days(0).into());
}

#[test]
fn the_audit_log_is_read_and_verified() {
    let mut rig = Rig::new();
    rig.keys(":audit\n").reply(Ok(audit("Use -v as well")));
    rig.pin("audit");
    let verdict = AuditVerdict::builder().intact(1).head("").first_altered(2).build();
    assert_eq!(rig.keys("v").reply(Ok(verdict.into())), command::VerifyAudit::new().into());
    rig.shows("Entry 2 of the audit log is the first that is altered");
}

#[test]
fn a_backup_goes_beside_the_repository() {
    let mut rig = Rig::new();
    let sent = &rig.keys(":config\nB\n").sent;
    assert_eq!(sent.last().unwrap().0, command::Backup::new("/src/coli-2026-03-02.tar.gz".into()).into());
}

#[test]
fn the_checks_tab_has_the_evidence_and_says_when_it_is_void() {
    let mut rig = Rig::new();
    rig.change("ENG-4", |task| {
        let criterion =
            Criterion::builder().text("The README says so").met(false).reason("It does not.").build();
        let evidence = Evidence::builder()
            .flags(vec![
                Flag::builder().kind(FlagKind::DeletedTest).path("tests/sum.py").detail("test_sum").build(),
            ])
            .trial(Trial::builder().outcome(TrialOutcome::PassesWithoutChange).base("beef").build())
            .judgement(Judgement::builder().model("claude/opus").criteria(vec![criterion]).build());
        let passed = |name, command| {
            CheckResult::builder().name(name).command(command).passed(true).output("ok").build()
        };
        task.evidence = Some(evidence.build().into());
        task.checked_commit = Some("c0ffee12345678".into());
        task.checks = vec![passed("test", "pytest")];
        task.setup = Some(passed("setup", "uv sync").into());
    });
    rig.keys(":task ENG-4\nlll").pin("evidence");
    rig.change("ENG-4", |task| task.checks_void = true);
    rig.shows("void: this is about c0ffee1234");
}

#[test]
fn the_checks_tab_has_a_red_base_and_the_checks_that_noticed_the_change() {
    let mut rig = Rig::new();
    rig.change("ENG-4", |task| {
        let lint = CheckResult::builder().name("lint").command("ruff check").passed(false).exit_code(1);
        let lint = lint.output("old.py:1: F401").build();
        let base = BaseRun::builder().commit("beef5678901234").checks(vec![lint.clone()]).is_to_blame(true);
        let breakage = Breakage::builder().outcome(BreakageOutcome::Noticed).noticed_by(vec!["test".into()]);
        let evidence = Evidence::builder()
            .base(base.explanation("An import is unused.").build())
            .breakage(breakage.build());
        task.evidence = Some(evidence.build().into());
        task.checked_commit = Some("c0ffee12345678".into());
        task.checks = vec![lint];
        task.package = Some("web".into());
    });
    rig.keys(":task ENG-4\nlll").pin("red_base");
}

#[test]
fn the_config_view_gives_the_repository_this_shells_variables() {
    let mut rig = Rig::new();
    let sent = &rig.keys(":config\nv").sent;
    assert_eq!(
        sent.last().unwrap().0,
        command::UpdateEnvironment::new().root(Some("/src/app".into())).into()
    );
}
