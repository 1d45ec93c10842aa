use std::process::Command;

use coli_doubles::Match;
use coli_doubles::github::{GithubDouble, TOKEN};
use coli_protocol::{Outage, PullRequest, PullRequestState};
use coli_providers::ProviderError;
use coli_providers::forge::{Forge, Push};

use super::{BRANCH, Bench, outage};
use crate::git_remotes::script;

fn pull_of(branch: &str) -> PullRequest {
    let pr = PullRequest::builder().number(1).state(PullRequestState::Draft).title("Title").body("");
    pr.branch(branch).base("main").head("").build()
}

#[tokio::test]
async fn work_starts_from_the_base_as_github_has_it() {
    let b = Bench::new().await;
    let theirs = b.repo.commit("main", "b.txt", "new\n");
    assert_eq!(b.s.tip(&b.forge.start_point(b.root(), "main").await.unwrap()), theirs);
    assert_ne!(b.s.tip("main"), theirs);
    assert!(matches!(b.forge.start_point(b.root(), "develop").await, Err(ProviderError::NotFound(_))));
    assert_eq!(b.forge.fetch(b.root(), &pull_of(BRANCH)).await.unwrap(), None);
    let theirs = b.repo.commit(BRANCH, "c.txt", "new\n");
    assert_eq!(b.forge.fetch(b.root(), &pull_of(BRANCH)).await.unwrap(), Some(theirs));
    let mut of_a_fork = pull_of(BRANCH);
    of_a_fork.from_fork = true;
    assert_eq!(b.forge.fetch(b.root(), &of_a_fork).await.unwrap(), None);
}

#[tokio::test]
async fn the_token_is_gits_last_resort_and_is_never_stored() {
    let b = Bench::new().await;
    b.s.run(&["remote", "set-url", "origin", &format!("{}/acme/app.git", b.github.url())]);
    b.s.run(&["config", "--global", "credential.helper", "store"]);
    b.s.run(&["config", "--global", "trace2.normalTarget", b.s.home.join("commands").to_str().unwrap()]);
    let theirs = b.repo.commit("main", "b.txt", "new\n");
    assert_eq!(b.s.tip(&b.forge.start_point(b.root(), "main").await.unwrap()), theirs);
    let search = |text| Command::new("grep").args(["-rqF", text]).arg(&b.s.home).status().unwrap().success();
    assert!(search("x-access-token") && !search(TOKEN));

    b.github.set_token("the-operators-own");
    let (cause, _, said) = outage(b.forge.fetch(b.root(), &pull_of("main")).await);
    assert!(cause == Outage::LoggedOut && said.contains("GH_TOKEN"), "{said}");
    let own = "!f() { echo username=x-access-token; echo password=the-operators-own; }; f";
    b.s.run(&["config", "--global", "credential.helper", own]);
    assert_eq!(b.forge.fetch(b.root(), &pull_of("main")).await.unwrap(), Some(theirs));
}

#[tokio::test]
async fn a_hook_that_prints_its_environment_does_not_show_the_token() {
    let b = Bench::new().await;
    b.s.run(&["remote", "set-url", "origin", &format!("{}/acme/app.git", b.github.url())]);
    script(&b.root().join(".git/hooks/pre-push"), "env; env >&2; exit 1");
    let push =
        Push { branch: BRANCH.into(), head: b.s.commit(b.root(), "a.txt", "two\n"), expected_tip: None };
    let outcome = b.forge.push(b.root(), &push).await;
    let Err(ProviderError::Refused(said)) = outcome else { panic!("not refused: {outcome:?}") };
    assert!(said.contains("COLI_GIT_PASSWORD=[hidden]") && !said.contains(TOKEN), "{said}");
}

#[tokio::test]
async fn git_offers_the_token_to_no_other_host() {
    let (b, other) = (Bench::new().await, GithubDouble::start());
    b.s.run(&["remote", "set-url", "origin", &format!("{}/acme/app.git", other.url())]);
    assert_eq!(outage(b.forge.start_point(b.root(), "main").await).0, Outage::LoggedOut);

    b.s.run(&["remote", "set-url", "origin", &format!("{}/acme/app.git", b.github.url())]);
    let moved = format!("{}/acme/app.git/info/refs?service=git-upload-pack", other.url());
    b.github.fail(Match::any(), usize::MAX, coli_doubles::Reply::text(302, "").header("location", moved));
    assert_eq!(outage(b.forge.start_point(b.root(), "main").await).0, Outage::LoggedOut);
    assert!(other.count(Match::any()) >= 3);
    assert_eq!(other.count(Match::when(|request| request.authorization().is_some())), 0);
}
