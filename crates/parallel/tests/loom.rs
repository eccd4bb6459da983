//! Model-checks the channel protocol that ships: loom runs each test under every interleaving of its locks
//! that has few preemptions. `LOOM_MAX_PREEMPTIONS` allows more.

#[path = "../src/channel/protocol.rs"]
mod protocol;

mod sync {
    pub use loom::sync::MutexGuard;
    pub use std::sync::Arc;

    pub struct Mutex<T>(loom::sync::Mutex<T>);

    impl<T> Mutex<T> {
        pub fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        pub fn lock(&self) -> MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }
    }
}

use loom::sync::Condvar;
use loom::thread::{JoinHandle, spawn};
use protocol::{Attempt, Cases, Hint, Outcome};
use std::sync::Arc;

type Channel = protocol::Channel<u8, Bell>;

/// Stands for a parked fiber. A lost wakeup leaves it waiting, which loom reports as a deadlock.
#[derive(Clone)]
struct Bell(Arc<(sync::Mutex<bool>, Condvar)>);

impl protocol::Waker for Bell {
    fn wake(&self) {
        *self.0.0.lock() = true;
        self.0.1.notify_one();
    }
}

impl Bell {
    fn new() -> Self {
        Self(Arc::new((sync::Mutex::new(false), Condvar::new())))
    }

