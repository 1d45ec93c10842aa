//! Asks an installed Codex about itself.

use std::ffi::OsString;

use serde_json::{Value, json};

use super::DEFAULT_COMMAND;
use crate::cli::probe::Inquiry;
use crate::cli::rpc::{self, Frame, text};
use crate::{Login, Probe, ProbeError, Program};

const BILLING_KEYS: [&str; 2] = ["CODEX_API_KEY", "OPENAI_API_KEY"];
const ACCOUNT_REQUEST: u64 = 2;

pub async fn probe(program: &Program, environment: Vec<(OsString, OsString)>) -> Result<Probe, ProbeError> {
    let billing_keys = program.set_variables(&BILLING_KEYS, &environment);
    let inquiry = || Inquiry {
        command: program.command_or(DEFAULT_COMMAND),
        program,
        environment: environment.clone(),
    };
    let version = inquiry()
        .ask(&["--version"], &[], |line| Some(line.strip_prefix("codex-cli ")?.trim().to_owned()))
        .await?;
    let frames = [
        rpc::request(1, "initialize", json!({"clientInfo": rpc::client_info()})),
        rpc::notification("initialized", json!({})),
        rpc::request(ACCOUNT_REQUEST, "account/read", json!({})),
    ];
    let account = inquiry().ask(&["app-server"], &frames, |line| match Frame::read(line)? {
        Frame::Response { id, result } if id == ACCOUNT_REQUEST => {
            Some(result.as_ref().map_or(Login::Unknown, login))
        }
        _ => None,
    });
    Ok(match account.await {
        Ok(login) => Probe { version, login, billing_keys },
        Err(_) => {
            Probe { version: format!("{version}, with `exec` only"), login: Login::Unknown, billing_keys }
        }
    })
}

fn login(reply: &Value) -> Login {
    let account = &reply["account"];
    Login::With(match text(&account["type"]) {
        "" if reply["requiresOpenaiAuth"] == false => "the provider in its config".to_owned(),
        "" => return Login::None,
        "chatgpt" => format!("subscription {}", text(&account["planType"])),
        "apiKey" => "API key".to_owned(),
        provider => format!("provider {provider}"),
    })
}
