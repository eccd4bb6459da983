//! `=`, `op=`, `||=`, `&&=` and multiple assignment.

use super::arguments::listed;
use super::collections::plain_run;
use super::emit::{Arg, Label};
use super::expression::{effects_of, is_inert};
use super::places::Place;
use super::scope::Local;
use super::{Dest, Generator};
use crate::code::CallStyle;
use crate::survey::span_of;
use crate::{Reg, Sym};
use ruby_prism::{CallNode, MultiWriteNode, Node};

#[derive(Clone, Copy)]
enum Update {
    Set,
    /// Assigns unless the truth of the current value is this.
    Unless(bool),
    Operator(Sym),
}

/// Tries the `op=`, `||=` and `&&=` nodes of one kind of place, which have the same accessors but no common trait.
macro_rules! updates {
    ($this:ident, $node:ident, [$operator:ident, $or:ident, $and:ident], |$write:ident, $update:ident| $body:expr) => {
        if let Some($write) = $node.$operator() {
            let $update = Update::Operator($this.sym(&$write.binary_operator()));
            $body;
            return true;
        } else if let Some($write) = $node.$or() {
            let $update = Update::Unless(true);
            $body;
            return true;
        } else if let Some($write) = $node.$and() {
            let $update = Update::Unless(false);
            $body;
            return true;
        }
    };
}

/// Tries all four assignments to one kind of variable.
macro_rules! variable {
    ($this:ident, $node:ident, $dest:ident, $place:ident, $set:ident, $updates:tt) => {
        if let Some(write) = $node.$set() {
            let place = $this.$place(&write.name());
            $this.update(&place, Update::Set, &write.value(), $dest);
            return true;
        }
        updates!($this, $node, $updates, |write, update| {
            let place = $this.$place(&write.name());
            $this.update(&place, update, &write.value(), $dest)
        });
    };
}

impl<'pr> Generator<'pr> {
    pub(super) fn assignment(&mut self, node: &Node<'pr>, dest: Dest) -> bool {
        if self.variable_assignment(node, dest) || self.member_update(node, dest) {
            return true;
        }
        match_node!(node, {
            as_multi_write_node(write) => self.multiple_assignment(&write, dest),
            as_constant_path_write_node(write) => {
                let place = self.scoped_place(write.target().parent(), write.target().name());
                self.update(&place, Update::Set, &write.value(), dest);
            },
            as_shareable_constant_node(shareable) => self.shareable_assignment(&shareable, dest),
            _ => return false,
        });
        true
    }

    #[rustfmt::skip]
    fn variable_assignment(&mut self, node: &Node<'pr>, dest: Dest) -> bool {
        variable!(self, node, dest, local_place, as_local_variable_write_node,
            [as_local_variable_operator_write_node, as_local_variable_or_write_node, as_local_variable_and_write_node]);
        variable!(self, node, dest, ivar_place, as_instance_variable_write_node,
            [as_instance_variable_operator_write_node, as_instance_variable_or_write_node, as_instance_variable_and_write_node]);
        variable!(self, node, dest, global_place, as_global_variable_write_node,
            [as_global_variable_operator_write_node, as_global_variable_or_write_node, as_global_variable_and_write_node]);
        variable!(self, node, dest, class_variable_place, as_class_variable_write_node,
            [as_class_variable_operator_write_node, as_class_variable_or_write_node, as_class_variable_and_write_node]);
        variable!(self, node, dest, constant_place, as_constant_write_node,
            [as_constant_operator_write_node, as_constant_or_write_node, as_constant_and_write_node]);
        false
    }

    #[rustfmt::skip]
    fn member_update(&mut self, node: &Node<'pr>, dest: Dest) -> bool {
        let span = span_of(node);
        updates!(self, node, [as_index_operator_write_node, as_index_or_write_node, as_index_and_write_node], |write, update| {
            let receiver = self.receiver(write.receiver(), &span);
            let place = self.index_place(receiver, &listed(write.arguments()));
            self.update(&place, update, &write.value(), dest)
        });
        updates!(self, node, [as_call_operator_write_node, as_call_or_write_node, as_call_and_write_node], |write, update| {
            let receiver = self.receiver(write.receiver(), &span);
            let place = Place::Attribute { receiver, reader: self.sym(&write.read_name()), writer: self.sym(&write.write_name()) };
            self.unless_nil(receiver.register, write.is_safe_navigation().then(|| super::probes::extent_of(&write.location())), dest, |this| this.update(&place, update, &write.value(), dest))
        });
        updates!(self, node,
            [as_constant_path_operator_write_node, as_constant_path_or_write_node, as_constant_path_and_write_node], |write, update| {
            let place = self.scoped_place(write.target().parent(), write.target().name());
            self.update(&place, update, &write.value(), dest)
        });
        false
    }

