//! Calling blocks, and making Procs of them.

use super::BindMode;
use crate::base::{ClassId, Kind, Result, Unwind, Value};
use crate::code::{Args, Block, Context, Env, NewFrame, Proc, ProcBody, Scope, Unit, mark};
use crate::exec::Vm;
use crate::gc::Data;
use rutile_compiler::{Code, Sym, sym};
use smallvec::SmallVec;
use std::sync::Arc;

/// What runs when a block is called. The pointer is good until the stack next grows.
pub(crate) enum BlockTarget {
    Code { unit: Data<Unit>, parent: *mut Scope, is_lambda: bool },
    Symbol(Sym),
}

/// How a call changes the surroundings that a block was written in.
#[derive(Clone, Copy, Default)]
pub(super) struct Rebinding {
    /// With it, `self` is the receiver in the arguments.
    pub context: Option<Data<Context>>,
    pub as_lambda: bool,
}

impl Proc {
    pub fn for_code(vm: &Vm, code: &Arc<Code>, env: Env, is_lambda: bool) -> Self {
        Self::for_unit(vm.caches.units.of(vm, code), env, is_lambda)
    }
}

impl Vm {
    #[inline(always)]
    pub(crate) fn block_target(&self, block: Block) -> BlockTarget {
        let mut value = block.0;
        if let Some(offset) = value.as_frame_block() {
            let frame = self.stack.frame_at(offset);
            // SAFETY: the frame is still there.
            value = unsafe { (*frame).literal_block };
            if value.header().kind != Kind::Proc {
                return BlockTarget::Code { unit: Data::assume(value), parent: frame.cast(), is_lambda: false };
            }
        } else if let Some(name) = value.as_sym() {
            return BlockTarget::Symbol(name);
        }
        match *Data::<Proc>::assume(value).peek() {
            Proc { body: ProcBody::Code { unit, env }, is_lambda } => {
                BlockTarget::Code { unit, parent: env.scope_address(), is_lambda }
            }
            Proc { body: ProcBody::Symbol(name), .. } => BlockTarget::Symbol(name),
        }
    }

    pub fn make_proc(&self, block: Block) -> Value {
        match (block.0.as_frame_block(), block.0.as_sym()) {
            (Some(offset), _) => self.capture_block(offset, false),
            (_, Some(name)) => self.new_data(ClassId::PROC, Proc::for_symbol(name)).value(),
            _ => self.root(block.0),
        }
    }

    pub fn block_to_proc(&mut self, block: Block) -> Result {
        Ok(self.make_proc(block))
    }

    /// A lambda for a literal block. Any other block stays what it is.
    pub fn make_lambda(&self, block: Block) -> Value {
        block.0.as_frame_block().map_or_else(|| self.make_proc(block), |offset| self.capture_block(offset, true))
    }

    /// The block's code and whether it is a lambda; `None` for a Symbol.
    pub fn block_code(&self, block: Block) -> Option<(Arc<Code>, bool)> {
        let BlockTarget::Code { unit, is_lambda, .. } = self.block_target(block) else { return None };
        Some((unit.peek().code.clone(), is_lambda))
    }

    /// The context in which the block was written; `None` for a Symbol.
    pub fn block_context(&self, block: Block) -> Option<Data<Context>> {
        let BlockTarget::Code { parent, .. } = self.block_target(block) else { return None };
        // SAFETY: the stack has not moved since `block_target`.
        Some(Data::assume(self.root(unsafe { (*parent).context }.value())))
    }

    /// What `&value` passes.
    pub fn to_block(&mut self, value: Value) -> Result<Option<Block>> {
        if value.is_nil() {
            return Ok(None);
        }
        let is_plain_symbol = value.as_sym().is_some() && self.is_builtin_method(value, sym!("to_proc"));
        if value.is_proc() || value.as_frame_block().is_some() || is_plain_symbol {
            return Ok(Some(Block(value)));
        }
        match self.try_call(value, sym!("to_proc"), &[])? {
            Some(converted) if converted.is_proc() => Ok(Some(Block(converted))),
            Some(converted) if !converted.is_nil() => {
                Err(self.bad_conversion(value, "Proc", sym!("to_proc"), converted))
            }
            _ => Err(self.type_error(format!("no implicit conversion of {} into Proc", self.describe(value)))),
        }
    }

    pub(super) fn invoke_block(&mut self, block: Block, args: &Args, rebinding: Rebinding) -> Result {
        let (unit, is_lambda) = match self.block_target(block) {
            BlockTarget::Code { unit, is_lambda, .. } => (unit, is_lambda || rebinding.as_lambda),
            BlockTarget::Symbol(name) => {
                let Some((&this, positional)) = args.positional.split_first() else {
                    return Err(self.argument_error("no receiver given"));
                };
                let args = Args { this, positional, ..*args };
                let is_simple = positional.is_empty() && args.keywords.is_empty();
                return if is_simple { self.call_symbol(name, &args) } else { self.send(name, &args, true) };
            }
        };
        let mut args = *args;
        let spread;
        if let (&[only], true) = (args.positional, unit.peek().spreads && !is_lambda && args.keywords.is_empty())
            && let Some(array) = self.try_ary(only)?
        {
            self.root_all(array.items());
            spread = SmallVec::<[Value; 8]>::from_slice(array.items());
            args.positional = &spread;
        }
        let params = &unit.peek().body().params;
        let block_param = if params.block { args.block.map(|block| self.make_proc(block)).into() } else { Value::NIL };
        self.reserve_frame(unit.peek().registers)?;
        let BlockTarget::Code { parent, .. } = self.block_target(block) else { unreachable!("it was code above") };
        // SAFETY: the stack has not moved since `block_target`.
        let outer = unsafe { &*parent };
        if rebinding.context.is_none() {
            args.this = outer.registers()[0];
        }
        let context = rebinding.context.unwrap_or(outer.context);
        let entry =
            NewFrame { unit, context, block: outer.block, parent, marks: if is_lambda { mark::LAMBDA } else { 0 } };
        let (wanted, given) = (unit.peek().plain_params, args.positional.len());
        if args.keywords.is_empty() && (wanted == given || wanted != usize::MAX && !is_lambda) {
            return self.push_simply(entry, args.this, &args.positional[..given.min(wanted)]);
        }
        self.enter(entry, &args, BindMode { is_strict: is_lambda, block_param })?;
        Err(Unwind::PUSHED)
    }

    /// Calls a block. The receiver in `args` is ignored. A tail action.
    pub fn tail_yield(&mut self, block: Block, args: &Args) -> Result {
        self.leave_native();
        self.invoke_block(block, args, Rebinding::default())
    }

    /// The same, for a native method that backtraces must show beneath the block.
    pub fn tail_yield_visibly(&mut self, block: Block, positional: &[Value]) -> Result {
        self.yield_via_native(block, &Args::new(Value::NIL, positional, None), None)
    }

    /// Calls a block with another `self` and context, as `instance_exec` does. A tail action.
    pub fn tail_yield_as(&mut self, block: Block, args: &Args, context: Data<Context>) -> Result {
        self.yield_via_native(block, args, Some(context))
    }

    fn yield_via_native(&mut self, block: Block, args: &Args, context: Option<Data<Context>>) -> Result {
        let via = self.leave_native();
        let depth = self.stack.depth();
        let result = self.invoke_block(block, args, Rebinding { context, as_lambda: false });
        if result == Err(Unwind::PUSHED) && self.stack.depth() > depth {
            self.note_via(via);
        }
        result
    }
}
