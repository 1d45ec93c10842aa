//! Text as it is typed: framed, and with nothing left in it that the interface would change or obey.

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::collar::Typing;

/// Control characters could end the paste. The interfaces drop some of the invisible ones.
static UNTYPABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\p{Cc}\p{Cf}--\n]").expect("the pattern is valid"));

/// The frame keeps a `/` or a `!` from the start and a `\` from the end, where each is a command.
pub fn seal(sender: &str, token: &str, text: &str, typing: &Typing) -> String {
    let text = text.replace("\r\n", "\n").replace(['\r', '\u{2028}', '\u{2029}'], "\n").replace('\t', "    ");
    let text: String = UNTYPABLE.replace_all(&text, "").nfc().collect();
    let text = (typing.escapes.iter())
        .fold(text, |text, escape| escape.pattern.0.replace_all(&text, &escape.with).into_owned());
    format!("[coli {token}, from {sender}]\n{}\n[end of {token}]", text.trim_end())
}

/// The pastes that `text` takes. Of several, the first is one line, which shows whole in any composer.
pub fn pastes(text: &str, typing: &Typing) -> Vec<String> {
    let limit = |limit: Option<NonZeroUsize>| limit.map_or(usize::MAX, NonZeroUsize::get);
    let (mut pastes, mut paste, mut length, mut newlines) = (Vec::new(), String::new(), 0, 0);
    let is_split = typing.paste_chars.or(typing.paste_newlines).is_some();
    for character in text.chars() {
        let is_newline = usize::from(character == '\n');
        // The interfaces count as JavaScript does.
        let is_full = length + character.len_utf16() > limit(typing.paste_chars)
            || newlines + is_newline > limit(typing.paste_newlines)
            || is_newline == 1 && pastes.is_empty() && is_split;
        if is_full && !paste.is_empty() {
            pastes.push(std::mem::take(&mut paste));
            length = 0;
            newlines = 0;
        }
        paste.push(character);
        length += character.len_utf16();
        newlines += is_newline;
    }
    pastes.push(paste);
    pastes
}
