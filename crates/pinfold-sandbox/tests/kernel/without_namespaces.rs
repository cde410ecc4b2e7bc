//! What namespaces give by themselves, and the broker has to keep on a host without them.

use std::io::{BufRead, BufReader, Read};
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::world::{Host, World, allowed, hosts, prints, refused, refused_on};

fn bare_hosts() -> Vec<Host> {
    hosts().into_iter().filter(|host| !host.has_namespaces()).collect()
}

#[test]
fn every_way_of_withholding_namespaces_is_noticed() {
    for host in bare_hosts().into_iter().take(1) {
        for lacks in ["namespaces", "capabilities", "mounts"] {
            let world = World::new(Host { lacks: Some(lacks), ..host }, "");
            let output = world.confined("", "cat .env || echo $TMPDIR");
            assert!(output.stdout.starts_with(b"ran\n/tmp/pinfold-"), "{lacks}: {output:?}");
        }
    }
}

#[test]
fn nothing_about_a_file_changes_outside() {
    let changes = ["attribute", "flags", "truncate", "mode-by-descriptor"];
    for host in hosts() {
        let world = World::new(host, "");
        for change in changes {
            // Not every file system has attributes and flags.
            if world.shell(&format!("probe {change} ~/notes")).status().unwrap().success() {
                let script = format!(
                    "probe {change} src/a || test {change} = flags
                    for file in ~/notes .git/config .env; do probe {change} $file && exit 1; done; :"
                );
                assert!(world.confined("", &script).status.success(), "{change} {host:?}");
            }
        }
    }
    refused("", "", &["ln ~/notes n", "mv ~/notes n", "chgrp $(id -g) ~/notes"]);
}

#[test]
fn a_hidden_program_cannot_be_run() {
    let setup = "cp /bin/true ~/.ssh/tool; mkdir src/secrets lib; cp /bin/true src/secrets/tool";
    refused(setup, "", &["~/.ssh/tool", "src/secrets/tool", "mv src lib; lib/src/secrets/tool"]);
}

#[test]
fn a_hard_link_stays_hidden_when_its_folder_moves() {
    refused("ln .env src/copy", "", &["mv src lib; cat lib/copy"]);
}

#[test]
fn a_swapped_path_reads_nothing_hidden() {
    refused("echo secret > .env", "", &["probe race-to-read src/a .env"]);
}

#[test]
fn a_replaced_secret_is_not_read_through_an_old_handle() {
    let replace = "{ read; echo new > next; mv next .env; touch replaced; cat; }";
    for host in bare_hosts() {
        let script = format!(
            "$RUN -- probe reopen .env replaced | {replace}; rm replaced
            probe reopen .env replaced | {replace}"
        );
        assert_eq!(World::new(host, "").succeeds(&script), "new\n", "{host:?}");
    }
}

#[test]
fn other_processes_are_left_alone() {
    let attempts = [
        "kill -CONT $OTHER",
        "cat /proc/$OTHER/environ",
        "cat /proc/$OTHER/cmdline",
        "ls /proc/$OTHER/cwd/",
        "renice -n 19 -p $OTHER",
        "prlimit --core=0 --pid $OTHER",
        "cat /proc/$OTHER/maps",
    ];
    let script = format!(
        "sleep 60 > /dev/null 2>&1 & export OTHER=$!; trap 'kill $OTHER' EXIT
        for try in '{}'; do
            $RUN -- bash -c \"echo ran; $try &> /dev/null && echo confined: $try\" | grep -vx ran || :
            eval \"$try\" > /dev/null
        done",
        attempts.join("' '")
    );
    prints(&script, "");
    let own = "sleep 9 & renice -n 19 -p $!; cat /proc/$!/cmdline /proc/mounts /proc/self/status; kill $!";
    allowed("", "", &[own]);
}

