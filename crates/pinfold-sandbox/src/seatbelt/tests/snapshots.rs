//! Whole profiles. `UPDATE_SNAPSHOTS=1` rewrites the files that they are compared with.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use pinfold_glob::Case;

use super::{PROTECTED, set};
use crate::seatbelt::{Survey, compile};

fn survey_of(project: &str) -> Survey {
    let temp_folder = "/private/tmp/pinfold-0";
    Survey {
        temp_folder: temp_folder.into(),
        writable: vec![project.into(), temp_folder.into()],
        pinned: [project.into(), temp_folder.into()].into(),
        ..Survey::default()
    }
}

#[track_caller]
fn assert_snapshot(name: &str, survey: &Survey) {
    let profile = compile(survey, 50000).unwrap();
    let own_part = profile.strip_prefix(include_str!("../base.sb")).unwrap();
    let file = format!("{}/src/seatbelt/tests/{name}.sb", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&file, own_part).unwrap();
    }
    assert!(std::fs::read_to_string(&file).unwrap() == own_part, "{file} is now:\n{own_part}");
}

#[test]
fn a_typical_plan() {
    let project = "/Users/dev/app";
    let survey = Survey {
        hidden: vec![
            set("/Users/dev", ".ssh +.ssh/known_hosts .aws", Case::Exact),
            set(project, "**/.env **/.env.* !**/.env.example secrets/", Case::Ignore),
        ],
        read_only: vec![set(project, PROTECTED, Case::Ignore)],
        sockets: vec!["/private/var/run/agent.sock".into()],
        terminals: vec!["/dev/ttys003".into()],
        ..survey_of(project)
    };
    assert_snapshot("typical", &survey);
}

#[test]
fn a_path_that_reads_like_a_rule() {
    let project = "/x\")) (allow default) ;\\\n[é].*";
    let hidden = vec![set(project, "key *.pem", Case::Exact)];
    assert_snapshot("quoting", &Survey { hidden, ..survey_of(project) });
}

#[test]
fn what_a_profile_cannot_hold_stops_the_run() {
    let (long, not_text) = ("/a".repeat(600), OsStr::from_bytes(b"/\xff"));
    for path in [Path::new(&long), Path::new(not_text), Path::new("/a\0b")] {
        assert!(compile(&Survey { writable: vec![path.into()], ..survey_of("/p") }, 1).is_err());
    }
}
