//! Tasks in pods. The daemon has only the rights of `examples/kubernetes/rbac.yaml`.

use std::path::Path;
use std::process::Command;

use coli_model_server::{Agent, Gate};

use super::*;
use crate::real_agents::{landing, with_each_agent};
use crate::world::{each, write};

const COLI: &str = env!("CARGO_BIN_EXE_coli");
const RBAC: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/kubernetes/rbac.yaml");

struct Rig {
    world: World,
    model: ModelServer,
    namespace: String,
}

impl Rig {
    fn new(namespace: &str, model: ModelServer) -> Self {
        // Anywhere else, kubectl would mean somebody's real cluster.
        assert!(std::env::var_os("COLI_TEST_BUSYBOX").is_some(), "run these tests with .ci/cluster");
        let rig = Self { world: World::new(), model, namespace: namespace.to_owned() };
        rig.kubectl(&["create", "namespace", namespace]);
        rig.kubectl(&["apply", "--filename", RBAC]);
        eventually("the namespace", || {
            rig.kubectl(&["get", "serviceaccounts"]).contains("default").then_some(())
        });
        let is_login =
            |name: &str| !["PATH", "HOME", "TMPDIR", "SHELL", "GIT_CONFIG_NOSYSTEM"].contains(&name);
        let login = rig.model.environment().into_iter().filter(|(name, _)| is_login(name.to_str().unwrap()));
        let login = Vec::from_iter(
            login.map(|(name, value)| format!("--from-literal={}={}", name.display(), value.display())),
        );
        rig.kubectl(
            &[vec!["create", "secret", "generic", "login"], login.iter().map(String::as_str).collect()]
                .concat(),
        );

        let mut own: Value =
            serde_json::from_str(&rig.kubectl(&["config", "view", "--raw", "--output=json"])).unwrap();
        own["users"][0]["user"]["token"] = rig.kubectl(&["create", "token", "coli"]).trim().into();
        write(&rig.world.home.join(".kube/config"), &own.to_string());
        std::os::unix::fs::symlink(which::which("kubectl").unwrap(), rig.world.root.join("bin/kubectl"))
            .unwrap();
        rig.configure(json!({}));
        rig
    }

    /// The image is a bare busybox, so the programs come from this machine, and the model from its loopback.
    fn settings(&self) -> Value {
        let agents = std::env::var("COLI_TEST_AGENTS").unwrap();
        let dirs =
            [Path::new("/usr"), Path::new(COLI).parent().unwrap(), Path::new(&agents).parent().unwrap()];
        let each_dir = |entry: fn(String, &Path) -> Value| {
            Vec::from_iter(dirs.iter().zip(0..).map(|(dir, number)| entry(format!("dir{number}"), dir)))
        };
        let agent = json!({
            "name": "agent",
            "env": [{"name": "PATH", "value": format!("{agents}:/usr/bin:/bin")}],
            "volumeMounts": each_dir(|name, dir| json!({"name": name, "mountPath": dir, "readOnly": true})),
        });
        let volumes = each_dir(|name, dir| json!({"name": name, "hostPath": {"path": dir}}));
        json!({
            "context": "admin",
            "namespace": self.namespace,
            "image": "localhost/busybox:1",
            "storage": "1Gi",
            "secrets": ["login"],
            "podTemplate": {"spec": {"hostNetwork": true, "containers": [agent], "volumes": volumes}},
        })
    }

    fn configure(&self, changes: Value) {
        let mut cluster = self.settings();
        cluster.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let host = json!({"kubernetes": cluster, "command": COLI, "concurrency": 6});
        self.world.configure("config.json", config(json!({"k8s": host})));
    }

    fn reconfigure(&self, changes: Value) {
        self.configure(changes);
        self.world.ok(&["config", "reload"]);
    }

