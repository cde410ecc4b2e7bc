//! Measures the tunnel against a direct connection, on loopback.

use std::io::{self, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

const MEBIBYTE: usize = 1 << 20;

struct OnePort(u16);

impl pinfold_proxy::Gate for OnePort {
    fn admit(&self, _: &url::Host<String>, port: u16) -> Result<(), String> {
        if port == self.0 { Ok(()) } else { Err("not the benchmark's server".to_owned()) }
    }

    fn lists_address(&self, address: IpAddr, _: u16) -> bool {
        address.is_loopback()
    }
}

/// Sends each client as many mebibytes as its first byte says.
fn send(listener: &TcpListener) -> io::Result<()> {
    let block = vec![1; MEBIBYTE];
    loop {
        let (mut stream, mut count) = (listener.accept()?.0, [0]);
        stream.read_exact(&mut count)?;
        (0..u8::from_be_bytes(count)).try_for_each(|_| stream.write_all(&block))?;
    }
}

fn median_download(
    server: SocketAddr,
    proxy: Option<SocketAddr>,
    mebibytes: u8,
    runs: usize,
) -> io::Result<Duration> {
    let (mut buffer, mut times) = (vec![0; MEBIBYTE], Vec::new());
    for _ in 0..runs {
        let start = Instant::now();
        let mut stream = TcpStream::connect(proxy.unwrap_or(server))?;
        if proxy.is_some() {
            stream.write_all(format!("CONNECT {server} HTTP/1.1\r\n\r\n").as_bytes())?;
            stream.read_exact(&mut [0; "HTTP/1.1 200 Connection established\r\n\r\n".len()])?;
        }
        stream.write_all(&[mebibytes])?;
        while stream.read(&mut buffer)? > 0 {}
        times.push(start.elapsed());
    }
    Ok(*times.select_nth_unstable(runs / 2).1)
}

fn main() -> io::Result<()> {
    let (sender, listener) = (TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?);
    let (server, proxy) = (sender.local_addr()?, listener.local_addr()?);
    thread::spawn(move || send(&sender));
    thread::spawn(move || pinfold_proxy::serve(listener, Arc::new(OnePort(server.port()))));
    for (name, route) in [("direct", None), ("tunnel", Some(proxy))] {
        let rate = 250.0 / median_download(server, route, 250, 9)?.as_secs_f64();
        println!(
            "{name}: {rate:.0} MiB/s, {:.0?} a connection",
            median_download(server, route, 0, 501)?
        );
    }
    Ok(())
}
