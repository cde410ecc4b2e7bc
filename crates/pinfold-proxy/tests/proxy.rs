//! The proxy end to end, against servers that each test starts on loopback.
#![cfg(test)]

use std::io::{Read, Write};
use std::net::{IpAddr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use pinfold_proxy::Gate;

/// Admits one port: that of the test's own server.
struct OnePort {
    port: u16,
    refusals: Mutex<Vec<String>>,
}

impl Gate for OnePort {
    fn admit(&self, host: &url::Host<String>, port: u16) -> Result<(), String> {
        if port == self.port { Ok(()) } else { Err(format!("{host} is not listed")) }
    }

    fn lists_address(&self, address: IpAddr, _: u16) -> bool {
        address == IpAddr::from([127, 0, 0, 1])
    }

    fn refused(&self, reason: &str) {
        self.refusals.lock().unwrap().push(reason.to_owned());
    }
}

fn listen() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

struct Setup {
    proxy_port: u16,
    port: u16,
    gate: Arc<OnePort>,
}

impl Setup {
    /// The server waits for the end of its input, then sends `preamble` and all that it got.
    fn new(preamble: &'static str) -> Self {
        let ((server, port), (proxy, proxy_port)) = (listen(), listen());
        thread::spawn(move || {
            for mut stream in server.incoming().flatten() {
                let mut reply = preamble.as_bytes().to_vec();
                stream.read_to_end(&mut reply).unwrap();
                stream.write_all(&reply).unwrap();
            }
        });
        let gate = Arc::new(OnePort { port, refusals: Mutex::default() });
        let served = Arc::clone(&gate);
        thread::spawn(move || pinfold_proxy::serve(proxy, served));
        Self { proxy_port, port, gate }
    }

    fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(("127.0.0.1", self.proxy_port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
        stream
    }

    fn exchange(&self, request: &[u8]) -> Vec<u8> {
        let (mut stream, mut reply) = (self.connect(), Vec::new());
        stream.write_all(request).unwrap();
        stream.shutdown(Shutdown::Write).unwrap();
        stream.read_to_end(&mut reply).unwrap();
        reply
    }

    /// `PORT` stands for the server's port, both ways.
    fn http(&self, request: &str) -> String {
        let port = self.port.to_string();
        String::from_utf8(self.exchange(request.replace("PORT", &port).as_bytes()))
            .unwrap()
            .replace(&port, "PORT")
    }
}

#[test]
fn a_tunnel_carries_early_and_bulk_data_and_half_closes() {
    let setup = Setup::new("");
    let data: Vec<u8> = (0..1_000_000_u32).flat_map(u32::to_le_bytes).collect();
    let reply = setup.exchange(
        &[format!("CONNECT localhost:{} HTTP/1.1\r\n\r\n", setup.port).as_bytes(), &data].concat(),
    );
    assert!(reply.strip_prefix(b"HTTP/1.1 200 Connection established\r\n\r\n") == Some(&data));
}

#[test]
fn socks_connects_by_address_or_name() {
    let setup = Setup::new("");
    for address in [
        &b"\x01\x7f\0\0\x01"[..],
        b"\x03\x0aLocalHost.",
        b"\x04\0\0\0\0\0\0\0\0\0\0\xff\xff\x7f\0\0\x01",
    ] {
        let reply = setup.exchange(
            &[b"\x05\x01\0\x05\x01\0", address, &setup.port.to_be_bytes(), b"hi"].concat(),
        );
        assert_eq!(reply, b"\x05\0\x05\0\0\x01\0\0\0\0\0\0hi");
    }
}

#[test]
fn a_refused_host_is_never_dialled_and_the_reason_is_given() {
    let (setup, (other, port)) = (Setup::new(""), listen());
    for start in [format!("CONNECT 0x7f.1:{port}"), format!("GET http://127.1:{port}/")] {
        let reply = setup.http(&format!("{start} HTTP/1.1\r\n\r\n"));
        assert!(
            reply.starts_with("HTTP/1.1 403") && reply.ends_with("127.0.0.1 is not listed\n"),
            "{reply}"
        );
    }
    assert_eq!(
        setup.exchange(
            &[&b"\x05\x01\0\x05\x01\0\x01\x7f\0\0\x01"[..], &port.to_be_bytes()].concat()
        )[3],
        2
    );
    assert_eq!(*setup.gate.refusals.lock().unwrap(), ["127.0.0.1 is not listed"; 3]);
    other.set_nonblocking(true).unwrap();
    assert!(other.accept().is_err());
}

#[test]
fn forwarding_fixes_the_host_and_sends_one_request_only() {
    let reply = Setup::new("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nConnection: keep-alive\r\n\r\n").http(
        "POST http://localhost:PORT/a/../b?c HTTP/1.1\r\nHost: other.test\r\nProxy-Authorization: x\r\n\
         Connection: X-Hop, Content-Length\r\nX-Hop: 1\r\nContent-Length: 2\r\n\r\nhiGET / HTTP/1.1\r\nHost: other.test\r\n\r\n",
    );
    assert_eq!(
        reply,
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nConnection: close\r\n\r\n\
         POST /a/../b?c HTTP/1.1\r\nHost: localhost:PORT\r\nContent-Length: 2\r\nConnection: close\r\n\r\nhi"
    );
}

#[test]
fn a_chunked_body_ends_at_its_last_chunk() {
    let reply = Setup::new("HTTP/1.1 200 OK\r\n\r\n")
        .http("PUT http://127.0.0.1:PORT HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\nhi\r\n0\r\n\r\nGET /");
    assert!(
        reply.contains("PUT / HTTP/1.1\r\n") && reply.ends_with("\r\n\r\n2\r\nhi\r\n0\r\n\r\n"),
        "{reply}"
    );
}

#[test]
fn space_after_a_header_name_is_removed_from_a_response() {
    let reply = Setup::new("HTTP/1.1 200 OK\r\nX-Old : 1\r\n\r\n")
        .http("GET http://localhost:PORT/ HTTP/1.1\r\n\r\n");
    assert!(reply.starts_with("HTTP/1.1 200 OK\r\nX-Old: 1\r\n"), "{reply}");
}

#[test]
fn options_without_a_path_asks_about_the_whole_server() {
    let reply = Setup::new("HTTP/1.1 200 OK\r\n\r\n")
        .http("OPTIONS http://localhost:PORT HTTP/1.1\r\n\r\n");
    assert!(reply.contains("OPTIONS * HTTP/1.1\r\n"), "{reply}");
}

#[test]
fn bad_requests_get_a_clear_error() {
    let setup = Setup::new("");
    let oversized =
        format!("GET http://localhost:PORT/ HTTP/1.1\r\nX: {}\r\n\r\n", "x".repeat(100_000));
    let cases = [
        ("CONNECT localhost HTTP/1.1\r\n\r\n", "400"),
        ("CONNECT local%68ost:PORT HTTP/1.1\r\n\r\n", "400"),
        ("GET http://user@localhost:PORT/ HTTP/1.1\r\n\r\n", "400"),
        (
            "PUT http://localhost:PORT/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
            "400",
        ),
        ("GET http://localhost:PORT/ HTT", "400"),
        (&oversized, "431"),
        ("GET / HTTP/1.1\r\nHost: localhost:PORT\r\n\r\n", "501"),
        ("\x04\x01", "501"),
    ];
    for (request, status) in cases {
        assert!(setup.http(request).starts_with(&format!("HTTP/1.1 {status}")), "{request:.60}");
    }
    assert_eq!(setup.exchange(b"\x05\x01\x02"), b"\x05\xff");
    assert_eq!(setup.exchange(b"\x05\x01\0\x05\x03\0\x01\0\0\0\0\0\0")[3], 7);
    assert_eq!(setup.exchange(b"\x05\x01\0\x05\x01\0\x09")[3], 8);
    assert_eq!(setup.gate.refusals.lock().unwrap().len(), cases.len() + 3);
}

#[test]
fn connections_past_the_limit_are_turned_away() {
    let setup = Setup::new("");
    let _held: Vec<_> = (0..256).map(|_| setup.connect()).collect();
    let mut reply = String::new();
    setup.connect().read_to_string(&mut reply).unwrap();
    assert!(reply.starts_with("HTTP/1.1 503"), "{reply}");
}
