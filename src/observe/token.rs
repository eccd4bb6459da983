//! A replay token: all that decides a simulated run, as one word.

use super::recorder::Recorder;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rutile_vm::Moment;
use rutile_vm::sched::simulation::{Departure, Plan, Site, Strategy};
use serde::{Deserialize, Serialize};
use std::time::{Duration, SystemTime};

/// The release, and after a `+` a fingerprint of its sources. The earliest tokens name only the release.
const BUILD: &str = env!("RUTILE_BUILD");

/// What the monotonic clock reads when a run starts.
const EPOCH_NANOS: i64 = 1_000_000_000_000;
pub const DEFAULT_STALL: Duration = Duration::from_millis(50);

#[derive(Clone, Serialize, Deserialize)]
pub struct Token {
    /// The one that made it. It comes first, so that any release can read it.
    pub build: String,
    pub program: u32,
    /// For `hash` values.
    pub seed: u64,
    /// With the seed, for `rand`.
    pub run: u64,
    pub started_at: u64,
    pub max_steps: u64,
    /// Of every decision of the run, to tell whether a replay repeated it.
    pub digest: u32,
    pub departures: Vec<Departure>,
    /// These follow the rest, and the earliest tokens lack them.
    #[serde(skip)]
    pub stall: Duration,
    #[serde(skip)]
    pub max_retries: u64,
    /// Where the accesses are that its story quotes, for a trace of the replay.
    #[serde(skip)]
    pub disputed_sites: Vec<Site>,
}

impl Token {
    pub fn new(source: &[u8], seed: u64, max_steps: u64, stall: Duration) -> Self {
        let started_at = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        Self {
            build: BUILD.to_owned(),
            program: crc32fast::hash(source),
            seed,
            run: 0,
            started_at,
            max_steps,
            stall,
            max_retries: u64::MAX,
            digest: 0,
            departures: Vec::new(),
            disputed_sites: Vec::new(),
        }
    }

    pub fn strategy(&self) -> Strategy {
        Strategy::Replay(self.departures.clone())
    }

    pub fn plan(&self, strategy: Strategy, schedule_seed: u64, recorder: Recorder) -> Plan {
        let program_seed = self.seed.rotate_left(32) ^ self.run;
        Plan {
            strategy,
            schedule_seed,
            program_seed,
            started_at: Duration::from_secs(self.started_at),
            epoch: Moment::from_nanos(EPOCH_NANOS),
            stall: self.stall,
            max_retries: self.max_retries,
            recorded_sites: self.disputed_sites.clone(),
            hasty_timers: Vec::new(),
            max_steps: self.max_steps,
            witness: Box::new(recorder),
        }
    }

    /// Why a replay may have gone another way, if it is for being on another build. Often it goes the same way.
    pub fn foreign_origin(&self) -> Option<String> {
        (self.build != BUILD).then(|| foreign_origin(&self.build))
    }

    /// A checksum comes first, so that any release can tell a foreign token from a damaged one.
    pub fn to_text(&self) -> String {
        let body = postcard::to_allocvec(&(self, self.stall, self.max_retries, &self.disputed_sites))
            .expect("a token is plain data");
        URL_SAFE_NO_PAD.encode([&crc32fast::hash(&body).to_le_bytes()[..], &body].concat())
    }

    pub fn parse(text: &str, source: &[u8]) -> Result<Self, String> {
        const DAMAGED: &str = "the replay token is damaged; copy it whole from the output of --explore";
        let bytes = URL_SAFE_NO_PAD.decode(text).map_err(|_| DAMAGED)?;
        let (_, body) = bytes
            .split_first_chunk()
            .filter(|&(&checksum, body)| u32::from_le_bytes(checksum) == crc32fast::hash(body))
            .ok_or(DAMAGED)?;
        let (build, _) = postcard::take_from_bytes::<&str>(body).map_err(|_| DAMAGED)?;
        let (mut token, rest) = postcard::take_from_bytes::<Self>(body).map_err(|_| foreign_origin(build))?;
        (token.stall, token.max_retries, token.disputed_sites) = match postcard::take_from_bytes(rest) {
            _ if rest.is_empty() => (DEFAULT_STALL, u64::MAX, Vec::new()),
            Ok((limits, [])) => limits,
            _ => return Err(foreign_origin(build)),
        };
        if token.program != crc32fast::hash(source) {
            return Err(
                "the replay token was made for another program, or this one has changed; run --explore again".into()
            );
        }
        Ok(token)
    }
}

fn foreign_origin(build: &str) -> String {
    format!("the replay token was made by Rutile {build}, and this is {BUILD}; run --explore again")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_from_another_version_is_told_from_a_damaged_one() {
        let body = postcard::to_allocvec(&("0.0.1", "laid out some other way")).unwrap();
        let text = URL_SAFE_NO_PAD.encode([&crc32fast::hash(&body).to_le_bytes()[..], &body].concat());
        assert!(Token::parse(&text, b"").err().unwrap().contains("made by Rutile 0.0.1"));
        assert!(Token::parse(&text[1..], b"").err().unwrap().contains("damaged"));
    }

    #[test]
    fn a_token_names_its_build() {
        let token = Token::parse(&Token::new(b"", 1, 1, DEFAULT_STALL).to_text(), b"").unwrap();
        assert!(token.build.starts_with(concat!(env!("CARGO_PKG_VERSION"), "+")) && token.foreign_origin().is_none());
    }
}
