//! Prints the median microseconds that starting and joining an empty OS thread takes. `figures.rb` builds it.

use std::time::Instant;

fn main() {
    let once = |_| {
        let started = Instant::now();
        std::thread::spawn(|| {}).join().unwrap();
        started.elapsed()
    };
    let mut times: Vec<_> = (0..5000).map(once).collect();
    times.sort();
    println!("{}", times[times.len() / 2].as_secs_f64() * 1e6);
}
