//! One run of the engine. A search that outruns its budget is tried again in the blocking pool, so that other threads
//! go on and the searching one can be interrupted. The budget then grows by steps, which bounds abandoned work.

use super::pattern::Pattern;
use super::pattern_of;
use super::syntax::Target;
use ferroni::oniguruma::{
    ONIG_MISMATCH, ONIG_OPTION_NONE, ONIGERR_RETRY_LIMIT_IN_SEARCH_OVER, ONIGERR_TIME_LIMIT_OVER, OnigRegion,
};
use ferroni::regexec::{OnigMatchParam, onig_match_with_param, onig_search_with_param};
use regex_automata::{Anchored, Input};
use rutile_vm::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Backtracks allowed on the heap's own thread: some tens of milliseconds.
const FIRST_BUDGET: u64 = 2_000_000;
const BUDGET_GROWTH: u64 = 4;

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

struct SlowSearch {
    pattern: Arc<Pattern>,
    subject: Arc<[u8]>,
    request: Request,
    budget: u64,
}

impl Payload for SlowSearch {}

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

#[inline]
fn run(pattern: &Pattern, bytes: &[u8], request: Request, budget: u64, region: Option<OnigRegion>) -> Finished {
    let Ok(program) = pattern.program(request.target) else { return Finished(ONIG_MISMATCH, region) };
    let limits = OnigMatchParam {
        match_stack_limit: 0,
        retry_limit_in_match: 0,
        retry_limit_in_search: budget,
        time_limit: request.time_limit,
        progress_callout: None,
        retraction_callout: None,
        callout_user_data: std::ptr::null_mut(),
    };
    let (len, from) = (bytes.len(), request.from);
    let (status, region) = match request.mode {
        Mode::Forward => onig_search_with_param(program, bytes, len, from, len, region, ONIG_OPTION_NONE, &limits),
        Mode::Backward => onig_search_with_param(program, bytes, len, from, 0, region, ONIG_OPTION_NONE, &limits),
        Mode::Anchored => onig_match_with_param(program, bytes, len, from, region, ONIG_OPTION_NONE, &limits),
    };
    Finished(status, region)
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
        let mut request = request;
        if let Some(outline) = pattern.outline(request.target).filter(|_| request.mode != Mode::Backward) {
            let anchored = if request.mode == Mode::Anchored { Anchored::Yes } else { Anchored::No };
            let Some(candidate) = outline.find(Input::new(bytes).range(request.from..).anchored(anchored)) else {
                return Ok(false);
            };
            request.from = candidate.start();
        }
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
