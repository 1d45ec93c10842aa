//! Validation and the seal.

use std::sync::Arc;

use coli_protocol::{Plan, PlanId};
use coli_runtimes::Claude;
use serde_json::{Value, json};

use crate::kinds::plan::graph::validate;
use crate::settings::{Agents, Settings};

fn checked(draft: &str, revision: u64) -> Plan {
    let mut plan = Plan::builder()
        .id(PlanId::new("plan-1"))
        .title("T")
        .repo("app")
        .repo_path("/app")
        .draft(draft)
        .revision(revision)
        .build();
    validate(&mut plan, &Settings::default(), &Agents::new(Vec::new(), vec![Arc::new(Claude)]));
    plan
}

fn with_issues(issues: Value) -> Plan {
    checked(&format!("Prose.\n\n```plan\n{}\n```\n", json!({"issues": issues})), 1)
}

#[test]
fn an_invalid_plan_names_each_problem_and_has_no_hash() {
    let cases = [
        (json!([]), "from 1 to 100 issues"),
        (json!([{"title": "A"}, {"title": " a "}]), "issues 1 and 2 have the same title"),
        (json!([{"title": " "}]), "title of issue 1"),
        (json!([{"title": "A", "blockedBy": ["B"]}]), r#""A": the blocker "B" is not"#),
        (json!([{"title": "A", "blockedBy": ["A"]}]), r#"cycle: "A" waits for "A"."#),
        (
            json!([{"title": "C", "blockedBy": ["A"]}, {"title": "A", "blockedBy": ["B"]}, {"title": "B", "blockedBy": ["A"]}]),
            r#"cycle: "A" waits for "B" waits for "A"."#,
        ),
        (json!([{"title": "A", "repo": "web"}]), r#"repository "web" is not one of app"#),
        (json!([{"title": "A", "model": "sonet"}]), r#"knows the model "sonet""#),
        (json!([{"title": "A", "model": "claude/a --b"}]), "knows the model"),
        (json!([{"title": "A", "milestone": "Beta"}]), r#"milestone "Beta" is not"#),
        (json!([{"title": "A", "scope": ["../web"]}]), "not inside the repository"),
        (json!([{"title": "A", "blocked_by": []}]), "unknown field `blocked_by`"),
        (json!([{"title": "A", "priority": 9}]), "priority 9"),
    ];
    for (issues, problem) in cases {
        let plan = with_issues(issues);
        assert!(
            plan.problems.len() == 1 && plan.problems[0].contains(problem),
            "{:?} lacks {problem}",
            plan.problems
        );
        assert_eq!((plan.hash, plan.issues), (None, vec![]));
    }
    assert_eq!(
        with_issues(json!([{"title": "A", "repo": "web", "scope": ["/"]}, {"title": "A"}])).problems.len(),
        3
    );
}

#[test]
fn a_draft_has_exactly_one_fence_which_ends_where_its_json_does() {
    let fence = "```plan\n{\"issues\": [{\"title\": \"A\", \"description\": \"```sh\\nls\\n```\"}]}\n```";
    let plan = checked(&format!("Before.\n\n{fence}\n\nAfter.\n"), 1);
    assert_eq!(
        (plan.prose().as_str(), plan.issues[0].description.as_str()),
        ("Before.\n\nAfter.", "```sh\nls\n```")
    );
    assert!(checked("Prose.", 1).problems[0].contains("no `plan` fence"));
    assert!(
        checked(&format!("{fence}\n{fence}"), 1).problems[0]
            .contains("on line 4 cannot be read: it is the second")
    );
}

#[test]
fn waves_follow_the_blockers_and_only_parallel_overlaps_are_reported() {
    let plan = with_issues(json!([
        {"title": "D", "blockedBy": ["b", "C"], "scope": ["src"], "model": "opus"},
        {"title": "A", "scope": ["src"]},
        {"title": "B", "blockedBy": ["A"], "scope": ["src/a"]},
        {"title": "C", "blockedBy": ["A"], "scope": ["src/ab", "src/a/x.rs"]},
    ]));
    assert_eq!(
        Vec::from_iter(plan.issues.iter().map(|it| (it.title.as_str(), it.wave))),
        [("A", 1), ("B", 2), ("C", 2), ("D", 3)]
    );
    assert_eq!(plan.overlaps, [r#""B" and "C" overlap in src/a/x.rs, so they will not run together."#]);
    assert!(plan.hash.is_some());
}

#[test]
fn the_seal_covers_the_revision_and_all_of_the_draft() {
    let draft = with_issues(json!([{"title": "A"}])).draft;
    let hashes = [(&draft, 1), (&draft, 1), (&draft, 2), (&draft.replace("Prose", "Verse"), 1)]
        .map(|(draft, revision)| checked(draft, revision).hash.unwrap());
    assert!(
        hashes[0].len() == 64 && hashes[0] == hashes[1] && hashes[0] != hashes[2] && hashes[0] != hashes[3]
    );
}

#[test]
fn fuzz_drafts() {
    let seed =
        with_issues(json!([{"title": "A", "scope": ["db/"]}, {"title": "B", "blockedBy": ["A"]}])).draft;
    let reopened = format!("{} ```plan\n[]\n```\n", seed.trim_end());
    assert_eq!(checked(&reopened, 1).hash, None);
    coli_fuzz::text(&[&seed, &reopened], |draft| {
        let plan = checked(draft, 1);
        assert_eq!(plan.hash.is_some(), plan.problems.is_empty());
        let has_fence = plan.prose().lines().any(|line| line.trim() == "```plan");
        assert!(plan.hash.is_none() || !has_fence, "{draft:?}");
    });
}
