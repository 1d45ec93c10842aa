//! An engine in a temporary directory, whose agent's part the test plays.

use std::ffi::OsString;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::Duration;

use coli_engine::config::{CheckConfig, Config, RepoConfig};
use coli_engine::protocol::{
    Call, Choice, Command, DispatchOptions, Error, Issue, IssueKey, Mirror, NewIssue, Question, Recipient,
    Status, Task, Wait, command,
};
use coli_engine::runtime::{Capabilities, Ending, Scripted, ScriptedAgent};
use coli_engine::{Engine, EngineBuilder, Handle};
use serde_json::Value;
use tempfile::TempDir;
use tokio::sync::{Mutex, mpsc, oneshot};

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Bench {
    engine: Option<Engine>,
    handle: Option<Handle>,
    pub config: Config,
    pub capabilities: Option<Capabilities>,
    pub home: PathBuf,
    pub repo: PathBuf,
    turns_in: mpsc::UnboundedSender<Turn>,
    turns: Mutex<mpsc::UnboundedReceiver<Turn>>,
    _temp: TempDir,
}

/// One session. The test acts through its agent, and then ends it.
pub struct Turn {
    agent: ScriptedAgent,
    end: oneshot::Sender<Ending>,
}

impl Bench {
    pub async fn start() -> Self {
        Self::with(|_| {}).await
    }

    pub async fn with(configure: impl FnOnce(&mut Config)) -> Self {
        let mut bench = Self::stopped();
        configure(&mut bench.config);
        bench.restart().await;
        bench
    }

    /// Lists its repository, after `script` has run there and whatever that left is committed.
    pub async fn on_repo(script: &str, configure: impl FnOnce(&mut RepoConfig)) -> Self {
        let mut bench = Self::stopped();
        bench.sh(&bench.repo, &format!("{script}\ngit add . && git commit -q --allow-empty -m More"));
        let mut repo = RepoConfig::new(&bench.repo);
        configure(&mut repo);
        bench.config.repos = vec![repo];
        bench.restart().await;
        bench
    }

    pub fn stopped() -> Self {
        let temp = tempfile::tempdir().unwrap();
        let home = temp.path().canonicalize().unwrap();
        let identity =
            "[user]\nname = coli tests\nemail = tests@example.invalid\n[maintenance]\nauto = false\n";
        std::fs::write(home.join(".gitconfig"), identity).unwrap();
        let (turns_in, turns) = mpsc::unbounded_channel();
        let bench = Self {
            engine: None,
            handle: None,
            config: Config::default(),
            capabilities: None,
            repo: home.join("app"),
            home,
            turns_in,
            turns: Mutex::new(turns),
            _temp: temp,
        };
        bench.new_repo("app");
        bench
    }

    pub fn new_repo(&self, name: &str) -> PathBuf {
        let repo = self.home.join(name);
        std::fs::create_dir(&repo).unwrap();
        std::fs::write(repo.join("README.md"), name).unwrap();
        for args in [&["init", "--initial-branch=main"][..], &["add", "."], &["commit", "-m", "Start"]] {
            self.git_in(&repo, args);
        }
        repo
    }

    pub fn builder(&self) -> EngineBuilder {
        let turns = self.turns_in.clone();
        let mut runtime = Scripted::new(move |agent| {
            let (end, ended) = oneshot::channel();
            assert!(turns.send(Turn { agent, end }).is_ok());
            async {
                match ended.await {
                    Ok(ending) => Ok(ending),
                    Err(_never_ended) => std::future::pending().await,
                }
            }
        });
        if let Some(capabilities) = self.capabilities {
            runtime = runtime.with_capabilities(capabilities);
        }
        self.bare_builder().runtime(runtime)
    }

    pub fn bare_builder(&self) -> EngineBuilder {
        Engine::builder(self.home.join("state")).config(self.config.clone()).environment(self.environment())
    }

    pub async fn stop(&mut self) {
        if let Some(engine) = self.engine.take() {
            engine.shutdown().await;
        }
    }

