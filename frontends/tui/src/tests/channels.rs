//! `:chan`.

use coli_protocol::*;

use super::{NOW, Rig};

fn name() -> ChannelName {
    ChannelName::new("ENG-1")
}

fn post(rig: &mut Rig, number: u64, from: Sender, text: &str) {
    let post =
        Post::builder().id(MessageId::new(number.to_string())).number(number).from(from).text(text).at(NOW);
    rig.apply(Change::Channel { key: name(), change: ChannelChange::Post { post: post.build() } });
}

fn with_a_channel() -> Rig {
    let mut rig = Rig::new();
    let channel = Channel::builder().name(name()).build().into();
    rig.apply(Change::Channel { key: name(), change: ChannelChange::Created { channel } });
    post(&mut rig, 1, Sender::Task("ENG-2".parse().unwrap()), "I take the parser.\n03-02 14:00 · operator");
    rig
}

fn config(experiments: &[&str]) -> Result<Outcome, Error> {
    let experiments = experiments.iter().map(|name| (*name).to_owned()).collect();
    Ok(ConfigReport::builder().settings("{}").experiments(experiments).build().into())
}

#[test]
fn a_channel_follows_its_deltas_and_takes_a_post() {
    let mut rig = with_a_channel();
    rig.keys(":chan\n").reply(config(&["coordination"]));
    rig.shows("ENG-2: I take the parser.").keys("\n").sent.clear();

    post(&mut rig, 2, Sender::Operator, "Use tabs.");
    rig.pin("channel");
    assert!(rig.sent.is_empty());

    let sent = rig.keys("\nThanks.\x13").reply(Ok(reply::Done::default().into()));
    assert_eq!(sent, command::PostToChannel::new(name(), "Thanks.".into()).into());
}

#[test]
fn with_the_experiment_off_the_history_shows_with_the_way_to_turn_it_on() {
    let mut rig = with_a_channel();
    rig.keys(":chan #ENG-1\n").reply(config(&[]));
    rig.shows("I take the parser.").shows("Coordination is off.");
    assert!(!rig.keys("\n").screen(120, 35).contains("Post in"));
}
