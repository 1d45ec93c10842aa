use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use coli_doubles::github::{OPERATOR, TOKEN, failures};
use coli_doubles::{Failure, Match, Reply, Server};
use coli_protocol::Outage;
use coli_providers::github::{GithubApi, Pace};
use coli_providers::http::Method;
use coli_providers::{ProviderError, Result};
use serde_json::{Value, json};

use super::{BRISK, Bench, api, outage};
use crate::sandbox::{Sandbox, assert_refused, read, write};

async fn rest(api: &GithubApi) -> Result<Value> {
    api.rest(Method::GET, "/repos/acme/app/nothing", None).await
}

#[tokio::test]
async fn each_kind_of_host_gets_only_its_own_token_in_order() {
    let b = Bench::new().await;
    let server = format!("{}/api/v3", b.github.url());
    for (url, path, tokens) in [
        (b.github.url(), "/graphql", [("GH_TOKEN", TOKEN), ("GITHUB_TOKEN", "no")]),
        (b.github.url(), "/graphql", [("GH_TOKEN", " "), ("GITHUB_TOKEN", &format!("{TOKEN}\r\n"))]),
        (&server, "/api/graphql", [("GH_TOKEN", "no"), ("GITHUB_ENTERPRISE_TOKEN", TOKEN)]),
        (&server, "/api/graphql", [("GH_ENTERPRISE_TOKEN", TOKEN), ("GITHUB_ENTERPRISE_TOKEN", "no")]),
    ] {
        let forge = b.forge_on(api(&b.s, url, &tokens, BRISK));
        assert_eq!(forge.whoami(b.root()).await.unwrap(), OPERATOR);
        let request = b.github.requests().pop().unwrap();
        assert_eq!((&*request.path, request.header("x-github-api-version")), (path, Some("2022-11-28")));
    }
    assert!(!b.s.home.join("gh-calls").exists());

    for (url, other) in [(b.github.url(), "GH_ENTERPRISE_TOKEN"), (&server, "GH_TOKEN")] {
        let (cause, _, said) = outage(rest(&api(&b.s, url, &[(other, TOKEN)], BRISK)).await);
        assert!(cause == Outage::LoggedOut && said.contains("gh auth login"), "{said}");
    }
    assert_eq!(b.github.count(Match::any()), 4);
    let calls = "auth token --hostname github.com\nauth token --hostname 127.0.0.1\n";
    assert_eq!(read(&b.s.home.join("gh-calls")), calls);
}

#[tokio::test]
async fn gh_is_asked_when_needed_and_again_after_a_401() {
    let b = Bench::new().await;
    let forge = b.forge_on(api(&b.s, b.github.url(), &[], BRISK));
    let log_in = |token: &str| write(&b.s.home.join("gh-token"), &format!("{token}\n"));
    assert!(!b.s.home.join("gh-calls").exists());
    log_in(TOKEN);
    for _ in 0..2 {
        forge.whoami(b.root()).await.unwrap();
    }
    assert_eq!(read(&b.s.home.join("gh-calls")).lines().count(), 1);

    b.github.set_token("renewed");
    log_in("renewed");
    forge.whoami(b.root()).await.unwrap();

    b.github.expire_token();
    for (forge, advice) in [(&forge, "gh auth login"), (&b.forge, "GH_TOKEN")] {
        let (cause, _, said) = outage(forge.whoami(b.root()).await);
        assert!(cause == Outage::LoggedOut && said.contains(advice), "{said}");
    }
    b.github.set_token("third");
    log_in("third");
    forge.whoami(b.root()).await.unwrap();
}