    fn wait(&self) {
        let mut has_rung = self.0.0.lock();
        while !*has_rung {
            has_rung = self.0.1.wait(has_rung).unwrap();
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Patience {
    Endless,
    /// A timeout or an interruption, which comes at any moment after the call has begun to wait.
    Interrupted,
    None,
}

/// Drives a call as the VM does: attempt, wait, withdraw, and try again if nothing happened.
fn call(channels: &[Arc<Channel>], mut message: Option<u8>, patience: Patience) -> Outcome<u8> {
    if let [channel] = channels
        && channel.capacity > 0
    {
        message = match message.map(|message| channel.send_quickly(message)) {
            Some(None) => return Outcome::Sent(0),
            None if let Some(received) = channel.receive_quickly() => return Outcome::Received(0, received),
            refused => refused.flatten(),
        };
    }
    select(channels, message.map_or(Cases::receive(channels.len()), Cases::send), patience)
}

fn select(channels: &[Arc<Channel>], mut cases: Cases<u8>, patience: Patience) -> Outcome<u8> {
    loop {
        let bell = Bell::new();
        let ticket = match Channel::select(channels, cases, || (patience != Patience::None).then(|| bell.clone())) {
            Attempt::Done(outcome) => return outcome,
            Attempt::Waiting(ticket) => ticket,
        };
        if patience == Patience::Endless {
            bell.wait();
        }
        match ticket.withdraw() {
            Outcome::Nothing(again) if patience == Patience::Endless => cases = again,
            outcome => return outcome,
        }
    }
}

/// Gives the message if it was delivered.
fn send(channels: &[Arc<Channel>], message: u8, patience: Patience) -> Option<u8> {
    match call(channels, Some(message), patience) {
        Outcome::Sent(index) => (index < channels.len()).then_some(message),
        Outcome::Closed(unsent) | Outcome::Nothing(unsent) => {
            assert!(unsent.sends() && unsent.offers[..] == [message]);
            None
        }
        Outcome::Received(..) => panic!("a send received"),
    }
}

fn receive(channels: &[Arc<Channel>], patience: Patience) -> Option<u8> {
    match call(channels, None, patience) {
        Outcome::Received(index, message) => (index < channels.len()).then_some(message),
        _ => None,
    }
}

fn start<T: 'static>(channels: &[Arc<Channel>], work: impl FnOnce(&[Arc<Channel>]) -> T + 'static) -> JoinHandle<T> {
    let channels = channels.to_vec();
    spawn(move || work(&channels))
}

/// In the order in which they are locked, since loom needs every execution to lock alike.
fn pair(capacity: usize) -> [Arc<Channel>; 2] {
    let mut channels = [(); 2].map(|()| Arc::new(Channel::new(capacity)));
    channels.sort_by_key(Arc::as_ptr);
    channels
}

fn explore(test: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(3);
    builder.check(test);
}

/// Checks `test` for a rendezvous and for a buffer, on two channels of that kind.
fn model(test: fn(&[Arc<Channel>])) {
    for capacity in [0, 1] {
        explore(move || test(&pair(capacity)));
    }
}

/// What was sent is what was received or is still buffered, each message once.
fn assert_balanced(channels: &[Arc<Channel>], sent: &[Option<u8>], received: &[Option<u8>]) {
    let buffered: usize = channels.iter().map(|channel| channel.buffered()).sum();
    let left: Vec<u8> = std::iter::from_fn(|| receive(channels, Patience::None)).collect();
    assert_eq!(left.len(), buffered);
    let mut received: Vec<u8> = received.iter().flatten().copied().chain(left).collect();
    received.sort_unstable();
    assert_eq!(received, sent.iter().flatten().copied().collect::<Vec<u8>>());
}

#[test]
fn one_senders_messages_arrive_in_order() {
    model(|channels| {
        let sender =
            start(&channels[..1], |channel| [1, 2, 3].map(|message| send(channel, message, Patience::Endless)));
        let received = [(); 3].map(|()| receive(&channels[..1], Patience::Endless));
        assert_eq!(received, [Some(1), Some(2), Some(3)]);
        assert_eq!(sender.join().unwrap(), received);
    });
}

#[test]
fn lent_messages_keep_their_order_and_count_against_the_capacity() {
    explore(|| {
        let channel = [Arc::new(Channel::new(2))];
        assert_eq!([1, 2].map(|message| send(&channel, message, Patience::None)), [Some(1), Some(2)]);
        let sender = start(&channel, |channel| [3, 4].map(|message| send(channel, message, Patience::Endless)));
        assert_eq!(receive(&channel, Patience::Endless), Some(1));
        assert!(channel[0].buffered() <= 2);
        assert_eq!([(); 3].map(|()| receive(&channel, Patience::Endless)), [Some(2), Some(3), Some(4)]);
        sender.join().unwrap();
    });
}

#[test]
fn an_interrupted_call_happens_wholly_or_not_at_all() {
    model(|channels| {
        let sender =
            start(&channels[..1], |channel| [1, 2].map(|message| send(channel, message, Patience::Interrupted)));
        let other = start(&channels[..1], |channel| receive(channel, Patience::Interrupted));
        let received = [receive(&channels[..1], Patience::Interrupted), other.join().unwrap()];
        assert_balanced(channels, &sender.join().unwrap(), &received);
    });
}

#[test]
fn closing_ends_every_wait_and_loses_nothing() {
    model(|channels| {
        let sender = start(&channels[..1], |channel| [1, 2].map(|message| send(channel, message, Patience::Endless)));
        let receiver = start(&channels[..1], |channel| receive(channel, Patience::Endless));
        channels[0].close();
        let received = [receiver.join().unwrap()];
        assert_balanced(channels, &sender.join().unwrap(), &received);
        assert!(channels[0].is_ready(Hint::Closed) && channels[0].is_closed() && !channels[0].is_attended());
    });
}

#[test]
fn a_select_takes_one_message_of_two() {
    model(|channels| {
        let first = start(&channels[..1], |channel| send(channel, 1, Patience::Endless));
        let second = start(&channels[1..], |channel| send(channel, 2, Patience::Interrupted));
        let received = receive(channels, Patience::Endless);
        channels[0].close();
        assert!(received.is_some());
        assert_balanced(channels, &[first.join().unwrap(), second.join().unwrap()], &[received]);
    });
}

#[test]
fn selects_in_opposite_orders_race_a_send_and_a_close() {
    model(|channels| {
        let forward = start(channels, |channels| receive(channels, Patience::Endless));
        let backward =
            start(&[channels[1].clone(), channels[0].clone()], |channels| receive(channels, Patience::Interrupted));
        let sent = send(&channels[1..], 1, Patience::Endless);
        channels.iter().for_each(|channel| channel.close());
        assert_balanced(channels, &[sent], &[forward.join().unwrap(), backward.join().unwrap()]);
    });
}

#[test]
fn a_select_send_delivers_once() {
    explore(|| {
        let channels = pair(1);
        let filled = [1, 2].map(|message| send(&channels, message, Patience::None));
        let [first, second] =
            [0, 1].map(|index| start(&channels[index..=index], |channel| receive(channel, Patience::Endless)));
        let sent = send(&channels, 3, Patience::Endless);
        assert_balanced(&channels, &[filled[0], filled[1], sent], &[first.join().unwrap(), second.join().unwrap()]);
    });
}

#[test]
fn two_selects_that_both_receive_and_send_meet_once() {
    fn exchange(channels: &[Arc<Channel>], message: u8) -> [Option<u8>; 2] {
        match select(channels, Cases { receiving: 1, ..Cases::send(message) }, Patience::Endless) {
            Outcome::Received(0, received) => [None, Some(received)],
            Outcome::Sent(1) => [Some(message), None],
            _ => panic!("no case was carried out"),
        }
    }
    model(|channels| {
        let other = start(&[channels[1].clone(), channels[0].clone()], |channels| exchange(channels, 2));
        let ([sent, received], [other_sent, other_received]) = (exchange(channels, 1), other.join().unwrap());
        assert_balanced(channels, &[sent, other_sent], &[received, other_received]);
    });
}

#[test]
fn a_message_whose_receiver_was_stopped_goes_to_the_next() {
    model(|channels| {
        let stopped = start(&channels[..1], |channel| {
            receive(channel, Patience::Interrupted).map(|message| channel[0].put_back(message))
        });
        let sender = start(&channels[..1], |channel| send(channel, 1, Patience::Endless));
        assert_eq!(receive(&channels[..1], Patience::Endless), Some(1));
        assert_eq!(sender.join().unwrap(), Some(1));
        stopped.join().unwrap();
    });
}

#[test]
fn a_watcher_misses_no_change() {
    fn watch(channel: &Channel, hint: Hint) {
        let bell = Bell::new();
        if Channel::watch(&[(channel, hint)], bell.clone()).is_some() {
            bell.wait();
        }
    }
    model(|channels| {
        let sender = start(&channels[..1], |channel| send(channel, 1, Patience::Endless));
        watch(&channels[0], Hint::Readable);
        assert_eq!(receive(&channels[..1], Patience::None), Some(1));
        sender.join().unwrap();
        let receiver = start(&channels[1..], |channel| receive(channel, Patience::Endless));
        watch(&channels[1], Hint::Writable);
        assert_eq!(send(&channels[1..], 2, Patience::None), Some(2));
        assert_eq!(receiver.join().unwrap(), Some(2));
    });
}
