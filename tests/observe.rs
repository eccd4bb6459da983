//! Thread dumps and JSON traces.

mod support;

use serde_json::Value;
use support::rutile;

const BUSY: &str = r#"
lock = Mutex.new.lock
waiters = Array.new(3) { Thread.new { lock.lock } }
far = Thread::Isolated.new { Thread.current.name = "far"; sleep }
paused = Fiber.new { Fiber.yield }.tap(&:resume)
sleep 0.001 until waiters.all?(&:stop?) && far.stop?
"#;

#[test]
fn sigquit_prints_every_heap_and_the_program_goes_on() {
    let ask =
        "r, w = IO.pipe; STDERR.reopen(w); Process.kill(:QUIT, $$); print r.readpartial(65_536), :alive; far.kill";
    let outcome = rutile(&["-e", &format!("{BUSY}{ask}")]);
    for part in [
        "heap 1: 4 thread(s)\n",
        "* 3 x thread 2 (-e:3), thread 3 (-e:3), thread 4 (-e:3): waiting for Thread::Mutex held by the main thread\n    -e:3:in 'Thread::Mutex#lock'\n",
        "* a fiber of the main thread: suspended\n    -e:5:in 'Fiber.yield'\n",
        "heap 2: 1 thread(s)\n* thread \"far\": waiting for a wakeup\n    -e:4:in 'Kernel#sleep'\n",
        "alive",
    ] {
        assert!(outcome.status == Some(0) && outcome.stdout.contains(part), "{part} in {outcome:?}");
    }
}

#[test]
fn a_trap_replaces_the_dump() {
    let outcome = rutile(&["-e", "trap(:QUIT) { print :own }; Process.kill(:QUIT, $$)"]);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("own", ""));
}

#[test]
fn the_dump_is_also_data() {
    let ask = "p Rutile.dump.map { |heap| heap[:threads].last.values_at(:name, :status, :waits_for, :held_by) }, Rutile.dump[0][:threads][0][:fibers]; far.kill";
    let expected = concat!(
        r#"[[nil, "sleep", "Thread::Mutex", "the main thread"], ["far", "sleep", "a wakeup", nil]]"#,
        "\n",
        r#"[{waits_for: nil, held_by: nil, backtrace: ["-e:5:in 'Fiber.yield'", "-e:5:in 'block in <main>'"]}]"#,
        "\n"
    );
    assert_eq!(rutile(&["-e", &format!("{BUSY}{ask}")]).stdout, expected);
}

fn trace_of(arguments: &[&str]) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    rutile(&[&[&*format!("--trace={}", path.display())], arguments].concat());
    let trace: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    trace["traceEvents"].as_array().unwrap().clone()
}

#[test]
fn a_trace_holds_runs_waits_messages_restarts_and_collections() {
    let program = r#"
        Thread.new { Thread.current.name = "\"odd\" </script>"; sleep 0.01 }.join
        fuse = (Channel.new(1) << :once).close
        Supervisor.new.tap { |tree| tree.add_child(->(input) { raise "boom" if input.receive }, fuse) }.join
        GC.start
        exit!(0)"#;
    let events = trace_of(&["-e", program]);
    let named = |name: &str| {
        events.iter().find(|event| event["name"] == name).unwrap_or_else(|| panic!("{name} in {events:?}"))
    };
    let sleep = named("waits for its sleep to end");
    assert!(sleep["dur"].as_f64().unwrap() >= 9_000.0 && sleep["args"]["at"] == "-e:2");
    assert!(
        events
            .iter()
            .any(|event| event["tid"] == sleep["tid"] && event["args"]["name"] == r#"thread "\"odd\" </script>""#)
    );
    assert_ne!(named("sends a message")["pid"], named("receives a message")["pid"]);
    assert_eq!(named("a supervisor restarts child 0: boom")["ph"], "i");
    assert_eq!(named("major collection")["args"]["source"], "GC.start");
    assert_eq!(named("running")["ph"], "X");
}

#[test]
fn a_replay_is_traced() {
    let found = rutile(&["--explore", "--seed=1", "tests/races/lost_update.rb"]);
    let switch = found.stderr.split_whitespace().find(|word| word.starts_with("--replay=")).unwrap();
    let events = trace_of(&[switch, "tests/races/lost_update.rb"]);
    assert_eq!(events.iter().filter(|event| event["name"] == "preempted").count(), 1);
}
