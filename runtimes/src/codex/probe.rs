//! Asks an installed Codex about itself.

use std::ffi::OsString;

use serde_json::json;

use super::frames::{Account, AccountState};
use super::{DEFAULT_COMMAND, VERSIONS};
use crate::cli::probe::Inquiry;
use crate::cli::rpc::{self, Frame};
use crate::{Login, Probe, ProbeError, Program};

const BILLING_KEYS: [&str; 2] = ["CODEX_API_KEY", "OPENAI_API_KEY"];
const ACCOUNT_REQUEST: u64 = 2;

pub async fn probe(program: &Program, environment: Vec<(OsString, OsString)>) -> Result<Probe, ProbeError> {
    let inquiry = Inquiry { command: program.command_or(DEFAULT_COMMAND), program, environment };
    let version = VERSIONS.probe(&inquiry).await?;
    let frames = [
        rpc::request(1, "initialize", json!({"clientInfo": rpc::client_info()})),
        rpc::notification("initialized", json!({})),
        rpc::request(ACCOUNT_REQUEST, "account/read", json!({})),
    ];
    let result = inquiry.ask(&["app-server"], &frames, |line| match Frame::read(line)? {
        Frame::Response { id, result } if id == ACCOUNT_REQUEST => Some(result),
        _ => None,
    });
    let login = match result.await? {
        Ok(state) => login(
            rpc::read("account/read", &state)
                .map_err(|error| ProbeError::Unusable(format!("It {error}.")))?,
        ),
        Err(_) => Login::Unknown,
    };
    Ok(Probe { version, login, billing_keys: inquiry.set_variables(&BILLING_KEYS) })
}

fn login(state: AccountState) -> Login {
    Login::With(match state.account {
        None if state.requires_openai_auth => return Login::None,
        None => "the provider in its config".to_owned(),
        Some(Account { plan_type: Some(plan), .. }) => format!("subscription {plan}"),
        Some(account) if account.r#type == "apiKey" => "API key".to_owned(),
        Some(account) => format!("provider {}", account.r#type),
    })
}
