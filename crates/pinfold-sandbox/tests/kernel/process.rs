//! Exit statuses, signals and pipes.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, waitpid};

use crate::world::{World, hosts, prints};

/// Runs `script` confined, calls `act` once it has printed a line, and returns the rest of its
/// output. That ends only when every process that could write to it is gone.
fn output_after(script: &str, act: impl Fn(Pid)) -> Vec<String> {
    let run = |host| {
        let world = World::new(host, "");
        let mut shell = world.shell("exec $RUN -- bash -c \"$SCRIPT\"");
        let mut child = shell.env("SCRIPT", script).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        assert!(output.read_line(&mut String::new()).unwrap() > 0);
        act(Pid::from_child(&child));
        let mut rest = String::new();
        output.read_to_string(&mut rest).unwrap();
        child.wait().unwrap();
        rest
    };
    let mut outputs: Vec<_> = hosts().into_iter().map(run).collect();
    outputs.dedup();
    outputs
}

#[test]
fn the_end_is_passed_on() {
    for host in hosts() {
        let world = World::new(host, "");
        assert_eq!(world.confined("", "exit 7").status.code(), Some(7));
        assert_eq!(world.confined("", "kill -TERM $$").status.signal(), Some(libc::SIGTERM));
    }
    prints("$RUN -- absent || echo $?; $RUN -- src/a || echo $?", "127\n126\n");
    prints("$RUN -- yes | head -1; echo ${PIPESTATUS[0]}", "y\n141\n");
}

#[test]
fn a_signal_arrives_once() {
    let script =
        "trap 'echo got' TERM; echo ready; for i in 1 2 3 4 5 6; do sleep 0.05 & wait; done";
    assert_eq!(output_after(script, |it| kill_process(it, Signal::TERM).unwrap()), ["got\n"]);
    assert_eq!(output_after(script, |it| kill_process_group(it, Signal::TERM).unwrap()), ["got\n"]);
}

#[test]
fn a_stopped_command_stops_its_job() {
    let resume = |job| {
        assert!(waitpid(Some(job), WaitOptions::UNTRACED).unwrap().unwrap().1.stopped());
        kill_process_group(job, Signal::CONT).unwrap();
    };
    assert_eq!(output_after("echo ready; kill -STOP $$; echo on", resume), ["on\n"]);
}

#[test]
fn no_process_is_left() {
    let straggler = "(sleep 5; echo left) & echo ready";
    assert_eq!(output_after(straggler, |_| ()), [""]);
    let kill = |it| kill_process(it, Signal::KILL).unwrap();
    assert_eq!(output_after(&format!("{straggler}; wait"), kill), [""]);
}

#[test]
fn a_closed_pipe_ends_at_once() {
    let waiting = "bash -c 'exec >&-; for i in $(seq 100); do test -e seen && exit; sleep 0.05; done; exit 1'";
    prints(&format!("$RUN -- {waiting} | {{ cat; touch seen; }}; echo ${{PIPESTATUS[0]}}"), "0\n");
}

#[test]
fn a_kernel_without_landlock_is_named() {
    prints("$RUN --abi 1 -- echo ran 2>&1 | grep -c 'Landlock ABI 2'", "1\n");
}
