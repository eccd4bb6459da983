//! A frozen object that a constant names arrives as the receiver's own constant.
//!
//! The message carries a copy too, for a receiver that lacks the constant or has given that name to something else.

use super::Message;
use super::classes::{Substitutes, counterpart};
use super::decode::Memo;
use super::encode::Policy;
use super::graph::{Body, Graph, Naming, Ref};
use hashbrown::HashSet;
use rutile_vm::prelude::*;

/// Enters in `memo` the objects that need not be decoded.
pub fn resolve(vm: &Vm, graph: &Graph, substitutes: &Substitutes, memo: &mut Memo) {
    for naming in &graph.names {
        if let Some(own) = own_constant(vm, graph, substitutes, naming) {
            memo.set(vm, naming.node, own);
        }
    }
}

fn own_constant(vm: &Vm, graph: &Graph, substitutes: &Substitutes, naming: &Naming) -> Option<Value> {
    let own = vm.own_constant(counterpart(vm, &naming.holder)?, naming.constant.name)?.ok()?;
    if vm.constant_naming(own).is_some_and(|known| known.origin == naming.constant.origin) {
        return Some(own);
    }
    // Each heap made or froze its own, as when both have loaded a file since they parted.
    let Message::Graph(copy) = Message::encode_as(vm, own, "", Policy::Message).ok()? else { return None };
    is_alike((graph, Ref::Node(naming.node)), (&copy.0, copy.1), substitutes).then_some(own)
}

fn is_alike((sent, sent_root): (&Graph, Ref), (own, own_root): (&Graph, Ref), substitutes: &Substitutes) -> bool {
    let here = |class: ClassId| substitutes.get(&class).copied().unwrap_or(class);
    let (mut pending, mut seen) = (vec![(sent_root, own_root)], HashSet::new());
    while let Some(pair) = pending.pop() {
        let (left, right) = match pair {
            (Ref::Node(left), Ref::Node(right)) if here(sent.real_class(left)) != own.real_class(right) => {
                return false;
            }
            (Ref::Node(left), Ref::Node(right)) if seen.insert((left, right)) => (sent.node(left), own.node(right)),
            (Ref::Node(_), Ref::Node(_)) => continue,
            (Ref::Class(left), Ref::Class(right)) if here(left) == right => continue,
            (left, right) if left == right => continue,
            _ => return false,
        };
        let has_same_body = match (&left.body, &right.body) {
            (Body::ClosedProc { code, .. }, Body::ClosedProc { code: other, .. })
                if (code.line, &code.source.path) == (other.line, &other.source.path) =>
            {
                continue;
            }
            (Body::Object, Body::Object) | (Body::Array, Body::Array) | (Body::Hash { .. }, Body::Hash { .. }) => true,
            (
                Body::String(bytes, encoding) | Body::InternedString(bytes, encoding),
                Body::String(other, other_encoding),
            ) => (&sent.bytes[bytes.clone()], encoding) == (&own.bytes[other.clone()], other_encoding),
            (Body::Float(number), Body::Float(other)) => number.to_bits() == other.to_bits(),
            (Body::Range { is_exclusive }, Body::Range { is_exclusive: other }) => is_exclusive == other,
            (Body::Constant(holder, name), Body::Constant(other_holder, other)) => {
                (holder, name) == (other_holder, other)
            }
            (Body::SymbolProc(name), Body::SymbolProc(other)) => name == other,
            (Body::Refused(what), Body::Refused(other)) => what == other,
            _ => false,
        };
        let sizes = [left, right].map(|node| (node.ivars - node.start, node.end - node.ivars, node.is_frozen));
        if !has_same_body || sizes[0] != sizes[1] {
            return false;
        }
        pending.extend(
            sent.refs[left.start..left.end].iter().copied().zip(own.refs[right.start..right.end].iter().copied()),
        );
    }
    true
}
