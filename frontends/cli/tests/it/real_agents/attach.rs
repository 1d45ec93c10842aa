//! `coli attach` opens a conversation in the terminal interface of the runtime that holds it.

use super::*;
use crate::world::Running;

#[test]
fn codex_and_gemini_each_open_their_own_conversation() {
    for agent in [Agent::Codex, Agent::Gemini] {
        let rig = Rig::on(agent, steps([]));
        rig.model.trust(&rig.world.repo);
        rig.dispatch();
        rig.draft();
        let mut attach = rig.world.command(&["attach", "LOC-1"]);
        let mut attach =
            Running::at_terminal(attach.env("TERM", "xterm").env("GEMINI_CLI_TRUST_WORKSPACE", "true"));
        attach.expect("flag.txt");
        assert_eq!(rig.world.task("LOC-1")["spend"][1]["runtime"], runtime_of(agent));
    }
}
