//! Things that can be assigned to. Making a `Place` evaluates its receiver and index, once.

use super::arguments::listed;
use super::calls::style_for;
use super::emit::Arg;
use super::scope::Local;
use super::{Dest, Generator};
use crate::code::{CallSite, CallStyle};
use crate::survey::{Span, span_of};
use crate::{Op, Reg, Sym, sym};
use ruby_prism::{ConstantId, ConstantPathNode, Node, NodeList};

pub(super) enum Place {
    Local(Local),
    Ivar(Sym),
    Global(Sym),
    ClassVariable(Sym),
    /// A constant of the module in `scope`, or else a lexical one.
    Constant {
        scope: Option<Reg>,
        name: Sym,
    },
    Attribute {
        receiver: Receiver,
        reader: Sym,
        writer: Sym,
    },
    /// The index is in `count` registers from `first`, and the one after them is kept for the value.
    Index {
        receiver: Receiver,
        first: Reg,
        count: u16,
        splat: bool,
    },
    Multiple {
        before: Vec<Place>,
        rest: Option<Box<Place>>,
        after: Vec<Place>,
    },
    Nowhere,
}

#[derive(Clone, Copy)]
pub(super) struct Receiver {
    pub register: Reg,
    style: CallStyle,
}

impl<'pr> Generator<'pr> {
    /// The place of a target node. Its receiver must outlast the code at `later`.
    pub(super) fn place(&mut self, node: &Node<'pr>, later: &Span) -> Place {
        match_node!(node, {
            as_local_variable_target_node(target) => self.local_place(&target.name()),
            as_required_parameter_node(target) => self.local_place(&target.name()),
            as_instance_variable_target_node(target) => self.ivar_place(&target.name()),
            as_global_variable_target_node(target) => self.global_place(&target.name()),
            as_class_variable_target_node(target) => self.class_variable_place(&target.name()),
            as_constant_target_node(target) => self.constant_place(&target.name()),
            as_constant_path_target_node(target) => self.scoped_place(target.parent(), target.name()),
            as_call_target_node(target) => {
                let writer = self.sym(&target.name());
                Place::Attribute { receiver: self.receiver(Some(target.receiver()), later), reader: writer, writer }
            },
            as_index_target_node(target) => {
                let receiver = self.receiver(Some(target.receiver()), later);
                self.index_place(receiver, &listed(target.arguments()))
            },
            as_multi_target_node(target) => self.multiple_place(&target.lefts(), target.rest(), &target.rights(), later),
            as_splat_node(splat) => splat.expression().map_or(Place::Nowhere, |target| self.place(&target, later)),
            _ => {
                self.fail(span_of(node), "unexpected write target");
                Place::Nowhere
            },
        })
    }

    pub(super) fn local_place(&mut self, name: &ConstantId) -> Place {
        Place::Local(self.local(self.sym(name)))
    }

    pub(super) fn ivar_place(&mut self, name: &ConstantId) -> Place {
        Place::Ivar(self.ivar_name(name))
    }

    pub(super) fn global_place(&mut self, name: &ConstantId) -> Place {
        Place::Global(self.sym(name))
    }

    pub(super) fn class_variable_place(&mut self, name: &ConstantId) -> Place {
        Place::ClassVariable(self.sym(name))
    }

    pub(super) fn constant_place(&mut self, name: &ConstantId) -> Place {
        Place::Constant { scope: None, name: self.sym(name) }
    }

    pub(super) fn scoped_place(&mut self, parent: Option<Node<'pr>>, name: Option<ConstantId>) -> Place {
        let scope = self.temp_with(|this, dest| this.constant_scope(parent, dest));
        name.map_or(Place::Nowhere, |name| Place::Constant { scope: Some(scope), name: self.sym(&name) })
    }

    pub(super) fn receiver(&mut self, node: Option<Node<'pr>>, later: &Span) -> Receiver {
        let style = style_for(node.as_ref());
        let register = match node {
            Some(node) => self.held(&node, later, Dest::Ignore),
            None => self.this(),
        };
        Receiver { register, style }
    }

