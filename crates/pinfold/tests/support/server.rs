//! An HTTP server on loopback that gives one fixed response, and records what it is sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use serde_json::Value;

pub struct Server {
    pub url: String,
    requests: Receiver<Request>,
}

pub struct Request {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub body: Value,
}

impl Server {
    /// `status` may be followed by header lines. If it is empty, the server never answers.
    pub fn answering(status: &str, body: impl ToString) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (body, is_silent) = (body.to_string(), status.is_empty());
        let response = format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        let (sender, requests) = channel();
        std::thread::spawn(move || {
            let mut open = Vec::new();
            for stream in listener.incoming() {
                let mut stream = BufReader::new(stream.unwrap());
                let _ = sender.send(read(&mut stream));
                if !is_silent {
                    stream.get_mut().write_all(response.as_bytes()).unwrap();
                }
                open.push(stream);
            }
        });
        Self { url, requests }
    }

    /// What has come since the last call.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.try_iter().collect()
    }
}

fn read(stream: &mut impl BufRead) -> Request {
    let lines = stream.lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let head: String = lines.map(|line| line.to_lowercase() + "\n").collect();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let body = stream.take(length.map_or(0, |length| length.parse().unwrap()));
    Request { body: serde_json::from_reader(body).unwrap_or_default(), head }
}