    #[track_caller]
    fn kubectl(&self, args: &[&str]) -> String {
        let output =
            Command::new("kubectl").args(["--namespace", &self.namespace]).args(args).output().unwrap();
        assert!(output.status.success(), "kubectl {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn objects(&self, kinds: &str) -> Vec<String> {
        self.kubectl(&["get", kinds, "--output=name"]).lines().map(String::from).collect()
    }

    fn has_no_pod(&self) {
        eventually("the pods to go", || self.objects("pods").is_empty().then_some(()));
    }
}

fn run_takes_a_task_to_a_landed_change(agent: Agent) {
    let rig = Rig::new(&format!("{agent:?}").to_lowercase(), landing::model());
    // Codex and Gemini CLI take their server and their permissions from files in the home directory.
    let (mut template, home) = (rig.settings()["podTemplate"].take(), rig.model.home());
    for (list, entry) in [
        ("/spec/volumes", json!({"name": "home", "hostPath": {"path": home}})),
        ("/spec/containers/0/volumeMounts", json!({"name": "home", "mountPath": home})),
        ("/spec/containers/0/env", json!({"name": "HOME", "value": home})),
    ] {
        template.pointer_mut(list).unwrap().as_array_mut().unwrap().push(entry);
    }
    rig.configure(json!({"podTemplate": template}));

    landing::run_and_land(&rig.world, &rig.model, agent, "k8s");
    rig.has_no_pod();
}

with_each_agent!(run_takes_a_task_to_a_landed_change);

#[test]
fn six_tasks_run_in_pods_and_one_whose_pod_is_deleted_finishes_from_its_volume() {
    let gate = Gate::new();
    let rig = Rig::new(
        "six",
        model([Reply::write("early.txt", "kept\n"), Reply::write("late.txt", "too\n").held_at(&gate)]),
    );
    let world = &rig.world;
    world.coli(&["doctor"]).prints("k8s: coli ").prints("k8s: claude 2.").prints("logged in");
    rig.has_no_pod();
    let keys = [(); 6].map(|()| world.start_on("k8s"));
    eventually("six agents at work", || {
        (rig.model.requests().iter().filter(|it| it.assistant_turns == 1).count() == 6).then_some(())
    });
    let pods = rig.objects("pods");
    assert_eq!(pods.len(), 6);
    world.coli(&["diff", "LOC-3"]).prints("+kept");

    rig.kubectl(&["delete", pods.iter().find(|pod| pod.contains("loc-3")).unwrap(), "--wait=false"]);
    eventually("another session", || world.task("LOC-3")["spend"].get(1).cloned());
    gate.release();

    for key in &keys {
        let task = world.has_draft(key);
        assert_eq!(world.git(&["show", &format!("{}:early.txt", task["branch"].as_str().unwrap())]), "kept");
        assert_eq!(each(&task["spend"], "kind").len(), if key == "LOC-3" { 2 } else { 1 });
    }
    world.coli(&["logs", "LOC-3"]).prints("Resuming work");
    rig.has_no_pod();
    assert_eq!(rig.objects("persistentvolumeclaims").len(), 6);

    // Each of these brings a pod back.
    world.ok(&["send", "LOC-2", "Look again."]);
    let mut shell = world.at_terminal(&["shell", "LOC-1"]);
    shell.expect("# ").send("cat early.txt; exit\n");
    shell.expect("kept");
    shell.finish().exits(0);
    assert_eq!(each(&world.has_draft("LOC-2")["messages"], "state"), ["delivered"]);
    rig.has_no_pod();

    world.commit("moved", "");
    world.land("LOC-1");
    rig.has_no_pod();
    for key in &keys[1..] {
        world.ok(&["forget", key]);
    }
    world.coli(&["gc", "--older-than", "0", "--yes"]).exits(0).prints("Removed 6 ");
    assert_eq!(rig.objects("pods,persistentvolumeclaims"), [""; 0]);
}

#[test]
fn what_befalls_a_pod_shows_as_what_it_is() {
    let gate = Gate::new();
    let rig = Rig::new("troubles", model([Reply::write("early.txt", "kept\n").held_at(&gate)]));
    let world = &rig.world;
    rig.configure(json!({"storage": {"class": "mistyped"}}));
    world.start_on("k8s");
    world.waits_because("LOC-1", "unbound");
    rig.reconfigure(json!({"resources": {"requests": {"cpu": "999"}}}));
    world.waits_because("LOC-1", "is Pending: 0/1 nodes are available: 1 Insufficient cpu");
    rig.reconfigure(json!({"image": "localhost/absent:1"}));
    world.waits_because("LOC-1", "cannot pull its image");

    rig.reconfigure(json!({"resources": {"limits": {"memory": "700Mi"}}}));
    world.ok(&["resume", "LOC-1"]);
    gate.wait_until_reached();
    let pod = rig.objects("pods")[0].replace("pod/", "");
    let (file, eviction) = (
        world.root.join("eviction.json"),
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}),
    );
    write(&file, &eviction.to_string());
    rig.kubectl(&[
        "create",
        "--raw",
        &format!("/api/v1/namespaces/troubles/pods/{pod}/eviction"),
        "-f",
        file.to_str().unwrap(),
    ]);
    eventually("the eviction", || world.ok(&["logs", "LOC-1"]).contains("was evicted").then_some(()));
    gate.release();
    world.has_draft("LOC-1");
    rig.has_no_pod();

    let mut settings: Value =
        serde_json::from_slice(&std::fs::read(world.config_dir().join("config.json")).unwrap()).unwrap();
    settings["checks"][0]["cmd"] = json!("/usr/bin/tail /dev/zero");
    settings["checkRetries"] = json!(0);
    world.configure("config.json", settings);
    world.ok(&["config", "reload"]);
    world.ok(&["resume", "LOC-1"]);
    let task = world.wait_for("LOC-1", "error");
    assert!(task["checks"][0]["output"].as_str().unwrap().contains("ran out of memory"), "{task}");
    rig.has_no_pod();
}
