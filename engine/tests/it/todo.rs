//! The todo list, and its ranking.

use std::time::Duration;

use coli_engine::protocol::{ErrorCode, NewIssue, Todo, command};
use coli_engine::runtime::{Access, Ending};
use serde_json::json;

use crate::bench::{Bench, assert_has, eventually};

const SCORED: [&str; 2] = ["issue:LOC-2", "issue:LOC-1"];

impl Bench {
    async fn with_two_issues(self) -> Self {
        self.file("Plain", &[]).await;
        self.create_issue(NewIssue::builder().title("Urgent").priority(1.try_into().unwrap()).build())
            .await
            .unwrap();
        self
    }

    async fn todo_at_rest(&self) -> Todo {
        let todo = async || self.mirror().await.state().todo().filter(|todo| todo.session.is_none()).cloned();
        eventually(async || todo().await.is_some()).await;
        todo().await.unwrap()
    }
}

fn keys(todo: &Todo) -> Vec<&str> {
    todo.items.iter().map(|item| item.key.as_str()).collect()
}

#[tokio::test]
async fn the_scores_land_first_and_a_ranking_can_add_nothing() {
    let bench =
        Bench::with(|config| config.todo.prompt = Some("Oldest first.".into())).await.with_two_issues().await;
    let todo = bench.ok(command::RefreshTodo::new(true)).await.todo;
    assert_eq!((keys(&todo), todo.is_ranked), (SCORED.into(), false));

    let turn = bench.turn().await;
    assert!(turn.brief().access == Access::NoTools && !turn.brief().cwd.starts_with(&bench.repo));
    assert!(turn.prompt().contains("Oldest first.") && !turn.prompt().contains("First comes whatever"));
    assert_has(turn.prompt(), "You cannot add anything");
    turn.conclude(json!({"items": [{"key": "issue:LOC-9"}, {"key": "issue:LOC-1"}, {"key": "issue:LOC-2"}]}));
    let todo = bench.todo_at_rest().await;
    assert_eq!((keys(&todo), todo.is_ranked), (vec!["issue:LOC-1", "issue:LOC-2"], true));
    assert_has(&todo.notes[0], "1 named nothing");
}

#[tokio::test]
async fn a_ranking_that_fails_or_is_stopped_costs_only_the_ranking() {
    let bench = Bench::start().await.with_two_issues().await;
    for ending in
        [Some(Ending::Died { reason: "Killed.".into() }), Some(Ending::finished("No result.")), None]
    {
        bench.ok(command::RefreshTodo::new(true)).await;
        let turn = bench.turn().await;
        match ending {
            Some(ending) => turn.end(ending),
            None => drop(tokio::join!(bench.ok(command::CancelRanking::new()), turn.stopped())),
        }
        let todo = bench.todo_at_rest().await;
        assert_eq!((keys(&todo), todo.is_ranked), (SCORED.into(), false));
        assert_has(&todo.notes[0], "order of the scores");
    }
}

#[tokio::test]
async fn the_clock_renews_the_list_unless_that_is_off() {
    let mut bench =
        Bench::with(|config| (config.todo.enabled, config.todo.refresh) = (false, Duration::from_hours(1)))
            .await
            .with_two_issues()
            .await;
    let refusal = bench.refused(command::RefreshTodo::new(true)).await;
    assert_eq!((refusal.code, bench.mirror().await.state().todo()), (ErrorCode::Config, None));
    assert_has(&refusal.message, "`todo.enabled`");
    assert_eq!(bench.refused(command::GetTodo::new()).await, refusal);

    bench.config.todo.enabled = true;
    bench.restart().await;
    bench.turn().await.conclude(json!({"items": [{"key": "issue:LOC-1"}]}));
    assert!(bench.todo_at_rest().await.items[1].is_left_out);
}