    pub async fn restart(&mut self) {
        self.restart_as(self.builder()).await;
    }

    pub async fn restart_as(&mut self, builder: EngineBuilder) {
        self.stop().await;
        let engine = builder.start().await.unwrap();
        self.handle = Some(engine.handle());
        self.engine = Some(engine);
    }

    pub fn engine(&self) -> &Engine {
        self.engine.as_ref().unwrap()
    }

    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        vec![
            ("PATH".into(), std::env::var_os("PATH").unwrap()),
            ("HOME".into(), self.home.clone().into()),
            ("GIT_CONFIG_NOSYSTEM".into(), "1".into()),
            ("GITHUB_TOKEN".into(), coli_doubles::github::TOKEN.into()),
        ]
    }

    pub fn git(&self, args: &[&str]) -> String {
        self.git_in(&self.repo, args)
    }

    pub fn git_in(&self, dir: &Path, args: &[&str]) -> String {
        self.run("git", dir, args)
    }

    pub fn sh(&self, dir: &Path, script: &str) -> String {
        self.run("sh", dir, &["-ec", script])
    }

    fn run(&self, program: &str, dir: &Path, args: &[&str]) -> String {
        let mut command = std::process::Command::new(program);
        let output =
            command.args(args).current_dir(dir).env_clear().envs(self.environment()).output().unwrap();
        assert!(output.status.success(), "{program} {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    pub async fn ok<C: Call>(&self, command: C) -> C::Reply {
        patiently(self.request(command)).await.unwrap()
    }

    pub async fn refused(&self, command: impl Into<Command>) -> Error {
        let before = self.mirror().await;
        let error = patiently(self.request(command.into())).await.unwrap_err();
        assert_eq!(self.mirror().await, before, "a refusal changed the state");
        error
    }

    pub async fn mirror(&self) -> Mirror {
        let mut mirror = Mirror::default();
        mirror.update(self.subscribe(None).next().await.unwrap()).unwrap();
        mirror
    }

    pub async fn file(&self, title: &str, blocked_by: &[&IssueKey]) -> IssueKey {
        let blocked_by = blocked_by.iter().map(|key| (*key).clone()).collect();
        self.create_issue(NewIssue::builder().title(title).blocked_by(blocked_by).build()).await.unwrap()
    }

    pub async fn issue(&self, key: &IssueKey) -> Issue {
        self.ok(command::GetIssue::new(key.clone())).await.issue
    }

    pub fn dispatching(
        &self,
        key: &IssueKey,
        adjust: impl FnOnce(&mut DispatchOptions),
    ) -> command::Dispatch {
        let mut options = DispatchOptions::builder().triage(false).root(&self.repo).build();
        adjust(&mut options);
        command::Dispatch::new(key.clone(), options)
    }

    /// Files an issue and dispatches it without triage.
    pub async fn begin(&self, title: &str) -> IssueKey {
        self.begin_with(title, |_| {}).await
    }

    pub async fn begin_with(&self, title: &str, adjust: impl FnOnce(&mut DispatchOptions)) -> IssueKey {
        let key = self.file(title, &[]).await;
        self.ok(self.dispatching(&key, adjust)).await;
        key
    }

    /// A task that has got as far as its draft.
    pub async fn drafted(&self, title: &str) -> IssueKey {
        let key = self.begin(title).await;
        self.turn().await.deliver().await;
        self.status(&key, Status::PrOpen).await;
        key
    }

    /// A task whose draft has what `script` does.
    pub async fn drafted_by(&self, script: &str) -> IssueKey {
        let key = self.begin("Scripted").await;
        self.turn().await.finish_after(script).await;
        self.rests(&key, Status::PrOpen).await;
        key
    }

    pub async fn land(&self, key: &IssueKey) {
        self.ok(command::Ready::new(key.clone())).await;
        self.ok(command::Land::new(key.clone())).await;
    }

    /// Promotes and queues them all, and gives each once it has left the queue.
    pub async fn land_all(&self, keys: &[IssueKey]) -> Vec<Task> {
        assert_eq!(self.ok(command::Promote::new(keys.to_vec())).await.refused, []);
        assert_eq!(self.ok(command::QueueLanding::new(keys.to_vec())).await.refused, []);
        let mut tasks = Vec::new();
        for key in keys {
            tasks.push(self.left_queue(key).await);
        }
        tasks
    }

    pub async fn left_queue(&self, key: &IssueKey) -> Task {
        self.until(key, |task| task.queued_landing().is_none()).await
    }

    pub async fn say(&self, key: &IssueKey, text: &str, wake: bool) {
        self.ok(command::Send::new(Recipient::Task(key.clone()), text.into(), wake)).await;
    }

    pub async fn why(&self, key: &IssueKey) -> Wait {
        self.ok(command::Why::new(key.clone())).await
    }

    pub async fn log(&self, key: &IssueKey) -> Vec<String> {
        let logs = command::Logs::new(key.clone()).limit(1000);
        let page = self.ok(logs).await;
        page.activity.into_iter().map(|logged| logged.line.text).collect()
    }

    /// The next session that the engine starts.
    pub async fn turn(&self) -> Turn {
        patiently(self.turns.lock().await.recv()).await.unwrap()
    }

    pub async fn has_no_turn(&self) -> bool {
        self.turns.lock().await.is_empty()
    }

    pub async fn status(&self, key: &IssueKey, status: Status) -> Task {
        self.until(key, |task| task.status == status).await
    }

    /// Waits until the task is in this status with no slot, so with no process either.
    pub async fn rests(&self, key: &IssueKey, status: Status) -> Task {
        self.until(key, |task| task.status == status && task.slot.is_none()).await
    }

    pub async fn until(&self, key: &IssueKey, condition: impl FnMut(&Task) -> bool) -> Task {
        match tokio::time::timeout(PATIENCE, self.wait_for(key, condition)).await {
            Ok(task) => task.unwrap(),
            Err(_) => panic!("gave up on {:#?}\n{:#?}", self.task(key).await, self.log(key).await),
        }
    }
}

