//! Calling a method that has been found, whatever its kind.
//!
//! These functions, and the `tail_` actions built on them, give `Ok` if the method is done already,
//! and otherwise an `Unwind` that tells the interpreter to go on with the new top frame.

use super::{BindMode, Missing, Rebinding};
use crate::base::{Result, Unwind, Value};
use crate::class::{Arity, MethodBody, Native, Visibility};
use crate::code::{Args, Block, Call, Context, NewFrame, mark};
use crate::exec::Vm;
use crate::gc::Data;
use rutile_compiler::{Sym, sym};
use smallvec::SmallVec;

impl Vm {
    /// Finds and calls a method, or `method_missing`.
    pub(crate) fn send(&mut self, name: Sym, args: &Args, public_only: bool) -> Result {
        let Some(context) = self.find_method(args.this.class(), name) else {
            return self.call_missing(name, args, Missing::Undefined);
        };
        match context.peek().visibility {
            Visibility::Private if public_only => self.call_missing(name, args, Missing::Private),
            Visibility::Protected if public_only => self.call_missing(name, args, Missing::Protected),
            _ => self.invoke(context, args),
        }
    }

    pub(super) fn invoke(&mut self, context: Data<Context>, args: &Args) -> Result {
        if context.peek().unit.is_some() {
            return self.enter_method(context, args, 0);
        }
        match (context.peek().body(), args.positional) {
            (Some(MethodBody::Native(native)), _) => self.invoke_native(context, native, args),
            (Some(MethodBody::Construct), _) => self.construct(args),
            (Some(MethodBody::Closure(_)), _) => match Block::from_proc(context.peek().closure.0) {
                Some(block) => self.invoke_block(block, args, Rebinding { context: Some(context), as_lambda: true }),
                None => {
                    let reason = self.to_s(context.peek().closure.0)?;
                    Err(self.type_error(format!(
                        "method '{}' is not available in this heap: {}",
                        context.peek().name,
                        reason.text(self)
                    )))
                }
            },
            (Some(MethodBody::Reader(_) | MethodBody::Writer(_)), _) if !args.keywords.is_empty() => {
                let positional = [args.positional, &[args.keywords.to_hash(self).value()]].concat();
                self.invoke(context, &Args::new(args.this, &positional, None))
            }
            (Some(&MethodBody::Reader(name)), []) => Ok(self.ivar(args.this, name)),
            (Some(MethodBody::Reader(_)), given) => Err(self.arity_error(given.len(), 0, Some(0))),
            (Some(&MethodBody::Writer(name)), &[value]) => self.set_ivar(args.this, name, value).map(|()| value),
            (Some(MethodBody::Writer(_)), given) => Err(self.arity_error(given.len(), 1, Some(1))),
            _ => self.call_missing(context.peek().name, args, Missing::Undefined),
        }
    }

    fn enter_method(&mut self, context: Data<Context>, args: &Args, marks: u32) -> Result {
        let unit = context.peek().unit.expect("the method is Ruby code");
        self.reserve_frame(unit.peek().registers)?;
        let entry = NewFrame {
            unit,
            context,
            block: args.block.map(|block| block.0).into(),
            parent: std::ptr::null_mut(),
            marks,
        };
        if args.keywords.is_empty() && unit.peek().takes_directly(args.positional.len()) {
            return self.push_simply(entry, args.this, args.positional);
        }
        self.enter(entry, args, BindMode { is_strict: true, block_param: Value::UNSET })?;
        Err(Unwind::PUSHED)
    }

    fn construct(&mut self, args: &Args) -> Result {
        let class = args.this.as_class().ok_or_else(|| self.type_error("not a class"))?;
        let args = Args { this: self.allocate(class)?, ..*args };
        match self.find_method(args.this.class(), sym!("initialize")) {
            Some(initializer) if initializer.peek().unit.is_some() => {
                self.enter_method(initializer, &args, mark::CONSTRUCTOR)
            }
            _ => self.call_with_args(sym!("initialize"), &args).map(|_| args.this),
        }
    }