#[tokio::test]
async fn a_rate_limit_in_any_form_stops_requests_for_as_long_as_it_says() {
    let b = Bench::new().await;
    let until_reset = 1000..=1800;
    // Each with whether it comes from GraphQL, its wait, and whether it stops the other API too.
    for (reply, is_graphql, wait, stops_both) in [
        (failures::rest_rate_limit(403, 1800), false, until_reset.clone(), false),
        (failures::rest_rate_limit(429, 1800), false, until_reset.clone(), false),
        (failures::rest_rate_limit(403, 1800).header("retry-after", 900), false, 900..=900, false),
        (failures::graphql_rate_limit("RATE_LIMITED", 0, 1800), true, until_reset, false),
        (failures::graphql_rate_limit("RATE_LIMIT", 12, 1800), true, 60..=60, false),
        (failures::secondary_rate_limit(403, Some(300)), false, 300..=300, true),
        (failures::secondary_rate_limit(403, None), true, 60..=60, true),
        (failures::secondary_rate_limit(200, Some(300)), true, 300..=300, true),
        (failures::invalid("was submitted too quickly"), false, 60..=60, true),
        (Reply::text(429, ""), false, 60..=60, true),
    ] {
        let api = api(&b.s, b.github.url(), &[("GH_TOKEN", TOKEN)], BRISK);
        let call = async |is_graphql| match is_graphql {
            true => b.forge_on(api.clone()).whoami(b.root()).await.map(drop),
            false => rest(&api).await.map(drop),
        };
        b.github.fail(Match::any(), 1, reply.clone());
        let (cause, seconds, _) = outage(call(is_graphql).await);
        assert!(cause == Outage::RateLimited && wait.contains(&seconds.unwrap()), "{seconds:?} {reply:?}");
        let sent = b.github.count(Match::any());
        assert_eq!(outage(call(is_graphql).await).0, Outage::RateLimited);
        let is_stopped = matches!(call(!is_graphql).await, Err(ProviderError::Unavailable { .. }));
        assert_eq!((is_stopped, b.github.count(Match::any()) - sent), (stops_both, usize::from(!stops_both)));
    }
}

#[tokio::test]
async fn the_last_request_of_a_budget_succeeds_and_the_next_is_not_sent() {
    let b = Bench::new().await;
    b.github.fail(Match::any(), 1, failures::with_budget(Reply::json(200, json!(7)), 0, 1800));
    assert_eq!(rest(&b.api).await.unwrap(), 7);
    assert_eq!(outage(rest(&b.api).await).0, Outage::RateLimited);
    assert_eq!(b.github.count(Match::any()), 1);
}

#[tokio::test]
async fn passing_trouble_is_an_outage_that_ends_by_itself() {
    let b = Bench::new().await;
    for failure in [
        failures::server_error(500).into(),
        failures::server_error(504).into(),
        failures::query_timeout().into(),
        failures::hole(json!(["repository"]), "SERVICE_UNAVAILABLE"),
        Reply::text(200, "<html>Sign in to this network</html>").into(),
        Failure::Disconnect,
    ] {
        b.github.fail(Match::any(), 1, failure);
        assert_eq!(outage(b.forge.whoami(b.root()).await).0, Outage::Failing);
        b.forge.whoami(b.root()).await.unwrap();
    }
    b.github.fail(Match::any(), 1, Failure::Hang);
    let hasty = Pace { timeout: Duration::from_millis(50), ..BRISK };
    assert!(
        outage(rest(&api(&b.s, b.github.url(), &[("GH_TOKEN", TOKEN)], hasty)).await).2.contains("in time")
    );
}

#[tokio::test]
async fn a_refusal_has_githubs_words_but_not_the_token() {
    let b = Bench::new().await;
    for (reply, words) in [
        (failures::missing_permission("pull_requests=write"), "permission: pull_requests=write"),
        (failures::unprocessable("Line could not be resolved"), "Line could not be resolved"),
        (failures::invalid(&format!("{TOKEN} is odd")), "[hidden] is odd"),
        (failures::graphql_error("FORBIDDEN", &format!("SAML for {TOKEN}")), "SAML for [hidden]"),
    ] {
        b.github.fail(Match::any(), 1, reply);
        assert_refused(b.forge.whoami(b.root()).await, words);
    }
    b.repo.set_writers(&[]);
    assert_refused(b.forge.whoami(b.root()).await, "`pushRemote`");
    assert_refused(b.forge.whoami(&b.s.home).await, "`repos`");
    b.repo.clone().delete();
    for missing in [b.forge.whoami(b.root()).await.map(drop), rest(&b.api).await.map(drop)] {
        assert!(matches!(&missing, Err(ProviderError::NotFound(said)) if said.contains("token may see")));
    }
}

#[tokio::test]
async fn writes_that_are_made_at_once_arrive_apart() {
    let (s, arrivals) = (Sandbox::new(), Arc::new(Mutex::new(Vec::new())));
    let noted = Arc::clone(&arrivals);
    let server = Server::start(move |_| {
        noted.lock().unwrap().push(Instant::now());
        Reply::text(204, "")
    });
    let write_spacing = Duration::from_millis(100);
    let api = api(&s, server.url(), &[("GH_TOKEN", TOKEN)], Pace { write_spacing, ..BRISK });
    let write = || api.rest::<()>(Method::POST, "/anything", None);
    tokio::try_join!(write(), write(), write()).unwrap();
    let arrivals = arrivals.lock().unwrap();
    assert!(arrivals.len() == 3 && arrivals.windows(2).all(|pair| pair[1] - pair[0] >= write_spacing));
}
