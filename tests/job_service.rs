//! `examples/job_service`, through its HTTP API. `.ci/databases run cargo test --test job_service` adds PostgreSQL.

use std::io::Write;
use std::process::{Command, Stdio};

const POSTGRES: &str = "RUTILE_TEST_POSTGRES";

fn script(name: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rutile"));
    command.arg(format!("{}/tests/job_service/{name}", env!("CARGO_MANIFEST_DIR")));
    command.stdin(Stdio::null()).env("LANG", "C.UTF-8");
    command
}

fn succeeds(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
}

const SCRIPTS: [&str; 4] = ["api.rb", "crashes.rb", "outages.rb", "versions.rb"];

#[test]
fn on_sqlite() {
    SCRIPTS.into_iter().for_each(|name| succeeds(script(name).env_remove(POSTGRES)));
}

#[test]
fn on_postgres() {
    if std::env::var_os(POSTGRES).is_none() {
        // Straight to the stream, since the harness hides what a passing test prints.
        let notice = "SKIPPED the job service on PostgreSQL: use `.ci/databases run cargo test`";
        _ = writeln!(std::io::stderr(), "{notice}");
        return;
    }
    SCRIPTS.into_iter().for_each(|name| succeeds(&mut script(name)));
}
