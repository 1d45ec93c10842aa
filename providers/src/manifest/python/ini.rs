//! As much of the INI format as `setup.cfg` and its like need.

/// The keys of a section, each with the lines of its value. `None` if there is no such section.
pub(super) fn section<'a>(text: &'a str, name: &str) -> Option<Vec<(&'a str, Vec<&'a str>)>> {
    let header = format!("[{name}]");
    let mut lines = text.lines();
    lines.find(|line| line.starts_with(&header))?;
    let mut entries: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in lines.take_while(|line| !line.starts_with('[')) {
        let mut value = line.split('#').next().unwrap_or_default().trim();
        if value.starts_with(';') {
            continue;
        }
        if !line.starts_with([' ', '\t'])
            && let Some((key, rest)) = value.split_once(['=', ':'])
        {
            entries.push((key.trim(), Vec::new()));
            value = rest.trim();
        }
        if let Some((_, values)) = entries.last_mut()
            && !value.is_empty()
        {
            values.push(value);
        }
    }
    Some(entries)
}

/// The lines of the value of a key, which may be spelled with hyphens or underscores.
pub(super) fn value<'a>(text: &'a str, section_name: &str, key: &str) -> Vec<&'a str> {
    let mut entries = section(text, section_name).into_iter().flatten();
    entries.find(|(other, _)| other.replace('-', "_") == key).map(|(_, lines)| lines).unwrap_or_default()
}