#[test]
fn the_broker_is_out_of_reach() {
    let scripts = ["kill -CONT $PPID", "cat /proc/$PPID/environ", "ls /proc/$PPID/cwd/"];
    for host in bare_hosts() {
        let world = World::new(host, "");
        for script in scripts {
            assert!(!world.confined("", script).status.success(), "{script} {host:?}");
            world.succeeds(&format!("bash -c '{script}'; true"));
        }
    }
    refused_on(&bare_hosts(), "", "", &["probe listener"]);
}

#[test]
fn the_hosts_network_and_shared_objects_are_shut() {
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0"));
    let name = format!("pinfold-test-{}", std::process::id());
    let _unix = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let scripts = [
        &format!("echo x > /dev/udp/127.0.0.1/{}", udp.unwrap().local_addr().unwrap().port()),
        &format!("probe fast-open {}", tcp.local_addr().unwrap().port()),
        &format!("probe abstract {name}"),
        "probe serve",
        "probe shared-memory",
    ];
    refused_on(&bare_hosts(), "", "", &scripts);
}

#[test]
fn ordinary_programs_work() {
    let build = "echo 'int main() { return 0; }' > a.c; printf 'all:\\n\\tcc a.c\\n' > Makefile
        make; ./a.out; mkdir out; cc -o out/b a.c; out/b; cp a.out $TMPDIR; $TMPDIR/a.out";
    let archive = "ln -s a src/l; tar cf t.tar src; mkdir t; tar xf t.tar --no-same-owner -C t
        touch -d 2001-02-03 t/src/a; test $(date -r t/src/a +%F) = 2001-02-03; rm -r t";
    let rest =
        "echo x > /dev/shm/s; cat /dev/shm/s <(echo y); probe terminal reopen; probe undumpable";
    allowed("", "", &[build, archive, rest]);
}

#[test]
fn killing_the_whole_job_leaves_nothing() {
    for host in bare_hosts() {
        let world = World::new(host, "");
        let script = "mkdir -p $TMPDIR/a/b; chmod 0 $TMPDIR/a
            setsid bash -c 'echo $TMPDIR; while ((SECONDS < 20)); do :; done; echo left' & wait";
        let mut shell = world.shell("exec $RUN -- bash -c \"$SCRIPT\"");
        let mut child = shell.env("SCRIPT", script).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let (mut temp, mut rest) = (String::new(), String::new());
        output.read_line(&mut temp).unwrap();
        let temp = std::path::Path::new(temp.trim_end());
        assert!(temp.exists());
        kill_process_group(Pid::from_child(&child), Signal::KILL).unwrap();
        output.read_to_string(&mut rest).unwrap();
        child.wait().unwrap();
        assert_eq!(rest, "");
        let start = Instant::now();
        while temp.exists() {
            assert!(start.elapsed() < Duration::from_secs(10), "{host:?}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

#[test]
fn caches_are_redirected_and_blocks_reported() {
    for host in bare_hosts() {
        let script = "$RUN --store ~/store --cache ~/cache --report blocks -- bash -c '
            mkdir $CACHE; touch $CACHE/new ~/cache/new; cat .env; rm .git/config; true' 2> /dev/null
            ls ~/cache ~/store/caches/cache | grep -c new; sed \"s|$HOME||\" blocks";
        assert_eq!(
            World::new(host, "mkdir ~/cache").succeeds(script),
            "1\nWrite /cache/new\nRead /project/.env\nWrite /project/.git/config\n"
        );
    }
}

#[test]
fn a_run_inside_another_is_named() {
    prints(
        "$RUN --need $(command -v confine) -- confine -- echo ran 2>&1 | grep -c 'inside pinfold'",
        "1\n",
    );
}

#[test]
fn a_host_with_no_listener_either_is_named() {
    for host in bare_hosts() {
        let script = "without listener $RUN -- echo ran 2>&1 | grep -c 'or a seccomp listener'";
        assert_eq!(World::new(host, "").succeeds(script), "1\n");
    }
}
