//! The programs in `tests/cases`, each against its exact output, and short runs of those in `tests/stress`.

use std::path::Path;
use std::process::Command;

const RUTILE: &str = env!("CARGO_BIN_EXE_rutile");

fn succeeds(command: &mut Command) {
    let output = command.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")).output().unwrap();
    assert!(
        output.status.success(),
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
}

fn run_cases(settings: &[(&str, &str)]) {
    succeeds(Command::new("python3").args(["cases/run", RUTILE, "--timeout", "300"]).envs(settings.iter().copied()));
}

#[test]
fn cases_pass() {
    run_cases(&[]);
}

#[test]
fn cases_pass_while_the_collector_runs_at_every_chance() {
    run_cases(&[("RUTILE_GC_STRESS", "1"), ("RUTILE_GC_VERIFY", "100")]);
}

#[test]
fn cases_pass_while_everything_is_compiled_and_left_again() {
    run_cases(&[("RUTILE_JIT_STRESS", "1"), ("RUTILE_GC_VERIFY", "1")]);
}

#[test]
fn every_message_is_accounted_for() {
    succeeds(Command::new(RUTILE).args(["stress/channels.rb", "100000", "1"]));
}

#[test]
fn every_call_of_an_actor_is_accounted_for() {
    succeeds(Command::new(RUTILE).args(["stress/actors.rb", "15000", "1"]));
}

#[test]
fn restarts_leak_nothing() {
    succeeds(Command::new(RUTILE).args(["stress/restarts.rb", "600"]));
}

#[test]
fn memory_stays_flat_under_garbage_of_every_kind() {
    succeeds(Command::new(RUTILE).arg("stress/garbage.rb"));
}
