//! The timeline page, in headless Chromium. It runs only with `--features browser-tests`.

mod support;

use std::fs;
use std::process::Command;
use support::rutile;

const PROGRAM: &str = r#"
Thread.new do
  Thread.current.name = "</script><img src=x id=injected>"
  sleep 0.05 # <b id=injected>
end.join
"#;

/// Does what a reader would, and leaves what they would see in the page's title.
const VISIT: &str = r##"<script>
const text = (selector) => document.querySelector(selector).textContent, whole = text("#range");
const surface = document.querySelector("canvas"), box = surface.getBoundingClientRect();
const at = { clientX: box.left + box.width / 2, clientY: box.top + 24 + 26 * 1.5 };
surface.dispatchEvent(new PointerEvent("pointermove", at));
const pixel = surface.getContext("2d").getImageData(box.width / 2, 24 + 26 + 6, 1, 1).data.join();
surface.dispatchEvent(new WheelEvent("wheel", { ...at, deltaY: -1, ctrlKey: true }));
const zoomed = text("#range") !== whole;
document.querySelector("#all").click();
document.title = [document.querySelectorAll("#lanes div").length, pixel, zoomed, text("#range") === whole, !document.querySelector("#injected")].join(" ");
</script>"##;

/// The page's document, after the script has run on it.
fn visit(arguments: &[&str], script: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("trace.html");
    rutile(&[&[&*format!("--trace={}", page.display())], arguments].concat());
    fs::write(&page, fs::read_to_string(&page).unwrap() + script).unwrap();

    let mut browser = Command::new("chromium");
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    browser.args(["--disable-component-update", "--disable-sync", "--window-size=1200,500", "--dump-dom"]);
    // Chromium refuses to start its sandbox as root.
    browser.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let output = browser
        .arg(format!("--user-data-dir={}/profile", folder.path().display()))
        .arg(&page)
        .output()
        .expect("chromium on PATH");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[test]
fn a_replay_opens_with_its_story_and_draws_arrows() {
    let program = "c = Channel.new(1); Thread.new { c << 1 }.join; c.receive # <b id=injected>\nabort";
    let report = rutile(&["--explore", "-e", program]).stderr;
    let replay = report.split_whitespace().find(|word| word.starts_with("--replay=")).unwrap();
    let script = r##"<script>
        const strokes = [], context = CanvasRenderingContext2D.prototype;
        context.stroke = context.strokeRect = function () { strokes.push(this.strokeStyle) };
        document.querySelector("#story button").click();
        document.title = [...strokes.sort(), document.querySelector("#story").open, !document.querySelector("#injected")].join(" ");
    </script>"##;
    let document = visit(&[replay, "-e", program], script);
    for seen in
        ["<title>#1a202c #2b6cb0 #c53030 true true</title>", "sends a message at -e:1", "a message on channel 1"]
    {
        assert!(document.contains(seen), "{seen} in {document}");
    }
}

#[test]
fn the_page_draws_lanes_zooms_and_keeps_text_as_text() {
    let document = visit(&["-e", PROGRAM], VISIT);
    for seen in [
        "<title>2 219,227,236,255 true true true</title>",
        ">heap 1: thread \"&lt;/script&gt;&lt;img src=x id=injected&gt;\"</div>",
        "-e:4\nsleep 0.05 # &lt;b id=injected&gt;</footer>",
    ] {
        assert!(document.contains(seen), "{seen} in {document}");
    }
}
