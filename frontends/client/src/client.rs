//! Requests and updates that carry on across connections.

use std::collections::VecDeque;

use coli_protocol::{
    Call, Command, Error, Mirror, Outcome, Reply, Request, RequestId, Response, ServerHello, Update, Version,
    command,
};
use futures::FutureExt;
use futures::future::BoxFuture;

use crate::feed::{Feed, Handling};
use crate::{ClientError, Connection};

/// A request that was open at this many disconnects may be their cause, and is not sent again.
const MAX_LOSSES: u32 = 3;

type Connecting = BoxFuture<'static, Result<Connection, Error>>;

/// Names a request that was [sent](Client::send), and then its reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ticket(u64);

/// What a [`Client`] has to tell, in the order in which it happened.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    /// The next update. There is no gap before it, and the mirror has taken it.
    Update(Update),
    Reply(Ticket, Result<Outcome, Error>),
    /// The daemon went away, and the connector is at work.
    Lost,
    Reconnected,
}

/// A conversation with an engine. It does its I/O while one of its futures is awaited, so a caller
/// that falls behind holds up the daemon's queue for it and buffers nothing here.
pub struct Client {
    hello: ServerHello,
    state: ConnectionState,
    connector: Option<Box<dyn FnMut() -> Connecting + Send>>,
    tickets: u64,
    pending: VecDeque<Pending>,
    events: VecDeque<Event>,
    feed: Option<Feed>,
}

enum ConnectionState {
    Up(Box<Connection>),
    /// Kept here, so that a cancelled wait does not start it over.
    Connecting(Connecting),
    Down,
}

struct Pending {
    ticket: Ticket,
    request: Request,
    /// The client's own subscription, whose reply is nobody else's business.
    internal: bool,
    losses: u32,
}

impl Client {
    /// A client that ends with its connection.
    pub fn new(connection: Connection) -> Self {
        Self {
            hello: connection.hello().clone(),
            state: ConnectionState::Up(Box::new(connection)),
            connector: None,
            tickets: 0,
            pending: VecDeque::new(),
            events: VecDeque::new(),
            feed: None,
        }
    }

