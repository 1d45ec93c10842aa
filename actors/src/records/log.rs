//! What is stored of a task in rows of its own: its messages and its log.

use coli_protocol::{Activity, Change, IssueKey, Message, SessionChange, State, TaskChange, Version};

/// A change to a task's messages, or to its log, which holds its own lines and those of its sessions.
#[derive(Debug)]
pub enum LogWrite {
    Append { task: IssueKey, version: Version, line: Activity },
    Message { task: IssueKey, message: Message },
    Clear { task: IssueKey },
}

pub fn log_write(change: &Change, version: Version, state: &State) -> Option<LogWrite> {
    let (task, line) = match change {
        Change::Task { key, change: TaskChange::Removed } => {
            return Some(LogWrite::Clear { task: key.clone() });
        }
        Change::Task { key, change: TaskChange::Message { message } } => {
            return Some(LogWrite::Message { task: key.clone(), message: message.clone() });
        }
        Change::Task { key, change: TaskChange::Activity(line) } => (key, line),
        Change::Session { key, change: SessionChange::Activity(line) } => {
            (state.session(key)?.owner.task()?, line)
        }
        _ => return None,
    };
    Some(LogWrite::Append { task: task.clone(), version, line: line.clone() })
}
