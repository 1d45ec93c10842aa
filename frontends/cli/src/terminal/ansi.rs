//! Toned text in the terminal's own palette, which suits any theme.

use anstyle::{AnsiColor, Style};
use coli_client::present::{Line, Text, Tone};

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Strong => Style::new().bold(),
        Tone::Quiet => Style::new().dimmed(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
        Tone::Attention => AnsiColor::Yellow.on_default(),
        Tone::Busy => AnsiColor::Blue.on_default(),
        Tone::Command => AnsiColor::Cyan.on_default(),
    }
}

pub fn render(text: &Text) -> String {
    let line = |line: &Line| {
        String::from_iter(line.spans().map(|(tone, words)| format!("{0}{words}{0:#}", style(*tone))))
    };
    Vec::from_iter(text.as_lines().iter().map(line)).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_only_escape_sequences_are_those_of_the_tones() {
        let text = Tone::Bad.of("\x1b[2Jgone\nagain").plain("\x1b]0;title\x07");
        assert_eq!(render(&text), "\x1b[31m␛[2Jgone\x1b[0m\n\x1b[31magain\x1b[0m␛]0;title␇");
    }
}
