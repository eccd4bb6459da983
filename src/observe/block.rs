//! The primitives behind `Rutile.explore`.

use super::explorer::{self, Limits, Outcome};
use super::report::{command_line, quote};
use super::runner::{Runner, Subject};
use super::token::Token;
use super::{DEFAULT_MAX_STEPS, random_seed};
use rutile_vm::prelude::*;
use rutile_vm::process::process;
use std::fs::File;
use std::io::Write;
use std::time::Duration;

pub fn define(boot: &mut Boot) {
    boot.primitive("explore_in_this_process", 8, explore)
        .primitive("simulated?", 0, |_, _| Ok(process().simulation().is_some().into()))
        .primitive("command_line", 0, |vm, _| Ok(vm.string(&quote(&command_line())).value()))
        .primitive("end_explored_run", 0, |vm, _| {
            vm.set_atomic(true);
            vm.observe_end();
            Ok(Value::NIL)
        })
        .primitive("replay_token_problem", 2, |vm, call| {
            let (text, label) = (vm.to_str(call[0])?.text(vm).into_owned(), vm.to_str(call[1])?.text(vm));
            Ok(Token::parse(&text, label.as_bytes()).err().map(|problem| vm.string(&problem)).into())
        });
}

fn seconds(vm: &mut Vm, value: Value) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(vm.to_float(value)?).unwrap_or(Duration::MAX))
}

/// The process is good for nothing else afterwards. Gives what `Rutile::Exploration::Result` is made of.
fn explore(vm: &mut Vm, call: &Call) -> Result {
    let (block, label, runs) = (call[0], vm.to_str(call[1])?.text(vm).into_owned(), vm.to_int(call[2])? as u64);
    let seed = if call[3].is_nil() { random_seed() } else { vm.to_int(call[3])? as u64 };
    let (stall, budget) = (seconds(vm, call[4])?, call[5].present().map(|budget| seconds(vm, budget)).transpose()?);
    let replayed = call[6].as_string().map(|text| Token::parse(&text.text(vm), label.as_bytes())).transpose();
    let replayed = replayed.map_err(|problem| vm.argument_error(problem))?;
    let runner = Runner::new(vm, Subject::Block(Box::new(move |vm, file| run_block(vm, block, file))), b"");
    let outcome = match replayed {
        Some(token) => explorer::replay(runner, token),
        None => {
            let token = Token::new(label.as_bytes(), seed, DEFAULT_MAX_STEPS, stall);
            explorer::explore(runner, token, Limits { runs, budget, is_selective: call[7].is_truthy() })
        }
    };
    let outcome = outcome.map_err(|message| vm.runtime_error(message))?;
    let bytes = |bytes: &[u8]| vm.new_string(bytes, Encoding::BINARY).value();
    let fields = match outcome {
        Outcome::FailsInPlainOrder => vec![sym!("fails_in_plain_order").into()],
        Outcome::Passed(planner) => {
            let wait = vm.float(planner.unexplored_wait.as_secs_f64());
            let verdict = if planner.counts_on_timing { sym!("counts_on_timing") } else { sym!("passed") };
            vec![verdict.into(), vm.int(planner.runs as i64), vm.int(planner.threads.into()), wait]
        }
        Outcome::Failed(failure) => {
            let (how, token) = (failure.run.failure.as_deref().unwrap_or_default(), &failure.token);
            let texts = [how, &failure.tell(), &token.to_text()].map(|text| vm.string(text).value());
            let output = failure.run.output.each_ref().map(|output| bytes(output));
            [&[sym!("failed").into(), vm.int(token.run as i64 + 1), Value::NIL, Value::NIL][..], &texts, &output]
                .concat()
        }
    };
    Ok(vm.array(&fields).value())
}

fn run_block(vm: &mut Vm, block: Value, mut exception: &File) -> std::result::Result<u8, String> {
    let packed = vm.call(Value::PRIMITIVE, sym!("run_explored_block"), &[block]);
    let Some(packed) = packed.map_err(|_| "the explored block was left by a jump")?.as_string() else { return Ok(0) };
    exception.write_all(packed.bytes(vm)).map(|()| 1).map_err(|error| error.to_string())
}
