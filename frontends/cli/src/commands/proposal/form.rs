//! A proposal as text to edit: `Name: value` lines, a blank line, and the description.

use coli_protocol::{Milestone, Priority, Proposed};

pub fn write(content: &Proposed) -> String {
    let (fields, description): (Vec<(&str, String)>, &str) = match content {
        Proposed::Issue(issue) => {
            let fields = [
                ("Title", issue.title.clone()),
                ("Team", issue.team.clone().unwrap_or_default()),
                ("Priority", u8::from(issue.priority).to_string()),
            ];
            (fields.into_iter().chain(repeated("Label", issue.labels.clone())).collect(), &issue.description)
        }
        Proposed::Project { name, description, milestones } => {
            let names = milestones.iter().map(|milestone| milestone.name.clone()).collect();
            ([("Name", name.clone())].into_iter().chain(repeated("Milestone", names)).collect(), description)
        }
        _ => (Vec::new(), ""),
    };
    let line = |(name, value): (&str, String)| format!("{name}: {}\n", value.replace(['\r', '\n'], " "));
    format!("{}\n{}\n", fields.into_iter().map(line).collect::<String>(), description.trim())
}

/// With no value, an empty line shows where one would go.
fn repeated(name: &str, mut values: Vec<String>) -> impl Iterator<Item = (&str, String)> {
    values.resize(values.len().max(1), String::new());
    values.into_iter().map(move |value| (name, value))
}

/// What the form has no line for stays as it is in `original`.
pub fn read(text: &str, original: &Proposed) -> Result<Proposed, String> {
    let lines: Vec<&str> = text.trim_start_matches('\u{feff}').trim_start().lines().collect();
    let (head, body) = lines.split_at(lines.iter().take_while(|line| !line.trim().is_empty()).count());
    let description = body.join("\n").trim().to_owned();
    match original {
        Proposed::Issue(original) => {
            let [titles, teams, priorities, labels] = values(head, ["Title", "Team", "Priority", "Label"])?;
            let mut issue = original.clone();
            issue.title = single("Title", titles)?.ok_or("it needs a `Title:` line.")?;
            issue.team = single("Team", teams)?;
            issue.priority = single("Priority", priorities)?.map_or(Ok(Priority::default()), priority)?;
            issue.labels = labels;
            issue.description = description;
            Ok(Proposed::Issue(issue))
        }
        Proposed::Project { milestones: known, .. } => {
            let [names, milestones] = values(head, ["Name", "Milestone"])?;
            let milestone = |name: String| {
                let same = known.iter().find(|known| known.name == name).cloned();
                same.unwrap_or_else(|| Milestone::builder().name(name).build())
            };
            let name = single("Name", names)?.ok_or("it needs a `Name:` line.")?;
            Ok(Proposed::Project {
                name,
                description,
                milestones: milestones.into_iter().map(milestone).collect(),
            })
        }
        _ => Err("this version of coli cannot edit it.".to_owned()),
    }
}

/// The values that are not empty, for each of `names`.
fn values<const N: usize>(head: &[&str], names: [&str; N]) -> Result<[Vec<String>; N], String> {
    let mut found = names.map(|_| Vec::new());
    for line in head {
        let field = line.split_once(':').and_then(|(name, value)| {
            Some((names.iter().position(|known| known.eq_ignore_ascii_case(name.trim()))?, value.trim()))
        });
        let Some((place, value)) = field else {
            let names = names.map(|name| format!("`{name}:`")).join(", ");
            return Err(format!(
                "{line:?} starts with none of {names}. A blank line goes before the description."
            ));
        };
        found[place].extend((!value.is_empty()).then(|| value.to_owned()));
    }
    Ok(found)
}

fn single(name: &str, mut values: Vec<String>) -> Result<Option<String>, String> {
    if values.len() > 1 {
        Err(format!("it has several `{name}:` lines. Keep one."))
    } else {
        Ok(values.pop())
    }
}

fn priority(text: String) -> Result<Priority, String> {
    let priority = text.parse::<u8>().ok().and_then(|number| number.try_into().ok());
    priority
        .ok_or_else(|| format!("the priority cannot be {text:?}. Use 1 (urgent) to 4 (low), or 0 for none."))
}

#[cfg(test)]
mod tests {
    use coli_protocol::NewIssue;

    use super::*;

    #[test]
    fn a_form_that_is_saved_unchanged_changes_nothing() {
        let issue = NewIssue::builder()
            .title("Fix: the importer")
            .description("Title: not a field\n\n    code")
            .priority(2.try_into().unwrap())
            .labels(vec!["a, b".into(), "c".into()])
            .project("Launch");
        let milestones = vec![Milestone::builder().name("Beta").target_date("2030-01-31").build()];
        for content in [
            Proposed::Issue(issue.build()),
            Proposed::Issue(NewIssue::titled("Bare")),
            Proposed::Project { name: "Launch".into(), description: "All of it.".into(), milestones },
        ] {
            let text = write(&content);
            for saved in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text] {
                assert_eq!(read(&saved, &content).as_ref(), Ok(&content), "{saved}");
            }
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, words) in [
            ("", "needs a `Title:`"),
            ("Title: A\nThe description.", "A blank line goes before"),
            ("Title: A\ntitle: B", "several `Title:`"),
            ("Title: A\nPriority: 7", "1 (urgent) to 4 (low)"),
        ] {
            let problem = read(text, &Proposed::Issue(NewIssue::titled("Bare"))).unwrap_err();
            assert!(problem.contains(words), "{problem}");
        }
    }
}
