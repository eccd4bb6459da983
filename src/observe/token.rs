//! A replay token: all that decides a simulated run, as one word.

use super::runner::Recorder;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rutile_vm::sched::simulation::{Departure, Plan, Strategy};
use serde::{Deserialize, Serialize};
use std::time::SystemTime;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Serialize, Deserialize)]
pub struct Token {
    program: u32,
    /// For `hash` values.
    pub seed: u64,
    /// With the seed, for `rand`.
    pub run: u64,
    started_at: u64,
    pub max_steps: u64,
    /// Of every decision of the run, to tell whether a replay repeated it.
    pub digest: u32,
    pub departures: Vec<Departure>,
}

impl Token {
    pub fn new(source: &[u8], seed: u64, max_steps: u64) -> Self {
        let started_at = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        Self {
            program: crc32fast::hash(source),
            seed,
            run: 0,
            started_at,
            max_steps,
            digest: 0,
            departures: Vec::new(),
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
            started_at: self.started_at,
            max_steps: self.max_steps,
            witness: Box::new(recorder),
        }
    }

    /// A checksum, then the version, so that any release can tell a foreign token from a damaged one.
    pub fn to_text(&self) -> String {
        let body = postcard::to_allocvec(&(VERSION, self)).expect("a token is plain data");
        URL_SAFE_NO_PAD.encode([&crc32fast::hash(&body).to_le_bytes()[..], &body].concat())
    }

    pub fn parse(text: &str, source: &[u8]) -> Result<Self, String> {
        const DAMAGED: &str = "the replay token is damaged; copy it whole from the output of --explore";
        let bytes = URL_SAFE_NO_PAD.decode(text).map_err(|_| DAMAGED)?;
        let (_, body) = bytes
            .split_first_chunk()
            .filter(|&(&checksum, body)| u32::from_le_bytes(checksum) == crc32fast::hash(body))
            .ok_or(DAMAGED)?;
        let (version, rest) = postcard::take_from_bytes::<&str>(body).map_err(|_| DAMAGED)?;
        if version != VERSION {
            return Err(format!(
                "the replay token was made by Rutile {version}, and this is {VERSION}; run --explore again"
            ));
        }
        let token: Self = postcard::from_bytes(rest).map_err(|_| DAMAGED)?;
        if token.program != crc32fast::hash(source) {
            return Err(
                "the replay token was made for another program, or this one has changed; run --explore again".into()
            );
        }
        Ok(token)
    }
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
}
