//! Whether a reply may be on its way over another process's socket.

use std::net::TcpStream;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use rustix::net::{SocketAddrUnix, getpeername};

/// Editors stay connected to these for the clipboard and the like, and expect no result from them.
const DESKTOP_SOCKETS: [&str; 7] =
    [".X11-unix", ".ICE-unix", "wayland", "dbus", "/bus", "systemd/", "gpmctl"];

/// The ends of a socket pair have no name, and are usually both in the job.
pub fn leads_to_local_server(socket: &OwnedFd) -> bool {
    let peer = getpeername(socket).ok().flatten().and_then(|it| SocketAddrUnix::try_from(it).ok());
    let name = peer.as_ref().and_then(|peer| peer.path_bytes().or(peer.abstract_name()));
    name.filter(|name| !name.is_empty())
        .map(String::from_utf8_lossy)
        .is_some_and(|name| !DESKTOP_SOCKETS.iter().any(|part| name.contains(part)))
}

/// The age of the latest request over TCP that has no reply.
pub fn latest_request(sockets: Vec<OwnedFd>) -> Option<Duration> {
    let describe = |socket: TcpStream| Some((tcp_info(&socket)?, socket.local_addr().ok()?.port()));
    let sockets = sockets.into_iter().map(TcpStream::from).filter_map(describe);
    let (listeners, connections): (Vec<_>, Vec<_>) =
        sockets.partition(|(info, _)| info.state == TCP_LISTEN);
    // What a server sends is a reply.
    let is_client = |(_, port): &&(TcpInfo, u16)| listeners.iter().all(|it| it.1 != *port);
    connections.iter().filter(is_client).filter_map(|(info, _)| info.request_age()).min()
}

const TCP_ESTABLISHED: u8 = 1;
const TCP_SYN_SENT: u8 = 2;
const TCP_LISTEN: u8 = 10;

/// The start of the kernel's `tcp_info`. libc's ends before the count of bytes.
#[repr(C)]
#[derive(Default)]
struct TcpInfo {
    state: u8,
    _before_unacked: [u32; 5],
    unacked: u32,
    _before_times: [u32; 4],
    ms_since_sent: u32,
    _ms_since_ack: u32,
    ms_since_received: u32,
    _before_bytes: [u64; 8],
    bytes_acked: u64,
    bytes_received: u64,
}

impl TcpInfo {
    fn request_age(&self) -> Option<Duration> {
        // The times count in clock ticks, so a first request may be as old as its connection.
        let is_unanswered = self.ms_since_sent < self.ms_since_received
            || (self.bytes_received == 0 && (self.bytes_acked > 1 || self.unacked > 0));
        match self.state {
            TCP_SYN_SENT => Some(Duration::ZERO),
            TCP_ESTABLISHED if is_unanswered => {
                Some(Duration::from_millis(self.ms_since_sent.into()))
            }
            _ => None,
        }
    }
}

fn tcp_info(socket: &TcpStream) -> Option<TcpInfo> {
    let (mut info, mut length) = (TcpInfo::default(), size_of::<TcpInfo>() as libc::socklen_t);
    let (fd, buffer) = (socket.as_raw_fd(), (&raw mut info).cast());
    // SAFETY: `info` is plain data with room for `length` bytes.
    let status =
        unsafe { libc::getsockopt(fd, libc::SOL_TCP, libc::TCP_INFO, buffer, &mut length) };
    (status == 0).then_some(info)
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use super::*;

    #[test]
    fn a_request_is_pending_until_its_reply_comes() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (mut server, _) = listener.accept().unwrap();
        let is_pending = |socket: &TcpStream| tcp_info(socket).unwrap().request_age().is_some();
        assert!(!is_pending(&client));
        client.write_all(b"?").unwrap();
        server.read_exact(&mut [0]).unwrap();
        assert!(is_pending(&client));
        server.write_all(b"!").unwrap();
        client.read_exact(&mut [0]).unwrap();
        assert!(!is_pending(&client));
    }
}
