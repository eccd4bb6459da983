//! Method calls, operators, `yield` and `super`.

use super::arguments::listed;
use super::collections::plain_run;
use super::emit::Arg;
use super::expression::{effects_of, is_inert};
use super::literals::small_integer;
use super::probes::extent_of;
use super::scope::Local;
use super::{Dest, Generator};
use crate::code::{BlockArg, CallSite, CallStyle, KeywordRest};
use crate::marks::Extent;
use crate::survey::span_of;
use crate::{Op, Reg, Sym, sym};
use ruby_prism::{CallNode, ForwardingSuperNode, Node, SuperNode, YieldNode};

type Operator<Rhs> = fn(Reg, Reg, Rhs, u32) -> Op;

macro_rules! operators {
    ($name:expr, $($text:literal => $op:ident),* $(,)?) => {
        match $name {
            $($text => Some(|dst, lhs, rhs, site| Op::$op { dst, lhs, rhs, site }),)*
            _ => None,
        }
    };
}

#[rustfmt::skip]
fn operator(name: &[u8]) -> Option<Operator<Reg>> {
    operators!(name,
        b"+" => Add, b"-" => Sub, b"*" => Mul, b"/" => Div, b"%" => Mod,
        b"&" => BitAnd, b"|" => BitOr, b"^" => BitXor, b"<<" => Shl, b">>" => Shr,
        b"==" => Eq, b"!=" => Ne, b"<" => Lt, b"<=" => Le, b">" => Gt, b">=" => Ge,
        b"===" => CaseEq, b"[]" => Index,
    )
}

#[rustfmt::skip]
fn integer_operator(name: &[u8]) -> Option<Operator<i16>> {
    operators!(name,
        b"+" => AddInt, b"-" => SubInt, b"*" => MulInt, b"/" => DivInt, b"%" => ModInt,
        b"==" => EqInt, b"<" => LtInt, b"<=" => LeInt, b">" => GtInt, b">=" => GeInt,
    )
}

/// For a call with `&.`, what coverage reports, which leaves out its block.
pub(super) fn safe_call_extent(call: &CallNode) -> Option<Extent> {
    let closing = call.closing_loc().filter(|_| !matches!(call.block(), Some(Node::BlockArgumentNode { .. })));
    let last =
        || closing.or(call.arguments().map(|list| list.location())).or(call.message_loc()).unwrap_or(call.location());
    call.is_safe_navigation().then(|| extent_of(&call.location()).through(extent_of(&last())))
}

pub(super) fn style_for(receiver: Option<&Node>) -> CallStyle {
    if matches!(receiver, None | Some(Node::SelfNode { .. })) { CallStyle::Function } else { CallStyle::Explicit }
}

/// Core Ruby need not copy a literal for these.
fn only_reads_arguments(method: &[u8]) -> bool {
    const NAMES: &str = "== != include? start_with? end_with? casecmp? index rindex byteindex count delete delete_prefix \
                         delete_suffix chomp split partition rpartition tr join pack unpack unpack1 append_as_bytes";
    NAMES.split(' ').any(|name| name.as_bytes() == method)
}

impl<'pr> Generator<'pr> {
    pub(super) fn call(&mut self, node: &CallNode<'pr>, dest: Dest) {
        let arguments = listed(node.arguments());
        if node.is_attribute_write() {
            return self.attribute_write(node, &arguments, dest);
        }
        if self.frozen_literal(node, dest) || self.source.builtin && self.intrinsic(node, &arguments, dest) {
            return;
        }
        if let Some(block) = self.called_block_param(node, &arguments) {
            return self.call_block_param(block, node, &arguments, dest);
        }
        let receiver = match node.receiver() {
            Some(receiver) => {
                let is_quiet =
                    arguments.iter().all(is_inert) && !matches!(node.block(), Some(Node::BlockArgumentNode { .. }));
                let later = if is_quiet { 0..0 } else { receiver.location().end()..node.location().end() };
                self.held(&receiver, &later, dest)
            }
            None => self.this(),
        };
        if self.source.builtin
            && only_reads_arguments(node.name().as_slice())
            && arguments.iter().all(|argument| argument.as_string_node().is_some())
            && let Some((first, last)) = arguments.first().zip(arguments.last())
        {
            self.read_only_arguments = span_of(first).start..span_of(last).end;
        }
        self.unless_nil(receiver, safe_call_extent(node), dest, |this| this.call_on(receiver, node, dest));
    }

