//! One run of the engine. A search that outruns its budget is tried again in the blocking pool, so that other threads
//! go on and the searching one can be interrupted. The budget then grows by steps, which bounds abandoned work.

use super::pattern::Pattern;
use super::pattern_of;
use super::syntax::Target;
use ferroni::oniguruma::{
    ONIG_MISMATCH, ONIG_OPTION_NONE, ONIGERR_RETRY_LIMIT_IN_SEARCH_OVER, ONIGERR_TIME_LIMIT_OVER, OnigRegion, RegexType,
};
use ferroni::regexec::{OnigMatchParam, onig_match_with_param, onig_search_with_param};
use rutile_vm::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Backtracks allowed on the heap's own thread: some tens of milliseconds.
const FIRST_BUDGET: u64 = 2_000_000;
const BUDGET_GROWTH: u64 = 4;
/// About what it costs to compile the memoised program.
const STEPS_BEFORE_MEMOISING: u64 = 10_000;
/// The engine runs through a simple repeat without backtracking, so on a long subject only the clock shows that work.
const LONG_SUBJECT: usize = 4096;
const STEPS_PER_MILLISECOND: u64 = 50_000;

/// Until some heap sets `Regexp.timeout`, no search needs to look it up.
static ANY_DEFAULT_TIMEOUT: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Forward,
    Backward,
    Anchored,
}

#[derive(Clone, Copy)]
pub struct Request {
    pub target: Target,
    pub mode: Mode,
    /// The engine sees nothing before this, and counts `from` and the groups from here.
    pub origin: usize,
    pub from: usize,
    /// In milliseconds; zero for none.
    pub time_limit: u64,
}

#[derive(Trace)]
#[trace(skip)]
struct SlowSearch {
    pattern: Arc<Pattern>,
    subject: Arc<[u8]>,
    request: Request,
    budget: u64,
}

impl Payload for SlowSearch {}

#[derive(Trace)]
#[trace(skip)]
struct Finished(i32, Option<OnigRegion>);

impl Payload for Finished {}

pub fn define(boot: &mut Boot) {
    boot.primitive("regexp_search_in_pool", 1, search_in_pool);
    boot.primitive("regexp_set_default_timeout", 1, |vm, call| {
        ANY_DEFAULT_TIMEOUT.store(true, Relaxed);
        vm.set_ivar(Value::PRIMITIVE, sym!("regexp_default_timeout"), call[0]).and(Ok(call[0]))
    });
}

#[inline]
pub fn default_timeout(vm: &Vm) -> Option<f64> {
    ANY_DEFAULT_TIMEOUT.load(Relaxed).then(|| vm.ivar(Value::PRIMITIVE, sym!("regexp_default_timeout")))?.as_float()
}

fn limits(request: Request, budget: u64) -> OnigMatchParam {
    OnigMatchParam {
        match_stack_limit: 0,
        retry_limit_in_match: 0,
        retry_limit_in_search: budget,
        time_limit: request.time_limit,
        progress_callout: None,
        retraction_callout: None,
        callout_user_data: std::ptr::null_mut(),
    }
}

#[inline]
fn run_program(
    program: &RegexType,
    bytes: &[u8],
    request: Request,
    limits: &OnigMatchParam,
    region: Option<OnigRegion>,
) -> Finished {
    let (len, from) = (bytes.len(), request.from);
    let (status, region) = match request.mode {
        Mode::Forward => onig_search_with_param(program, bytes, len, from, len, region, ONIG_OPTION_NONE, limits),
        Mode::Backward => onig_search_with_param(program, bytes, len, from, 0, region, ONIG_OPTION_NONE, limits),
        Mode::Anchored => onig_match_with_param(program, bytes, len, from, region, ONIG_OPTION_NONE, limits),
    };
    Finished(status, region)
}

