//! Thread dumps, JSON traces and profiles.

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
    assert_ne!(named("sends a message on channel 1")["pid"], named("receives a message on channel 1")["pid"]);
    assert!(named("message")["ph"] == "s" && named("wake")["ph"] == "s");
    assert_eq!(named("a supervisor restarts child 0: boom")["ph"], "i");
    assert!(
        events
            .iter()
            .any(|event| event["args"]["name"].as_str().is_some_and(|name| name.starts_with("supervised child 0")))
    );
    assert_eq!(named("major collection")["args"]["source"], "GC.start");
    assert_eq!(named("running")["ph"], "X");
}

#[test]
fn an_arrow_follows_its_message() {
    // The second message arrives first, since the thread that was handed the other has yet to run.
    let program = "c = Channel.new(1)
        first = Thread.new { c.receive }; Thread.pass until first.stop?
        c << 1; c << 2; c.receive
        first.join";
    let events = trace_of(&["-e", program]);
    let ends: Vec<_> = events.iter().filter(|event| event["name"] == "message").collect();
    let sent_to = |thread: u64| ends.chunks(2).find(|arrow| arrow[1]["tid"] == thread).unwrap()[0]["ts"].as_f64();
    assert!(ends.len() == 4 && sent_to(2) < sent_to(1), "{ends:?}");
}

#[test]
fn the_page_of_a_replay_names_the_variable() {
    let found = rutile(&["--explore", "--seed=1", "tests/races/lost_update.rb"]);
    let switch = found.stderr.split_whitespace().find(|word| word.starts_with("--replay=")).unwrap();
    let page = tempfile::Builder::new().suffix(".html").tempfile().unwrap();
    rutile(&[&format!("--trace={}", page.path().display()), switch, "tests/races/lost_update.rb"]);
    assert!(std::fs::read_to_string(page).unwrap().contains("The threads race for @count"));
}

#[test]
fn a_replay_is_traced() {
    let found = rutile(&["--explore", "--seed=1", "tests/races/lost_update.rb"]);
    let switch = found.stderr.split_whitespace().find(|word| word.starts_with("--replay=")).unwrap();
    let events = trace_of(&[switch, "tests/races/lost_update.rb"]);
    assert_eq!(events.iter().filter(|event| event["name"] == "preempted").count(), 1);
}

#[test]
fn a_profile_has_the_stacks_of_every_heap() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("profile.json");
    let program = "
        def used = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
        def work(goal = used + 0.15) = (5000.times { it * it } while used < goal)
        def near = work
        def far = work
        [Thread::Isolated.new { far }, Thread.new { near }].each(&:join)";
    assert_eq!(rutile(&[&format!("--profile={}", path.display()), "-e", program]).status, Some(0));
    let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let frames = file["shared"]["frames"].as_array().unwrap();
    for (heap, name, line) in [(0, "Object#near", 4), (1, "Object#far", 5)] {
        let frame = frames.iter().position(|frame| frame["name"] == name && frame["line"] == line).unwrap();
        let [stacks, weights] = ["samples", "weights"].map(|key| file["profiles"][heap][key].as_array().unwrap());
        let within = stacks.iter().zip(weights).filter(|(stack, _)| stack.as_array().unwrap().contains(&frame.into()));
        assert!(within.map(|(_, weight)| weight.as_u64().unwrap()).sum::<u64>() > 0, "{name} in {file}");
    }
}

#[test]
fn a_profile_that_cannot_be_written_is_refused_before_the_program_runs() {
    let outcome = rutile(&["--profile=/nonexistent/profile.json", "-e", "print :ran"]);
    assert!(outcome.stdout.is_empty() && outcome.stderr.contains("cannot write the profile"), "{outcome:?}");
}