    fn invoke_native(&mut self, context: Data<Context>, native: &Native, args: &Args) -> Result {
        let mut call = Call::new(context, args.this, args.positional, args.block);
        if args.keywords.is_empty() {
            return self.run_native(native, &call);
        }
        let mut values = SmallVec::<[Value; 8]>::new();
        if native.keywords.is_empty() {
            values.extend_from_slice(args.positional);
            values.push(args.keywords.to_hash(self).value());
            (call.args, call.has_keywords) = (&values, true);
        } else {
            values.resize(native.keywords.len(), Value::UNSET);
            let mut unknown = Vec::new();
            args.keywords.for_each(|key, value| {
                match native.keywords.iter().position(|&name| Value::from(name) == key) {
                    Some(index) => values[index] = value,
                    None => unknown.push(key),
                }
            });
            if !unknown.is_empty() {
                return Err(self.keyword_error("unknown", &unknown));
            }
            call.keywords = &values;
        }
        self.run_native(native, &call)
    }

    #[inline(always)]
    fn run_native(&mut self, native: &Native, call: &Call) -> Result {
        let Arity { min, max } = native.arity;
        self.run_as_native(call, |vm, call| {
            if native.arity.accepts(call.len()) {
                native.function.get()(vm, call)
            } else {
                Err(vm.arity_error(call.len(), min, max))
            }
        })
    }

    /// Runs `function` with the call visible to the collector and to backtraces.
    #[inline(always)]
    pub(crate) fn run_as_native(&mut self, call: &Call, function: impl FnOnce(&mut Vm, &Call) -> Result) -> Result {
        self.stack.top_mut().native = std::ptr::from_ref(call).cast();
        let result = function(self, call);
        if let Err(unwind) = result {
            // An action has cleared the pointer already, and the top frame is no longer the caller.
            if unwind.is_action() {
                return result;
            }
            self.note_raise(unwind);
        }
        self.stack.top_mut().native = std::ptr::null();
        result
    }

    /// Every tail action starts with this: the running native method hands over, and is gone from the
    /// stack. Gives that method.
    #[inline]
    pub(crate) fn leave_native(&mut self) -> Option<Data<Context>> {
        let call = self.stack.top().native()?;
        call.each_value(|value| _ = self.root(value));
        let context = call.context;
        self.stack.top_mut().native = std::ptr::null();
        Some(context)
    }

    /// As `leave_native`, where nothing will use its arguments again.
    #[inline(always)]
    pub(crate) fn suspend_native(&mut self) -> Option<Data<Context>> {
        let frame = self.stack.top_mut();
        let context = frame.native().map(|call| call.context);
        frame.native = std::ptr::null();
        context
    }

    pub(super) fn note_via(&mut self, native: Option<Data<Context>>) {
        if let Some(native) = native {
            self.stack.top_mut().via.write(native);
            self.stack.top_mut().scope.marks |= mark::VIA;
        }
    }

    /// Ends the running native method by calling another, with no native frame left beneath it.
    /// Like every tail action, it must be the native's return expression.
    pub fn tail_call(&mut self, this: Value, name: Sym, positional: &[Value], block: Option<Block>) -> Result {
        self.tail_send(name, &Args::new(this, positional, block), false)
    }

    /// A tail action.
    pub fn tail_send(&mut self, name: Sym, args: &Args, public_only: bool) -> Result {
        self.check_native_stack()?;
        let is_direct = |found: &Data<Context>| {
            let &Context { unit, visibility, .. } = found.peek();
            unit.is_some_and(|unit| unit.peek().takes_directly(args.positional.len()))
                && (!public_only || visibility == Visibility::Public)
                && args.keywords.is_empty()
        };
        // Such a method has its arguments in its frame before anything can be collected.
        if let Some(method) = self.peek_method(args.this.class(), name).filter(is_direct) {
            self.suspend_native();
            return self.enter_method(method, args, 0);
        }
        self.leave_native();
        self.send(name, args, public_only)
    }

    /// Calls a method that has been found. A tail action.
    pub fn tail_invoke(&mut self, method: Data<Context>, args: &Args) -> Result {
        self.check_native_stack()?;
        self.leave_native();
        self.invoke(method, args)
    }
}
