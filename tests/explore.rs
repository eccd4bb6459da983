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
        let is_quiet = outcome.stdout.is_empty() && outcome.stderr.starts_with(&stderr);
        assert!(outcome.status == Some(0) && is_quiet, "{arguments:?}: {outcome:?}");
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
fn a_thread_that_works_alone_is_no_livelock() {
    passes(&["--max-steps=100", "-e", "Thread.new { 2000.times { nil } }.join"]);
}

#[test]
fn a_thread_that_is_left_retrying_is_a_livelock() {
    let program =
        "$n = 0; Array.new(2) { Thread.new { seen = $n; rand; $n = $n until $n == seen; $n += 1 } }.each(&:join)";
    let report = rutile(&["--explore=60", "--seed=1", "--budget=60", "-e", program]).stderr;
    assert!(report.contains("failed (livelock;") && report.contains("race for $n."), "{report}");
}

#[test]
fn so_are_threads_that_all_retry() {
    let program = "$n = 0; Array.new(2) { Thread.new { $n = $n.then { it + 1 } } }.each(&:join)
        Array.new(2) { Thread.new { $n = $n until $n == 2 } }.each(&:join)";
    let report = rutile(&["--explore=60", "--seed=1", "--budget=60", "--max-steps=400000", "-e", program]).stderr;
    assert!(report.contains("failed (livelock;") && report.contains("race for $n."), "{report}");
}

#[test]
fn waiting_for_threads_to_sleep_is_no_race() {
    let program = "lock, $n = Mutex.new, 0
        all = Array.new(3) { Thread.new { lock.synchronize { $n += rand(1) + 1 }; sleep } }
        all.each { Thread.pass until it.stop? }; raise unless $n == 3
        lock.lock; waiter = Thread.new { lock.lock }; Thread.pass until waiter.status == 'sleep'";
    passes(&["-e", program]);
}

#[test]
fn a_clean_result_says_what_it_covered() {
    let program = "Timeout.timeout(3) { Array.new(2) { Thread.new { $last = 1; nil } }.each(&:join) }";
    let report = rutile(&["--explore=40", "--seed=1", "-rtimeout", "-e", program]).stderr;
    assert!(report.contains("3 threads shared data at 1 place") && report.contains("--stall=3 "), "{report}");
    let stalled = rutile(&["--explore=40", "--seed=1", "--stall=3", "-rtimeout", "-e", program]);
    assert!(rutile(&[replay_switch(&stalled), "-rtimeout", "-e", program]).stderr.contains("Timeout::Error"));
}

#[test]
fn threads_switch_where_cruby_jumps_and_not_where_it_falls_through() {
    let twice = |body| format!("@n = 0; Array.new(2) {{ Thread.new {{ {body} }} }}.each(&:join); raise if @n > 1");
    let found = rutile(&["--explore=60", "--seed=1", "-e", &twice("next if @done; @done = true; @n += 1")]);
    assert!(found.stderr.contains("The threads race for @done of Object."), "{found:?}");
    let drained = "list = [1]; Array.new(2) { Thread.new { list.pop + 1 until list.empty? } }.each(&:join)";
    assert_eq!(rutile(&["--explore=60", "--seed=1", "-e", drained]).status, Some(1));
    passes(&["-e", &twice("unless @done then @done = true; @n += 1 end")]);
    passes(&[
        "-e",
        &twice("Thread.pass while @busy; @busy = true; @n += 1; rand; raise if @n > 1; @n -= 1; @busy = false"),
    ]);
}

#[test]
fn one_racy_line_in_a_long_run_is_found_and_told_briefly() {
    let program = "def work = 300.times { [it].sum }
        def lock = $lock ||= Mutex.new
        raise unless Array.new(3) { Thread.new { work; 9.times { Thread.pass }; mine = lock; work; mine } }.map(&:value).uniq.one?";
    let report = rutile(&["--explore=60", "--seed=1", "-e", program]).stderr;
    assert!(report.contains("1 forced switch:") && report.contains("The threads race for $lock."), "{report}");
    assert!(report.contains(" more steps)") && report.lines().count() <= 40, "{report}");
}

#[test]
fn runs_that_share_a_file_are_not_blamed_for_running_side_by_side() {
    let folder = tempfile::tempdir().unwrap();
    let program = "File.open(ARGV[0], 'w') { it.flock(File::LOCK_EX | File::LOCK_NB) or abort; 9999.times { nil } }";
    passes(&["-e", program, folder.path().join("lock").to_str().unwrap()]);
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
    for spinning in
        ["Thread.new { loop {} }; loop {}", "loop { Thread.pass }", "Thread.new { $on = false }.join; nil until $on"]
    {
        let outcome = rutile(&["--explore", "--budget=30", "--max-steps=1000", "-e", spinning]);
        assert!(outcome.stderr.contains("failed (livelock;"), "{spinning}: {outcome:?}");
    }
    let endless = rutile(&["--explore", "--budget=0.2", "-e", "loop {}"]);
    assert_eq!((endless.status, &*endless.stderr), (Some(1), "rutile: no schedule ended within the budget\n"));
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
        (&["--explore", "--stall=-1", "-e", "1"], "number of seconds"),
        (&["--budget=1", "-e", "1"], "goes with --explore"),
        (&["--trace=out.txt", "-e", "1"], ".json or .html"),
    ] {
        let outcome = rutile(arguments);
        assert!(outcome.status == Some(1) && outcome.stderr.contains(complaint), "{outcome:?}");
    }
}
