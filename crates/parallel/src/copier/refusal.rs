//! The error for what cannot cross: what it was, and where it sat.

use super::encode::{Encoder, Source};
use super::graph::{Body, Node, Ref};
use super::stand_ins::describe;
use rutile_vm::prelude::*;

/// A long path keeps its two ends.
const MAX_STEPS: usize = 24;

impl Encoder<'_> {
    /// For the node that is being encoded, under the root whose node is `root`.
    pub(super) fn refusal(&self, what: &str, label: &str, root: usize) -> Unwind {
        let mut steps = Vec::new();
        let mut node = self.graph.nodes.len();
        while node > root {
            let position = self.origins[node].position;
            node = self.graph.nodes.partition_point(|holder| holder.end <= position);
            steps.push(self.step(&self.graph.nodes[node], position));
        }
        steps.reverse();
        if steps.len() > MAX_STEPS {
            steps.splice(MAX_STEPS / 2..steps.len() - MAX_STEPS / 2, ["...".to_owned()]);
        }
        self.vm.type_error(format!("{what} cannot cross to another heap (at {label}{})", steps.concat()))
    }

    /// How one gets from `holder` to the reference at `position`.
    fn step(&self, holder: &Node, position: usize) -> String {
        let index = position - holder.start;
        if position >= holder.ivars {
            let name = self.graph.refs[position - 1].as_sym();
            return name.map_or_else(|| ".singleton_class".to_owned(), |name| format!(".{name}"));
        }
        match holder.body {
            Body::Array => format!("[{index}]"),
            Body::Hash { .. } if index == 0 => ".default".to_owned(),
            Body::Hash { .. } if index % 2 == 1 => format!(".keys[{}]", index / 2),
            Body::Hash { .. } => format!("[{}]", self.show(self.graph.refs[position - 1])),
            Body::Range { .. } => [".begin", ".end"][index].to_owned(),
            Body::ClosedProc { .. } if index == 1 => ".self".to_owned(),
            _ => String::new(),
        }
    }

    fn show(&self, key: Ref) -> String {
        let value = match key {
            Ref::Immediate(immediate) => immediate.value(),
            Ref::Node(node) => {
                if let Source::Object(value) = self.origins[node as usize].source {
                    value
                } else {
                    Value::NIL
                }
            }
            _ => return "...".to_owned(),
        };
        match (value.as_sym(), value.as_int(), value.as_string()) {
            (Some(name), ..) => format!(":{name}"),
            (_, Some(number), _) => number.to_string(),
            (.., Some(text)) => format!("{:.40?}", text.text(self.vm).chars().take(40).collect::<String>()),
            _ => self.vm.describe(value),
        }
    }

    /// An internal payload is named by the object that holds it.
    pub(super) fn describe_resource(&self, value: Value) -> String {
        let position = self.origins[self.graph.nodes.len()].position;
        let holder = self.graph.nodes.get(self.graph.nodes.partition_point(|holder| holder.end <= position));
        match holder.filter(|_| self.vm.classes.is_internal(value)) {
            Some(holder) => describe(self.vm, holder.class),
            None => describe(self.vm, self.vm.class_of(value)),
        }
    }
}
