//! `--explore` and `--replay`. `SEEDS=10 REPLAYS=100 RUNS=1000` gives the long form of the first two tests.

mod support;

use std::fs;
use support::{Outcome, rutile};

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn programs(folder: &str, ending: &str) -> Vec<String> {
    let entries = fs::read_dir(format!("{}/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let found: Vec<_> = names.filter(|name| name.ends_with(ending)).map(|name| format!("{folder}/{name}")).collect();
    assert!(!found.is_empty());
    found
}

fn replay_switch(found: &Outcome) -> &str {
    found.stderr.split_whitespace().find(|word| word.starts_with("--replay=")).unwrap_or_else(|| panic!("{found:?}"))
}

/// Objects' addresses differ from one process to the next.
fn without_addresses(text: &str) -> String {
    text.split("0x").map(|part| part.trim_start_matches(|letter: char| letter.is_ascii_hexdigit())).collect()
}

/// Gives the report of each seed.
fn finds_and_replays(program: &str) -> Vec<String> {
    let find = |seed| {
        let found = rutile(&["--explore", &format!("--seed={seed}"), "--max-steps=20000", program]);
        assert!(found.status == Some(1) && !found.stderr.contains("did not repeat"), "{program}: {found:?}");
        let error = without_addresses(found.stderr.split("\nrutile: schedule").next().unwrap());
        for _ in 0..setting("REPLAYS", 2) {
            let replayed = rutile(&[replay_switch(&found), program]);
            assert!(
                replayed.status != Some(0) && without_addresses(&replayed.stderr) == error,
                "{program}: {error} {replayed:?}"
            );
        }
        found.stderr
    };
    (1..=setting("SEEDS", 1)).map(find).collect()
}

fn passes(arguments: &[&str]) {
    let runs = setting("RUNS", 60);
    for seed in 1..=setting("SEEDS", 1) {
        let outcome = rutile(&[&[&*format!("--explore={runs}"), &format!("--seed={seed}")], arguments].concat());
        let stderr = format!("rutile: no failure in {runs} schedules (--seed={seed})\n");
        assert_eq!(outcome, Outcome { status: Some(0), stdout: String::new(), stderr }, "{arguments:?}");
    }
}

#[test]
fn the_racy_cases_fail_and_their_fixes_pass() {
    for racy in programs("tests/cases/races", "_racy.rb") {
        finds_and_replays(&racy);
        passes(&[&racy.replace("_racy", "_fixed")]);
    }
}

#[test]
fn each_kind_of_bug_is_told_with_the_fewest_switches() {
    for program in programs("tests/races", ".rb") {
        let source = fs::read_to_string(format!("{}/{program}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let needed: usize = source.lines().find_map(|line| line.strip_prefix("# switches: ")).unwrap().parse().unwrap();
        for report in finds_and_replays(&program) {
            assert_eq!(report.matches("\n => ").count(), needed, "{program}: {report}");
        }
        passes(&[&program, "fixed"]);
    }
}

#[test]
fn the_story_quotes_the_line_of_the_switch() {
    let report = &finds_and_replays("tests/races/lost_update.rb")[0];
    assert!(
        report
            .contains("(lost_update.rb:12) is preempted at tests/races/lost_update.rb:7\n        def count = @count\n"),
        "{report}"
    );
}

#[test]
fn time_is_virtual_and_a_generous_timeout_holds() {
    let program = "t = Time.now; Timeout.timeout(1) { Thread.new { 50.times { nil } }.join }; sleep 3600; raise if Time.now - t < 3600";
    passes(&["-rtimeout", "-e", program]);
}

#[test]
fn randomness_follows_the_token() {
    let program = "abort [rand, Object.new.hash, 'a'.hash, Object.new.object_id].inspect";
    let [first, again, other] =
        ["1", "1", "2"].map(|seed| rutile(&["--explore", &format!("--seed={seed}"), "-e", program]));
    let line = |outcome: &Outcome| outcome.stderr.lines().next().unwrap().to_owned();
    assert!(line(&first) == line(&again) && line(&first) != line(&other));
    assert_eq!(rutile(&[replay_switch(&first), "-e", program]).stderr, line(&first) + "\n");
}

#[test]
fn a_token_that_names_only_its_release_is_still_replayed() {
    let program = r#"x = 0; Thread.new { x = 1 }; Thread.pass; raise "drew #{rand(1000)}""#;
    let replayed = rutile(&["--replay=9pD1jQUwLjEuMOyLsMgMAQDyjOLZBsCWsQLamajtAwA", "-e", program]);
    assert!(replayed.stderr.contains("drew 718 "), "{replayed:?}");
    assert_eq!(replayed.stderr.contains("did not repeat"), replayed.stderr.contains("made by Rutile 0.1.0,"));
}

#[test]
fn a_run_that_cannot_end_fails() {
    assert!(rutile(&["--explore", "--max-steps=1000", "-e", "loop {}"]).stderr.contains("failed (livelock;"));
    assert!(rutile(&["--explore", "-e", "sleep"]).stderr.contains("failed (hang;"));
    assert!(
        rutile(&["--explore", "-e", "Thread::Isolated.new(Channel.new(0), &:receive).join"])
            .stderr
            .contains("Deadlock?")
    );
}

#[test]
fn real_io_is_explored_and_a_run_that_does_not_repeat_is_named() {
    passes(&["-e", "r, w = IO.pipe; t = Thread.new { r.gets }; w.puts `echo hi`; raise unless t.value == %(hi\\n)"]);
    let folder = tempfile::tempdir().unwrap();
    let marker = folder.path().join("marker");
    let outcome = rutile(&[
        "--explore",
        "-e",
        "File.write(ARGV[0], '') && abort unless File.exist?(ARGV[0])",
        marker.to_str().unwrap(),
    ]);
    assert!(outcome.status == Some(1) && outcome.stderr.contains("did not repeat"), "{outcome:?}");
}

#[test]
fn a_trapped_signal_may_end_an_endless_sleep() {
    let program = "trap(:USR1) { exit }; spawn(%(sleep 0.1; kill -USR1 #$$)); sleep";
    assert_eq!(rutile(&["--explore=2", "-e", program]).status, Some(0));
}

#[test]
fn a_forked_child_loses_no_wakeup_to_its_parents_idle_threads() {
    let program = "gate = Channel.new(0); waiter = Thread::Isolated.new(gate, &:receive); gate.close; waiter.join
        exit Process.wait2(fork { exit!(Thread::Isolated.new { 0 }.value) })[1].success?";
    passes(&["-e", program]);
}

#[test]
fn bad_tokens_and_switches_are_explained() {
    let found = rutile(&["--explore", "-e", "abort"]);
    let switch = replay_switch(&found);
    for (arguments, complaint) in [
        (&[switch, "-e", "abort 'other'"][..], "another program"),
        (&[&switch[..switch.len() - 2], "-e", "abort"], "damaged"),
        (&["--replay=é", "-e", "1"], "damaged"),
        (&["--explore=0", "-e", "1"], "at least 1"),
        (&["--seed=1", "-e", "1"], "goes with --explore"),
        (&["--trace=out.txt", "-e", "1"], ".json or .html"),
    ] {
        let outcome = rutile(arguments);
        assert!(outcome.status == Some(1) && outcome.stderr.contains(complaint), "{outcome:?}");
    }
}
