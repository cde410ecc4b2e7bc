//! SOCKS5's CONNECT, with no authentication.

use std::io::{self, Read, Write};
use std::net::{IpAddr, TcpStream};

use crate::client::{Client, hang_up};
use crate::destination::Destination;
use crate::refusal::Refusal;
use crate::{Gate, connector, tunnel};

pub(crate) const VERSION: u8 = 5;

const NO_AUTHENTICATION: u8 = 0;
const NO_ACCEPTABLE_METHOD: u8 = 0xff;
const CONNECT: u8 = 1;

const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;

const SUCCEEDED: u8 = 0;
const GENERAL_FAILURE: u8 = 1;
const NOT_ALLOWED: u8 = 2;
const HOST_UNREACHABLE: u8 = 4;
const CONNECTION_REFUSED: u8 = 5;
const COMMAND_NOT_SUPPORTED: u8 = 7;
const ADDRESS_TYPE_NOT_SUPPORTED: u8 = 8;

pub(crate) fn serve(mut client: Client, gate: &dyn Gate) -> io::Result<()> {
    let mut stream = client.get_ref().stream;
    if let Err(refusal) = read_greeting(&mut client) {
        refusal.report(gate);
        stream.write_all(&[VERSION, NO_ACCEPTABLE_METHOD])?;
        return hang_up(stream);
    }
    stream.write_all(&[VERSION, NO_AUTHENTICATION])?;
    match read_request(&mut client).and_then(|destination| connector::connect(&destination, gate)) {
        Ok(upstream) => {
            reply(stream, SUCCEEDED)?;
            tunnel::run(client, &upstream)
        }
        Err(refusal) => {
            refusal.report(gate);
            reply(stream, reply_code(&refusal))?;
            hang_up(stream)
        }
    }
}

fn read_greeting(client: &mut Client) -> Result<(), Refusal> {
    let [_version] = read_array(client)?;
    let offered = read_counted(client)?.contains(&NO_AUTHENTICATION);
    if offered { Ok(()) } else { Err(Refusal::Unsupported("SOCKS authentication")) }
}

fn read_request(client: &mut Client) -> Result<Destination, Refusal> {
    let address_type = match read_array(client)? {
        [VERSION, CONNECT, 0, address_type] => address_type,
        [VERSION, _, 0, _] => {
            return Err(Refusal::Unsupported("a SOCKS command other than CONNECT"));
        }
        _ => return Err(Refusal::Malformed("it is not SOCKS5")),
    };
    let address = match address_type {
        IPV4 => IpAddr::from(read_array::<4>(client)?),
        IPV6 => IpAddr::from(read_array::<16>(client)?),
        NAME => {
            let name = read_counted(client)?;
            return Destination::from_name(
                &String::from_utf8_lossy(&name),
                u16::from_be_bytes(read_array(client)?),
            );
        }
        _ => return Err(Refusal::UnknownAddressType),
    };
    Ok(Destination::from_address(address, u16::from_be_bytes(read_array(client)?)))
}

fn read_array<const LENGTH: usize>(client: &mut Client) -> io::Result<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    client.read_exact(&mut bytes).map(|()| bytes)
}

fn read_counted(client: &mut Client) -> io::Result<Vec<u8>> {
    let [length] = read_array(client)?;
    let mut bytes = vec![0; length.into()];
    client.read_exact(&mut bytes).map(|()| bytes)
}

fn reply_code(refusal: &Refusal) -> u8 {
    match refusal {
        Refusal::NotAdmitted(_) | Refusal::NotPublic(..) => NOT_ALLOWED,
        Refusal::Unreachable(_, error) if error.kind() == io::ErrorKind::ConnectionRefused => {
            CONNECTION_REFUSED
        }
        Refusal::Unreachable(..) => HOST_UNREACHABLE,
        Refusal::Unsupported(_) => COMMAND_NOT_SUPPORTED,
        Refusal::UnknownAddressType => ADDRESS_TYPE_NOT_SUPPORTED,
        Refusal::Malformed(_) | Refusal::TooLarge | Refusal::TimedOut | Refusal::Busy => {
            GENERAL_FAILURE
        }
    }
}

/// The bound address is left at zero: the host's own addresses are not the sandbox's business.
fn reply(mut stream: &TcpStream, code: u8) -> io::Result<()> {
    stream.write_all(&[VERSION, code, 0, IPV4, 0, 0, 0, 0, 0, 0])
}