    /// The receiver, if this is `call` on a method's block parameter with plain arguments that leave it alone.
    fn called_block_param(&mut self, node: &CallNode<'pr>, arguments: &[Node<'pr>]) -> Option<Local> {
        let name = node.receiver()?.as_local_variable_read_node()?.name();
        let is_plain = node.block().is_none() && !node.is_safe_navigation() && plain_run(arguments) == arguments.len();
        if !is_plain
            || node.name().as_slice() != b"call"
            || self.survey.assigns(name.as_slice(), &span_of(&node.as_node()))
        {
            return None;
        }
        let name = self.sym(&name);
        Some(self.local(name)).filter(|local| local.is_block_param)
    }

    fn call_block_param(&mut self, block: Local, node: &CallNode<'pr>, arguments: &[Node<'pr>], dest: Dest) {
        let (mut site, as_proc, done) =
            (CallSite::plain(sym!("call"), CallStyle::Explicit, 0), self.label(), self.label());
        let args = self.arguments(arguments, None, &mut site);
        self.line = node.message_loc().map_or(self.line, |message| message.start_line());
        let scratch = self.temp();
        self.emit(Op::IsBareBlock { dst: scratch, depth: block.depth, index: block.index });
        self.jump_if(scratch, false, as_proc);
        let yielding = self.plain_site(sym!("yield"), CallStyle::Function, site.positional);
        self.emit(Op::Yield { dst: scratch, args, site: yielding });
        self.jump(done);
        self.bind(as_proc);
        self.read_local(block, Dest::Into(scratch));
        self.emit_call(scratch, args, site, Dest::Into(scratch));
        self.bind(done);
        self.finish(scratch, dest);
    }

    /// Skips what `build` emits if this is a `&.` on nil. `safe_call` is where that call is.
    pub(super) fn unless_nil(
        &mut self,
        receiver: Reg,
        safe_call: Option<Extent>,
        dest: Dest,
        build: impl FnOnce(&mut Self),
    ) {
        let Some(safe_call) = safe_call else { return build(self) };
        let choice = self.decision("&.", || safe_call);
        self.list_arms(choice, |whole| vec![("then", whole), ("else", whole)]);
        let (skip, done) = (self.label(), self.label());
        self.jump_if_nil(receiver, true, skip);
        self.take_arm(choice, 0);
        build(self);
        if matches!(dest, Dest::Into(dst) if dst != receiver) || choice.is_some() {
            self.jump(done);
        }
        self.bind(skip);
        self.take_arm(choice, 1);
        self.finish(receiver, dest);
        self.bind(done);
    }

    /// The part of a call that follows its receiver.
    pub(super) fn call_on(&mut self, receiver: Reg, node: &CallNode<'pr>, dest: Dest) {
        let (name, arguments) = (self.sym(&node.name()), listed(node.arguments()));
        let style = match node.receiver() {
            Some(Node::ConstantReadNode { .. }) if self.is_core => CallStyle::Original,
            _ if node.is_variable_call() => CallStyle::Variable,
            receiver => style_for(receiver.as_ref()),
        };
        if let Some(message) = node.message_loc() {
            self.line = message.start_line();
        }
        match (&arguments[..], node.block()) {
            ([rhs], None) if plain_run(&arguments) == 1 => self.binary(receiver, name, style, rhs, dest),
            ([], None) if name == sym!("!") => {
                let site = self.plain_site(name, style, 0);
                self.produce(dest, |dst| Op::Not { dst, src: receiver, site });
            }
            (_, block) => {
                let mut site = CallSite::plain(name, style, 0);
                let args = self.arguments(&arguments, block, &mut site);
                self.emit_call(receiver, args, site, dest);
            }
        }
    }

    pub(super) fn emit_call(&mut self, receiver: Reg, args: Reg, site: CallSite, dest: Dest) {
        let has_block = site.block != BlockArg::None;
        let site = self.add_site(site);
        self.produce(dest, |dst| match has_block {
            true => Op::CallWithBlock { dst, receiver, args, site },
            false => Op::Call { dst, receiver, args, site },
        });
    }

    /// A call with one argument, which for an operator is an instruction of its own.
    pub(super) fn binary(&mut self, lhs: Reg, name: Sym, style: CallStyle, rhs: &Node<'pr>, dest: Dest) {
        let small = rhs.as_integer_node().and_then(|integer| i16::try_from(small_integer(&integer.value())?).ok());
        if let Some((rhs, op)) = small.zip(integer_operator(name.bytes())) {
            let site = self.plain_site(name, style, 1);
            return self.produce(dest, |dst| op(dst, lhs, rhs, site));
        }
        let rhs = self.operand(rhs);
        self.operate(lhs, name, style, rhs, dest);
    }

    pub(super) fn operate(&mut self, lhs: Reg, name: Sym, style: CallStyle, rhs: Reg, dest: Dest) {
        let site = self.plain_site(name, style, 1);
        self.produce(dest, |dst| match operator(name.bytes()) {
            Some(op) => op(dst, lhs, rhs, site),
            None => Op::Call { dst, receiver: lhs, args: rhs, site },
        });
    }

    /// `"text".freeze` and `-"text"` give the same object every time.
    fn frozen_literal(&mut self, node: &CallNode<'pr>, dest: Dest) -> bool {
        let is_bare = node.arguments().is_none() && node.block().is_none();
        let string = node.receiver().and_then(|receiver| receiver.as_string_node());
        let string = string.filter(|_| is_bare && matches!(node.name().as_slice(), b"freeze" | b"-@"));
        string.map(|string| self.string_node(&string, true, dest)).is_some()
    }

    /// The calls that are instructions in core Ruby.
    fn intrinsic(&mut self, node: &CallNode<'pr>, arguments: &[Node<'pr>], dest: Dest) -> bool {
        let receiver = node.receiver();
        let constant = receiver.as_ref().and_then(Node::as_constant_read_node);
        let on_primitive = constant.is_some_and(|constant| constant.name().as_slice() == b"Primitive");
        match (node.name().as_slice(), arguments) {
            (b"block_given?", []) if receiver.is_none() => self.pure(dest, |dst| Op::BlockGiven { dst }),
            // A program's own `require` would let other threads see a built-in library half loaded.
            (b"require", [feature]) if receiver.is_none() && feature.as_string_node().is_some() => {
                let feature = self.operand(feature);
                self.primitive("require_feature", &[Arg::Reg(feature)], dest);
            }
            (b"interrupt_point", []) if on_primitive => {
                self.emit(Op::InterruptPoint);
                self.nil(dest);
            }
            (b"array_size", [array]) if on_primitive => {
                let array = self.operand(array);
                self.pure(dest, |dst| Op::ArraySize { dst, array });
            }
            (b"array_push", [array, item]) if on_primitive => {
                let array = self.held(array, &effects_of(item), Dest::Ignore);
                let first = self.operand(item);
                self.emit(Op::ArrayPush { array, first, count: 1 });
                self.finish(array, dest);
            }
            (b"array_at", [array, index]) if on_primitive => {
                let array = self.held(array, &effects_of(index), dest);
                let index = self.operand(index);
                self.pure(dest, |dst| Op::ArrayAt { dst, array, index });
            }
            _ => return false,
        }
        true
    }

    pub(super) fn yield_call(&mut self, node: &YieldNode<'pr>, dest: Dest) {
        if self.enclosing_method().is_none() {
            return self.fail(span_of(&node.as_node()), "Invalid yield");
        }
        let mut site = CallSite::plain(sym!("yield"), CallStyle::Function, 0);
        let args = self.arguments(&listed(node.arguments()), None, &mut site);
        let site = self.add_site(site);
        self.produce(dest, |dst| Op::Yield { dst, args, site });
    }

    pub(super) fn super_call(&mut self, node: &SuperNode<'pr>, dest: Dest) {
        let mut site = CallSite::plain(sym!("super"), CallStyle::Function, 0);
        let args = self.arguments(&listed(node.arguments()), node.block(), &mut site);
        self.emit_super(args, site, dest);
    }

    fn emit_super(&mut self, args: Reg, site: CallSite, dest: Dest) {
        self.this();
        let site = self.add_site(site);
        self.produce(dest, |dst| Op::Super { dst, args, site });
    }

    /// Passes on the current values of the method's parameters.
    pub(super) fn bare_super(&mut self, node: &ForwardingSuperNode<'pr>, dest: Dest) {
        let (depth, params) =
            self.enclosing_method().map(|(depth, scope)| (depth, scope.params.clone())).unwrap_or_default();
        let load = |this: &mut Self, index: Reg| {
            let local = Local { depth, index, is_lazy: true, is_block_param: false };
            this.temp_with(|this, dest| this.read_local(local, dest))
        };
        let args = self.next_temp();
        let positional = params.positional_registers() as Reg;
        let mut site = CallSite::plain(sym!("super"), CallStyle::BareSuper, positional);
        (1..=positional).for_each(|index| _ = load(self, index));
        site.splat = params.rest;
        if params.rest && params.post > 0 && self.problem.is_none() {
            let (rest, array) = (args + params.required + params.optional, self.temp());
            self.emit(Op::NewArray { dst: array, first: 0, count: 0 });
            self.emit(Op::ArrayPushSplat { array, src: rest });
            self.emit(Op::ArrayPush { array, first: rest + 1, count: params.post });
            self.copy(rest, array);
            self.scope.next_temp = usize::from(rest) + 1;
            site.positional -= params.post;
        }
        let keywords = params.keywords.len() as Reg;
        if params.keyword_rest == KeywordRest::Collect {
            load(self, positional + keywords + 1);
            site.keyword_splat = true;
        }
        (1..=keywords).for_each(|index| _ = load(self, positional + index));
        site.keywords = params.keywords.iter().map(|keyword| keyword.name).collect();
        if let Some(block) = node.block() {
            site.block = BlockArg::Literal(self.block(&block));
        }
        self.emit_super(args, site, dest);
    }
}