/// Memoising is slower, so it starts only once the search has done more than one that repeats no work could.
#[inline]
fn run(pattern: &Pattern, bytes: &[u8], request: Request, budget: u64, region: Option<OnigRegion>) -> Finished {
    let Ok(program) = pattern.program(request.target) else { return Finished(ONIG_MISMATCH, region) };
    let ahead = if request.mode == Mode::Backward { bytes.len() } else { bytes.len() - request.from };
    let steps = STEPS_BEFORE_MEMOISING + ahead as u64 * pattern.source.len() as u64;
    let mut plain = limits(request, budget.min(steps));
    let patience = 1 + steps / STEPS_PER_MILLISECOND;
    if ahead > LONG_SUBJECT && !(1..=patience).contains(&request.time_limit) {
        plain.time_limit = patience;
    }
    let finished = run_program(program, bytes, request, &plain, region);
    match finished.0 {
        ONIGERR_RETRY_LIMIT_IN_SEARCH_OVER if steps < budget => {}
        ONIGERR_TIME_LIMIT_OVER if plain.time_limit != request.time_limit => {}
        _ => return finished,
    }
    let again = |program: &RegexType, limits: &OnigMatchParam| run_program(program, bytes, request, limits, finished.1);
    match pattern.memoised(request.target) {
        Some(memoised) => memoised.run(limits(request, budget), again),
        None => again(program, &limits(request, budget)),
    }
}

/// Whether the pattern matches `copy`, or else `subject`. The groups go to `region`, if there is one.
#[inline]
pub fn search(
    vm: &mut Vm,
    regexp: Value,
    (subject, copy): (Str, Option<&[u8]>),
    request: Request,
    region: &mut Option<OnigRegion>,
) -> Result<bool> {
    let (pattern, bytes) = (pattern_of(vm, regexp)?, &copy.unwrap_or_else(|| subject.bytes(vm))[request.origin..]);
    let budget = FIRST_BUDGET + 4 * bytes.len() as u64;
    let mut finished = run(pattern, bytes, request, budget, region.take());
    if finished.0 == ONIGERR_RETRY_LIMIT_IN_SEARCH_OVER {
        let slow = SlowSearch { pattern: Arc::clone(pattern), subject: bytes.into(), request, budget };
        finished = search_slowly(vm, subject, slow)?;
    }
    *region = finished.1;
    match finished.0 {
        0.. => Ok(true),
        ONIG_MISMATCH => Ok(false),
        ONIGERR_TIME_LIMIT_OVER => {
            let class = vm.class_at("Regexp::TimeoutError")?;
            Err(vm.error(class, "regexp match timeout"))
        }
        code => Err(vm.error(ClassId::REGEXP_ERROR, ferroni::RegexError::from(code).to_string())),
    }
}

#[cold]
fn search_slowly(vm: &mut Vm, subject: Str, slow: SlowSearch) -> Result<Finished> {
    let before = subject.dup(vm);
    let slow = vm.new_data(ClassId::OBJECT, slow);
    let finished = vm.call(Value::PRIMITIVE, sym!("regexp_search_slowly"), &[slow.into()])?.as_data::<Finished>();
    match finished {
        Some(finished) if before.equals(subject) => Ok(Finished(finished.get(vm).0, finished.get_mut(vm).1.take())),
        _ => Err(vm.runtime_error("string modified")),
    }
}

/// Gives nil if the search needs a larger budget still.
fn search_in_pool(vm: &mut Vm, call: &Call) -> Result {
    let slow = call[0].as_data::<SlowSearch>().ok_or_else(|| vm.type_error("not a search"))?.get_mut(vm);
    slow.budget = slow.budget.saturating_mul(BUDGET_GROWTH);
    let (pattern, subject, request, budget) =
        (Arc::clone(&slow.pattern), Arc::clone(&slow.subject), slow.request, slow.budget);
    vm.offload(
        move || run(&pattern, &subject, request, budget, Some(OnigRegion::default())),
        |vm, finished: Finished| {
            Ok((finished.0 != ONIGERR_RETRY_LIMIT_IN_SEARCH_OVER)
                .then(|| vm.new_data(ClassId::OBJECT, finished))
                .into())
        },
    )
}
