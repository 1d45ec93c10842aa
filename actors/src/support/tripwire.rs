//! How a fault that a test has asked for crashes an actor.

/// Rides in the message that crashes an actor. The unwinding drops it, which tells the caller.
pub type Tripwire = crate::support::address::Reply<()>;

pub fn panic(_tripwire: Tripwire) -> ! {
    panic!("a fault was injected");
}