    /// `receiver.name = value` and `receiver[index] = value`.
    pub(super) fn attribute_write(&mut self, node: &CallNode<'pr>, arguments: &[Node<'pr>], dest: Dest) {
        let Some((value, index)) = arguments.split_last() else { return self.nil(dest) };
        let later = if arguments.iter().all(is_inert) { 0..0 } else { span_of(&node.as_node()) };
        let (receiver, writer) = (self.receiver(node.receiver(), &later), self.sym(&node.name()));
        self.unless_nil(receiver.register, super::calls::safe_call_extent(node), dest, |this| {
            let place = match writer.bytes() {
                b"[]=" => this.index_place(receiver, index),
                _ => Place::Attribute { receiver, reader: writer, writer },
            };
            this.update(&place, Update::Set, value, dest);
        });
    }

    fn update(&mut self, place: &Place, update: Update, value: &Node<'pr>, dest: Dest) {
        let is_shared = matches!(place, Place::Constant { .. }) && !matches!(update, Update::Unless(_));
        let sharing = self.sharing.take_if(|_| is_shared);
        match update {
            Update::Set => {
                let src = match Self::landing(place) {
                    _ if let Some(sharing) = sharing => self.shared_value(value, sharing),
                    Some(landing) => {
                        self.compile(value, Dest::Into(landing));
                        landing
                    }
                    // A setter could change a local before it is delivered as the result.
                    None if dest != Dest::Ignore => self.held(value, &span_of(value), dest),
                    None => self.operand(value),
                };
                self.store(place, src);
                self.finish(src, dest);
            }
            Update::Operator(name) => {
                let lhs = self.current(place, value);
                let result = Self::landing(place).unwrap_or(lhs);
                self.binary(lhs, name, CallStyle::Explicit, value, Dest::Into(result));
                sharing.into_iter().for_each(|sharing| self.share(result, sharing));
                self.store(place, result);
                self.finish(result, dest);
            }
            Update::Unless(truth) => {
                let (assign, keep, done) = (self.label(), self.label(), self.label());
                if truth {
                    self.jump_if_undefined(place, assign);
                }
                let current = self.current(place, value);
                self.jump_if(current, truth, keep);
                self.bind(assign);
                self.update(place, Update::Set, value, dest);
                if matches!(dest, Dest::Into(_)) {
                    self.jump(done);
                }
                self.bind(keep);
                self.finish(current, dest);
                self.bind(done);
            }
        }
    }

    /// A register that holds the place's present value, even after `later` has run.
    fn current(&mut self, place: &Place, later: &Node<'pr>) -> Reg {
        match *place {
            Place::Local(Local { depth: 0, index, is_lazy: false, .. })
                if self.is_stable(index, &effects_of(later)) =>
            {
                index
            }
            _ => self.temp_with(|this, dest| this.load(place, dest)),
        }
    }

    /// For the places that it is an error, or earns a warning, to read before they are set.
    pub(super) fn jump_if_undefined(&mut self, place: &Place, label: Label) {
        match *place {
            Place::Global(name) => self.jump_if_primitive("global_defined?", &[Arg::Sym(name)], false, label),
            Place::ClassVariable(name) => {
                self.jump_if_primitive("class_variable_set?", &[Arg::Sym(name)], false, label)
            }
            Place::Constant { scope, name } => {
                let scope = self.scope_or_lexical(scope);
                self.jump_if_primitive("constant_defined?", &[Arg::Reg(scope), Arg::Sym(name)], false, label);
            }
            _ => {}
        }
    }

    fn multiple_assignment(&mut self, node: &MultiWriteNode<'pr>, dest: Dest) {
        let place = self.multiple_place(&node.lefts(), node.rest(), &node.rights(), &span_of(&node.as_node()));
        let values: Vec<_> =
            node.value().as_array_node().map(|array| array.elements().iter().collect()).unwrap_or_default();
        match &place {
            Place::Multiple { before, rest: None, .. }
                if dest == Dest::Ignore && values.len() == before.len() && plain_run(&values) == values.len() =>
            {
                let registers: Vec<_> = values.iter().map(|value| self.in_temp(value)).collect();
                before.iter().zip(registers).for_each(|(place, src)| self.store(place, src));
            }
            _ => {
                let src = self.held(&node.value(), &span_of(&node.as_node()), dest);
                self.store(&place, src);
                self.finish(src, dest);
            }
        }
    }
}
