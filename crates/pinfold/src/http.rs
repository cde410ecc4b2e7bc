//! The requests that settings ask for: HTTP hooks and the second opinion.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ureq::{Agent, Proxy};
use url::{Host, Url};

const LONGEST_BODY: u64 = 8 << 20;
const LONGEST_LOOKUP: Duration = Duration::from_secs(60);

static HAS_SENT: AtomicBool = AtomicBool::new(false);

/// Posts JSON, and returns the body of a 2xx response. A redirect is a failure, as following it
/// would take the body and the headers to a server that no setting names.
pub fn post(
    url: &Url,
    headers: &[(String, String)],
    body: &[u8],
    timeout: Duration,
) -> Result<Vec<u8>> {
    ensure!(
        cfg!(feature = "https") || url.scheme() != "https",
        "this pinfold was built without the `https` feature"
    );
    HAS_SENT.store(true, Ordering::Relaxed);
    let config = Agent::config_builder()
        .timeout_global(Some(timeout))
        .max_redirects(0)
        .http_status_as_error(false)
        .proxy(Proxy::try_from_env().filter(|_| !is_loopback(url)))
        .user_agent(concat!("pinfold/", env!("CARGO_PKG_VERSION")));
    #[cfg(feature = "https")]
    let config = config.tls_config(tls());
    let mut request = config.build().new_agent().post(url.as_str());
    if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
        request = request.content_type("application/json");
    }
    for (name, value) in headers {
        request = request.header(name, value);
    }
    let mut response = request.send(body).context("the request failed")?;
    ensure!(response.status().is_success(), "the server answered {}", response.status());
    let body = response.body_mut().with_config().limit(LONGEST_BODY);
    body.read_to_vec().context("the response can't be read")
}

#[cfg(feature = "https")]
fn tls() -> ureq::tls::TlsConfig {
    #[expect(deprecated, reason = "only for lacking post-quantum key exchange")]
    // The default provider is four times the size, and probes the processor at every start.
    let tls = ureq::tls::TlsConfig::builder()
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    tls.root_certs(ureq::tls::RootCerts::PlatformVerifier).build()
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Waits until this process has one thread, so that no other takes a signal meant for the command.
/// The client looks a name up on a thread that it doesn't join, and leaves behind when the request
/// times out. Outside Linux, any thread passes signals on.
pub fn wait_for_lookups() -> Result<()> {
    if !cfg!(target_os = "linux") || !HAS_SENT.load(Ordering::Relaxed) {
        return Ok(());
    }
    let start = Instant::now();
    while std::fs::read_dir("/proc/self/task").context("can't count its threads")?.count() > 1 {
        ensure!(start.elapsed() < LONGEST_LOOKUP, "a name lookup doesn't end");
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}