    /// Calls `connect` after each lost connection. It does its own waiting, and its error is final.
    #[must_use]
    pub fn reconnecting<F>(mut self, mut connect: impl FnMut() -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<Connection, Error>> + Send + 'static,
    {
        self.connector = Some(Box::new(move || connect().boxed()));
        self
    }

    /// What the daemon said on the latest connection.
    pub fn hello(&self) -> &ServerHello {
        &self.hello
    }

    /// The engine's state, once a subscription has brought a snapshot. After a
    /// [`request`](Self::request) it may be ahead of the events that have not been taken.
    pub fn mirror(&self) -> Option<&Mirror> {
        self.feed.as_ref()?.mirror()
    }

    /// Starts the updates: the deltas after `since`, or else a snapshot. When it returns, those
    /// wait in [`next`](Self::next).
    pub async fn subscribe(&mut self, since: Option<Version>) -> Result<(), ClientError> {
        self.feed = Some(Feed::since(since));
        self.request(command::Subscribe::new().since(since)).await?;
        while self.feed.as_ref().is_some_and(|feed| feed.version().is_none()) {
            self.advance().await?;
        }
        Ok(())
    }

    /// Sends a command and waits for its reply. Events that come first wait in [`next`](Self::next).
    pub async fn request<C: Call>(&mut self, command: C) -> Result<C::Reply, ClientError> {
        let ticket = self.send(command, None);
        loop {
            let is_reply = |event: &Event| matches!(event, Event::Reply(to, _) if *to == ticket);
            let is_open = self.pending.iter().any(|pending| pending.ticket == ticket);
            if !is_open
                && let Some(place) = self.events.iter().rposition(is_reply)
                && let Some(Event::Reply(_, result)) = self.events.remove(place)
            {
                return result.and_then(C::reply_from).map_err(ClientError::Refused);
            }
            self.advance().await?;
        }
    }

    /// Queues a command, whose reply comes as an [`Event`]. Later ones go ahead of one that [waits](Command::waits).
    /// One that heeds an idempotency key gets one if it has none, which makes it safe to repeat on a new connection.
    pub fn send(&mut self, command: impl Into<Command>, idempotency_key: Option<String>) -> Ticket {
        let command: Command = command.into();
        let needs_key = command.heeds_its_key();
        let mut pending = self.new_pending(command);
        pending.request.idempotency_key =
            idempotency_key.or_else(|| needs_key.then(|| format!("client-{}", uuid::Uuid::new_v4())));
        let ticket = pending.ticket;
        self.transmit(pending);
        ticket
    }

    /// The next event. Cancel safe.
    pub async fn next(&mut self) -> Result<Event, ClientError> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Ok(event);
            }
            self.advance().await?;
        }
    }

    /// The next event, if it has arrived already.
    pub fn try_next(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    fn new_pending(&mut self, command: Command) -> Pending {
        self.tickets += 1;
        let request = Request::new(self.tickets.into(), command);
        Pending { ticket: Ticket(self.tickets), request, internal: false, losses: 0 }
    }

    fn transmit(&mut self, pending: Pending) {
        if let ConnectionState::Up(connection) = &mut self.state
            && let Err(cause) = connection.queue(&pending.request)
        {
            let error = Error::bad_request(format!("Cannot send this request: {cause}."));
            return self.events.push_back(Event::Reply(pending.ticket, Err(error)));
        }
        self.pending.push_back(pending);
    }

    fn resubscribe(&mut self) {
        if let Some(feed) = &self.feed {
            let pending = self.new_pending(command::Subscribe::new().since(feed.version()).into());
            self.transmit(Pending { internal: true, ..pending });
        }
    }

    /// Waits for one thing to happen on the connection.
    async fn advance(&mut self) -> Result<(), ClientError> {
        match &mut self.state {
            ConnectionState::Up(connection) => match connection.receive().await {
                Ok(Response::Snapshot(snapshot)) => self.on_update(Update::Snapshot(snapshot)),
                Ok(Response::Delta(delta)) => self.on_update(Update::Delta(delta)),
                Ok(Response::Reply(reply)) => self.on_reply(reply)?,
                Ok(_) => {}
                Err(error) => self.on_loss(error)?,
            },
            ConnectionState::Connecting(connecting) => {
                let connected = connecting.await;
                self.state = ConnectionState::Down;
                self.on_connection(connected.map_err(ClientError::Unreachable)?);
            }
            ConnectionState::Down => return Err(ClientError::Closed),
        }
        Ok(())
    }

    fn on_update(&mut self, update: Update) {
        match self.feed.as_mut().map(|feed| feed.take(&update)) {
            Some(Handling::Pass) => self.events.push_back(Event::Update(update)),
            Some(Handling::Resubscribe) => self.resubscribe(),
            Some(Handling::Skip) | None => {}
        }
    }

    fn on_reply(&mut self, reply: Reply) -> Result<(), ClientError> {
        // A daemon that could not read a request's id still answers in order.
        let is_answered =
            |pending: &Pending| pending.request.id == reply.id || reply.id == RequestId::default();
        let place = self.pending.iter().position(is_answered);
        let pending = place.and_then(|place| self.pending.remove(place)).ok_or(ClientError::Unexpected)?;
        if pending.internal {
            return reply.result.map(drop).map_err(ClientError::Refused);
        }
        self.events.push_back(Event::Reply(pending.ticket, reply.result));
        Ok(())
    }

    fn on_loss(&mut self, error: ClientError) -> Result<(), ClientError> {
        self.state = ConnectionState::Down;
        let (Some(connect), true) = (&mut self.connector, error.is_disconnect()) else {
            return Err(error);
        };
        self.state = ConnectionState::Connecting(connect());
        self.events.push_back(Event::Lost);
        for mut pending in std::mem::take(&mut self.pending).into_iter().filter(|pending| !pending.internal) {
            pending.losses += 1;
            if !pending.request.command.stops_the_daemon() && pending.losses < MAX_LOSSES {
                self.pending.push_back(pending);
            } else {
                let error = Error::unavailable(
                    "The daemon went away before it replied, so the command may or may not have taken \
                     effect. `coli daemon status` shows where its log is.",
                );
                self.events.push_back(Event::Reply(pending.ticket, Err(error)));
            }
        }
        Ok(())
    }

    /// The subscription goes first, so that a repeated command's deltas still come before its reply.
    fn on_connection(&mut self, connection: Connection) {
        self.hello = connection.hello().clone();
        self.state = ConnectionState::Up(Box::new(connection));
        self.events.push_back(Event::Reconnected);
        let unanswered = std::mem::take(&mut self.pending);
        if !unanswered.iter().any(|pending| matches!(pending.request.command, Command::Subscribe { .. })) {
            self.resubscribe();
        }
        unanswered.into_iter().for_each(|pending| self.transmit(pending));
    }
}
