//! What a new heap starts with: a heap-free copy of every constant, variable and method closure.
//!
//! An image is kept in parts. The first holds all that there was, and each later one the objects that were written or
//! made since. An object keeps its first node's id for good, so a write leaves the nodes that refer to it as they are.

use super::graph::{Body, Graph, Node, NodeId, Nodes, Ref};
use hashbrown::{HashMap, HashSet};
use rutile_vm::class::ConstantName;
use rutile_vm::prelude::*;
use rutile_vm::{Definitions, Region, SharedCell};
use std::sync::{Arc, OnceLock};

/// A value, or the reason why the heap that made the image lacked it too.
pub type Root = std::result::Result<Ref, String>;

/// What changes only with a definition.
#[derive(Default)]
pub struct Roots {
    pub constants: HashMap<(ClassId, Sym), Root>,
    /// The `Body::Variables` of each class that has any, or an object id.
    pub classes: HashMap<ClassId, NodeId>,
    pub closures: HashMap<u64, Root>,
    /// The twins of frozen objects that constants name.
    pub named_twins: Vec<(SharedCell, ConstantName)>,
    /// That of `main`.
    pub main: NodeId,
}

pub struct Image {
    pub definitions: Definitions,
    /// In order of their ids.
    pub parts: Vec<Arc<Graph>>,
    /// For an object that has been written, the node that has its present contents.
    pub revised: HashMap<NodeId, NodeId>,
    pub roots: Arc<Roots>,
    pub globals: Arc<HashMap<Sym, Ref>>,
    /// The one instance of each singleton class.
    pub attached: Arc<HashMap<ClassId, NodeId>>,
    pub holders_of_stand_ins: OnceLock<HashSet<NodeId>>,
}

impl Nodes for Image {
    #[inline]
    fn find(&self, id: NodeId) -> (&Graph, NodeId) {
        let id = self.revised.get(&id).copied().unwrap_or(id);
        (&self.parts[self.parts.partition_point(|part| part.first <= id) - 1], id)
    }

    fn region(&self, cell: SharedCell) -> &Arc<Region> {
        let found = self.parts.iter().find_map(|part| part.regions.get(&cell.region_id()));
        found.expect("the part that refers to a shared value holds its region")
    }
}

impl Image {
    pub fn next_id(&self) -> NodeId {
        self.parts.last().map_or(0, |part| part.first + part.nodes.len() as NodeId)
    }

    pub fn node_of(&self, reference: Ref) -> Option<&Node> {
        if let Ref::Node(id) = reference { Some(self.get(id).1) } else { None }
    }

    /// The class of the value, if it is itself a thing that cannot cross: a socket, say, or the one object through
    /// which a program sees a native payload.
    pub fn left_behind(&self, reference: Ref) -> Option<ClassId> {
        let Ref::Node(id) = reference else { return None };
        let (graph, node) = self.get(id);
        let is_stand_in = |node: &Node| matches!(node.body, Body::StandIn(_));
        let is_bare_payload =
            |held: &Node| is_stand_in(held) && [ClassId::INTERNAL, ClassId::OBJECT].contains(&held.class);
        let mut held = graph.ivars(node).iter().filter_map(|&held| self.node_of(held));
        (is_stand_in(node) || held.any(is_bare_payload)).then_some(node.class)
    }

    /// Whether a stand-in can be reached from the node.
    pub fn leads_to_stand_in(&self, id: NodeId) -> bool {
        self.holders_of_stand_ins.get_or_init(|| self.find_holders_of_stand_ins()).contains(&id)
    }

    fn find_holders_of_stand_ins(&self) -> HashSet<NodeId> {
        // The holders of each node form a list in `edges`, so that no node needs an allocation.
        let (mut latest, mut edges, mut pending) = (vec![None; self.next_id() as usize], Vec::new(), Vec::new());
        for id in 0..self.next_id() {
            let (graph, node) = self.get(id);
            pending.extend(matches!(node.body, Body::StandIn(_)).then_some(id));
            for reference in &graph.refs[node.start..node.end] {
                if let &Ref::Node(held) = reference {
                    edges.push((id, latest[held as usize].replace(edges.len())));
                }
            }
        }
        let mut holders = HashSet::new();
        while let Some(id) = pending.pop() {
            if holders.insert(id) {
                let list = std::iter::successors(latest[id as usize], |&edge| edges[edge].1);
                pending.extend(list.map(|edge| edges[edge].0));
            }
        }
        holders
    }
}
