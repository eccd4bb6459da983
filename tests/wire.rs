//! TLS and the database libraries, against real peers. `.ci/databases run cargo test --test wire` starts the servers.
//! A script with a `.out` file beside it must print that. `ONLY=text` picks the scripts whose path holds that text.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

const SERVERS: &str = "a database server: use `.ci/databases run cargo test`";
const SEQUEL: &str = "/usr/lib/ruby/vendor_ruby/sequel.rb";

fn has_variable(name: &str) -> bool {
    std::env::var_os(name).is_some()
}

fn has_command(name: &str) -> bool {
    Command::new(name).arg("--help").output().is_ok()
}

/// Runs the scripts whose paths under `tests/wire` start with `prefix`, unless something that they need is missing.
fn run(prefix: &str, needs: &[(bool, &str)]) {
    if let Some((_, missing)) = needs.iter().find(|(is_met, _)| !is_met) {
        // Straight to the stream, since the harness hides what a passing test prints.
        _ = writeln!(std::io::stderr(), "SKIPPED tests/wire/{prefix}, which needs {missing}");
        return;
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/wire");
    let paths = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let scripts: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|it| it == "rb") && path.starts_with(root.join(prefix)))
        .collect();
    assert!(!scripts.is_empty(), "no script was found");
    let wanted = std::env::var("ONLY").unwrap_or_default();
    for script in scripts.iter().filter(|script| script.to_string_lossy().contains(&wanted)) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rutile"));
        // Sequel is among the libraries of Debian's Ruby.
        command.env("RUTILE_RUBY", "ruby");
        let output = command.arg(script).stdin(Stdio::null()).env("LANG", "C.UTF-8").output().unwrap();
        assert!(output.status.success(), "{}\n{}", script.display(), String::from_utf8_lossy(&output.stderr));
        if let Ok(expected) = std::fs::read_to_string(script.with_extension("out")) {
            assert_eq!(String::from_utf8_lossy(&output.stdout), expected, "{}", script.display());
        }
    }
}

#[test]
fn tls() {
    run("tls", &[(["openssl", "curl", "ruby"].into_iter().all(has_command), "the commands openssl, curl and ruby")]);
}

#[test]
fn sqlite3() {
    run("sqlite3", &[]);
}

#[test]
fn cases() {
    run("cases", &[(has_variable("RUTILE_TEST_POSTGRES") && has_variable("RUTILE_TEST_MYSQL"), SERVERS)]);
}

#[test]
fn pg() {
    run("pg", &[(has_variable("RUTILE_TEST_POSTGRES"), SERVERS)]);
}

#[test]
fn mysql2() {
    run("mysql2", &[(has_variable("RUTILE_TEST_MYSQL"), SERVERS)]);
}

fn run_sequel(script: &str, has_server: bool) {
    run(script, &[(has_server, SERVERS), (Path::new(SEQUEL).exists(), "Debian's ruby-sequel")]);
}

#[test]
fn sequel_on_pg() {
    run_sequel("sequel/postgres.rb", has_variable("RUTILE_TEST_POSTGRES"));
}

#[test]
fn sequel_on_sqlite3() {
    run_sequel("sequel/sqlite.rb", true);
}

#[test]
fn sequel_on_mysql2() {
    run_sequel("sequel/mysql.rb", has_variable("RUTILE_TEST_MYSQL"));
}
