//! Handovers, compaction, the curfew, and what keeps agents from starting.

use coli_protocol::*;

use super::{NOW, Rig};

#[test]
fn a_handover_a_compaction_and_a_curfew_are_each_a_key() {
    let mut rig = Rig::new();
    let key: IssueKey = rig.selected().parse().unwrap();
    let done = || Ok(reply::Done::default().into());
    assert_eq!(
        rig.keys("Hgpt-5.5\n").reply(done()),
        command::Handover::new(key.clone(), "gpt-5.5".into()).into()
    );
    assert_eq!(rig.keys("Zy").reply(done()), command::Compact::new(key).into());
    assert_eq!(
        rig.keys("T2h\n").reply(done()),
        command::Curfew::new().at(Timestamp(NOW.0 + 7_200_000)).into()
    );
    rig.keys("Tsoon\n").shows("is not a curfew");
}

#[test]
fn limits_quota_the_context_and_the_route_are_shown() {
    let mut rig = Rig::new();
    let (key, later) = (rig.selected(), Timestamp(NOW.0 + 3_600_000));
    let limit = Limit::builder().runtime("claude").model("opus").cause(LimitCause::OutOfQuota).reason("");
    let limit = limit.found_by(Owner::Task(key.parse().unwrap())).since(NOW).resets_at(later).retry_at(later);
    let quota = QuotaWindow::builder().runtime("codex").window("5h").used_percent(43).resets_at(later);
    for change in [
        ScheduleChange::Curfew { curfew: Some(later) },
        ScheduleChange::Limited(limit.build()),
        ScheduleChange::Quota(quota.build()),
    ] {
        rig.apply(Change::Schedule { change });
    }
    let (context, session) =
        (ContextFill::new(62, 100).unwrap(), super::sample::state().sessions().next().unwrap().id.clone());
    rig.apply(Change::Session { key: session, change: SessionChange::Context { context } });
    rig.change(&key, |task| {
        let spent = Exclusion::builder().cause(ExclusionCause::OutOfQuota).text("is out of quota").build();
        let candidates = vec![
            Candidate::builder().runtime("claude").excluded(spent).build(),
            Candidate::builder().runtime("codex").build(),
        ];
        task.route =
            Some(Route::builder().kind(SessionKind::Work).at(NOW).candidates(candidates).build().into());
        task.context = Some(context);
    });
    rig.keys("\n").shows("context 62%").shows("codex   chosen").shows("score 0 = order 0");
    rig.keys(":agents\n").pin("agents_limited");
}