impl Deref for Bench {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        self.handle.as_ref().unwrap()
    }
}

impl Turn {
    pub fn task(&self) -> IssueKey {
        self.brief().owner.task().unwrap().clone()
    }

    pub fn prompt(&self) -> &str {
        &self.brief().prompt
    }

    pub fn end(self, ending: Ending) {
        self.end.send(ending).unwrap();
    }

    pub fn conclude(self, output: Value) {
        self.end(Ending::Finished { last_words: String::new(), output: Some(output) });
    }

    /// Writes a file named after the task, and finishes.
    pub async fn deliver(self) {
        self.write(format!("{}.txt", self.task()), self.prompt()).await.unwrap();
        self.end(Ending::finished("Wrote the file."));
    }

    /// Gives the output of a script that has to succeed.
    pub async fn run(&self, script: &str) -> String {
        let output = self.sh(script).await.unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    pub async fn finish_after(self, script: &str) {
        self.run(script).await;
        self.end(Ending::finished("Done."));
    }

    /// Resolves once the engine has stopped this session.
    pub async fn stopped(mut self) {
        patiently(self.end.closed()).await;
    }
}

impl Deref for Turn {
    type Target = ScriptedAgent;

    fn deref(&self) -> &ScriptedAgent {
        &self.agent
    }
}

pub fn with_check(config: &mut Config, command: &str) {
    config.checks = Some(vec![CheckConfig::new("test", command)]);
}

pub fn question(text: &str, options: &[&str]) -> Question {
    Question::builder()
        .text(text)
        .options(options.iter().map(|label| Choice::new(*label, "")).collect())
        .build()
}

pub fn asked(task: &Task) -> &str {
    &task.question.as_ref().unwrap().questions[0].text
}

pub async fn patiently<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.expect("it happens in time")
}

/// Waits for something that no delta announces.
pub async fn eventually(condition: impl AsyncFn() -> bool) {
    patiently(async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
