//! Any text, any keys and any size: no panic, and nothing that could steer a terminal.

use coli_client::present::is_harmless;
use coli_protocol::{Activity, ActivityKind, Status};
use crossterm::event::Event;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Rig, options, sample};
use crate::views::VIEWS;

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn anything_is_drawn_at_any_size(
        text in "(\\PC|[\x00-\x1f\u{9b}\u{202e}日🎌\u{200d}\u{301} ]){0,120}",
        keys in "[jklhgGaAmnMcui?\n\t\x1b /:x]{0,8}",
        view in 0..VIEWS.len(),
        sizes in prop::collection::vec((1..130_u16, 1..40_u16), 2),
    ) {
        let tasks = sample::state().tasks().cloned().map(|mut task| {
            task.title.clone_from(&text);
            task.error = (task.status == Status::Error).then(|| text.clone());
            task.activity.push(Activity::new(super::NOW, ActivityKind::Said, &text));
            for question in task.question.iter_mut().flat_map(|set| &mut set.questions) {
                question.text.clone_from(&text);
                question.options.iter_mut().for_each(|option| (option.label, option.description) = (text.clone(), text.clone()));
            }
            task
        }).collect();
        let mut rig = Rig::on(sample::with_tasks(tasks), options());
        rig.keys(&format!(":{} ENG-7\n{keys}", VIEWS[view].name));
        rig.step(|app, cx| app.on_event(Event::Paste(text.clone()), cx));
        for (width, height) in sizes.into_iter().chain([(1, 1), (3, 2), (80, 24)]) {
            let buffer = rig.buffer(width, height);
            let mut shown = buffer.content.iter().flat_map(|cell| cell.symbol().chars());
            prop_assert!(shown.all(|c| is_harmless(c) && !c.is_control()));
        }
    }
}
