//! The daemon's socket, with no client around it: nothing reconnects, and nothing is sent again.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use coli_protocol::{
    ClientHello, Codec, Error, Frames, MAX_RESPONSE_BYTES, Outcome, Request, Response, ServerHello,
};
use serde_json::Value;

pub struct Socket {
    stream: UnixStream,
    frames: Frames,
    codec: Codec,
    chunk: Vec<u8>,
}

impl Socket {
    pub fn connect(path: &Path) -> io::Result<Self> {
        let (stream, frames) = (UnixStream::connect(path)?, Frames::with_limit(MAX_RESPONSE_BYTES));
        let mut socket = Self { stream, frames, codec: Codec::Json, chunk: vec![0; 64 << 10] };
        socket.stream.set_read_timeout(Some(5 * super::PATIENCE))?;
        let mut hello = ClientHello::default();
        hello.concurrent = false;
        socket.stream.write_all(&Codec::json_line(&hello).unwrap())?;
        socket.codec = serde_json::from_slice::<ServerHello>(&socket.payload()?).unwrap().codec;
        socket.frames.switch_to(socket.codec);
        Ok(socket)
    }

    /// `request` is written as on a JSON line.
    pub fn send(&mut self, request: &Value) -> io::Result<()> {
        let request: Request = serde_json::from_value(request.clone()).unwrap();
        self.stream.write_all(&self.codec.encode(&request).unwrap())
    }

    pub fn receive(&mut self) -> io::Result<Response> {
        let payload = self.payload()?;
        Ok(self.codec.decode(&payload).unwrap())
    }

    pub fn request(&mut self, request: &Value) -> io::Result<Result<Outcome, Error>> {
        self.send(request)?;
        loop {
            if let Response::Reply(reply) = self.receive()? {
                return Ok(reply.result);
            }
        }
    }

    fn payload(&mut self) -> io::Result<Vec<u8>> {
        loop {
            if let Some(payload) = self.frames.next_payload() {
                return Ok(payload.unwrap());
            }
            match self.stream.read(&mut self.chunk)? {
                0 => return Err(ErrorKind::UnexpectedEof.into()),
                length => self.frames.push(&self.chunk[..length]),
            }
        }
    }
}