    pub(super) fn index_place(&mut self, receiver: Receiver, index: &[Node<'pr>]) -> Place {
        let (first, mut site) = (self.next_temp(), CallSite::plain(sym!("[]"), receiver.style, 0));
        self.positionals(index, true, &mut site);
        self.temp();
        Place::Index { receiver, first, count: site.positional, splat: site.splat }
    }

    pub(super) fn multiple_place(
        &mut self,
        before: &NodeList<'pr>,
        rest: Option<Node<'pr>>,
        after: &NodeList<'pr>,
        later: &Span,
    ) -> Place {
        let before = before.iter().map(|target| self.place(&target, later)).collect();
        let rest =
            rest.filter(|rest| matches!(rest, Node::SplatNode { .. })).map(|rest| Box::new(self.place(&rest, later)));
        let after = after.iter().map(|target| self.place(&target, later)).collect();
        Place::Multiple { before, rest, after }
    }

    pub(super) fn load(&mut self, place: &Place, dest: Dest) {
        match *place {
            Place::Local(local) => self.read_local(local, dest),
            Place::Ivar(name) => self.read_ivar(name, dest),
            Place::Global(name) => self.read_global(name, dest),
            Place::ClassVariable(name) => self.primitive("class_variable", &[Arg::Sym(name)], dest),
            Place::Constant { scope: None, name } => self.read_constant(name, dest),
            Place::Constant { scope: Some(scope), name } => {
                let dst = self.scratch(dest);
                self.copy(dst, scope);
                self.read_scoped_constant(dst, name);
                self.finish(dst, dest);
            }
            Place::Attribute { receiver, reader, .. } => {
                self.send(receiver.register, reader, receiver.style, &[], dest)
            }
            Place::Index { receiver, first, count: 1, splat: false } => {
                self.operate(receiver.register, sym!("[]"), receiver.style, first, dest);
            }
            Place::Index { receiver, first, count, splat } => {
                self.emit_call(
                    receiver.register,
                    first,
                    CallSite { splat, ..CallSite::plain(sym!("[]"), receiver.style, count) },
                    dest,
                );
            }
            Place::Multiple { .. } | Place::Nowhere => self.nil(dest),
        }
    }

    /// The register in which a value costs least to store, if there is one.
    pub(super) fn landing(place: &Place) -> Option<Reg> {
        match *place {
            Place::Local(Local { depth: 0, index, .. }) => Some(index),
            Place::Index { first, count, .. } => Some(first + count),
            _ => None,
        }
    }

    pub(super) fn store(&mut self, place: &Place, src: Reg) {
        let mark = self.scope.next_temp;
        match *place {
            Place::Local(local) => self.write_local(local, src),
            Place::Ivar(name) => {
                let slot = self.ivar_slot();
                self.emit(Op::SetIvar { src, slot, name });
            }
            Place::Global(name) => self.emit(Op::SetGlobal { src, name }),
            Place::ClassVariable(name) => {
                self.primitive("set_class_variable", &[Arg::Sym(name), Arg::Reg(src)], Dest::Ignore)
            }
            Place::Constant { scope, name } => {
                let scope = self.scope_or_lexical(scope);
                self.primitive("set_constant", &[Arg::Reg(scope), Arg::Sym(name), Arg::Reg(src)], Dest::Ignore);
            }
            Place::Attribute { receiver, writer, .. } => {
                self.send(receiver.register, writer, receiver.style, &[Arg::Reg(src)], Dest::Ignore);
            }
            Place::Index { receiver, first, count, splat } => self.store_index(receiver, first, count, splat, src),
            Place::Multiple { ref before, ref rest, ref after } => {
                let rest = rest.as_deref().filter(|rest| !after.is_empty() || !matches!(rest, Place::Nowhere));
                let first = self.destructure(src, before.len(), rest.is_some(), after.len());
                for (place, value) in before.iter().chain(rest).chain(after).zip(first..=Reg::MAX) {
                    self.store(place, value);
                }
            }
            Place::Nowhere => {}
        }
        self.scope.next_temp = mark;
    }

    /// Spreads `src` over new temporaries, and gives the first.
    pub(super) fn destructure(&mut self, src: Reg, before: usize, rest: bool, after: usize) -> Reg {
        let first = self.temps((before + usize::from(rest) + after).max(1));
        self.emit(Op::Destructure { first, src, before: before as u16, after: after as u16, rest });
        first
    }

    fn store_index(
        &mut self,
        Receiver { register: receiver, style }: Receiver,
        args: Reg,
        count: u16,
        splat: bool,
        src: Reg,
    ) {
        let name = sym!("[]=");
        if splat {
            self.emit(Op::ArrayPush { array: args + count - 1, first: src, count: 1 });
            return self.emit_call(
                receiver,
                args,
                CallSite { splat, ..CallSite::plain(name, style, count) },
                Dest::Ignore,
            );
        }
        self.copy(args + count, src);
        let site = self.plain_site(name, style, count + 1);
        self.produce(Dest::Ignore, |dst| match count {
            1 => Op::SetIndex { dst, receiver, args, site },
            _ => Op::Call { dst, receiver, args, site },
        });
    }

    /// Assigns a value that is already in a register to a target node.
    pub(super) fn assign_target(&mut self, target: &Node<'pr>, src: Reg) {
        self.releasing(|this| {
            let place = this.place(target, &span_of(target));
            match (target.as_call_target_node(), &place) {
                (Some(call), Place::Attribute { receiver, .. }) => {
                    this.unless_nil(
                        receiver.register,
                        call.is_safe_navigation().then(|| super::probes::extent_of(&call.location())),
                        Dest::Ignore,
                        |this| this.store(&place, src),
                    );
                }
                _ => this.store(&place, src),
            }
        });
    }

    /// In core Ruby, a name loses its `@`, which puts it out of programs' reach.
    pub(super) fn ivar_name(&self, name: &ConstantId) -> Sym {
        self.source.intern(&name.as_slice()[usize::from(self.source.builtin)..], self.source.encoding)
    }

    fn ivar_slot(&mut self) -> u32 {
        self.this();
        self.scope.ivar_sites += 1;
        self.scope.ivar_sites - 1
    }

    pub(super) fn read_ivar(&mut self, name: Sym, dest: Dest) {
        let slot = self.ivar_slot();
        self.pure(dest, |dst| Op::GetIvar { dst, slot, name });
    }

    fn constant_slot(&mut self) -> u32 {
        self.scope.constant_sites += 1;
        self.scope.constant_sites - 1
    }

    pub(super) fn read_constant(&mut self, name: Sym, dest: Dest) {
        if self.source.builtin && name == sym!("Primitive") {
            return self.pure(dest, |dst| Op::LoadPrimitive { dst });
        }
        let slot = self.constant_slot();
        self.produce(dest, |dst| Op::GetConstant { dst, slot, name });
    }

    /// Replaces the module in the temporary `dst` with its constant.
    pub(super) fn read_scoped_constant(&mut self, dst: Reg, name: Sym) {
        let slot = self.constant_slot();
        self.emit(Op::GetScopedConstant { dst, slot, name });
    }

    pub(super) fn constant_path(&mut self, path: &ConstantPathNode<'pr>, dest: Dest) {
        let dst = self.scratch(dest);
        self.constant_scope(path.parent(), Dest::Into(dst));
        if let Some(name) = path.name() {
            self.read_scoped_constant(dst, self.sym(&name));
        }
        self.finish(dst, dest);
    }

    /// What stands before `::`.
    pub(super) fn constant_scope(&mut self, parent: Option<Node<'pr>>, dest: Dest) {
        match parent {
            Some(parent) => self.compile(&parent, dest),
            None => self.once(dest, |this, dest| this.primitive("object_class", &[], dest)),
        }
    }

    /// Primitives take `Primitive` itself to mean the lexical scope, as no program can write it.
    pub(super) fn scope_or_lexical(&mut self, scope: Option<Reg>) -> Reg {
        scope.unwrap_or_else(|| self.load_primitive())
    }
}
