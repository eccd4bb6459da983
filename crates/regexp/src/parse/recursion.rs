//! Refuses calls that could never return: those of a group that must always call itself, or that may do so before it
//! has taken a character.

use super::Parsed;
use crate::tree::Node;

pub fn check(root: &Node) -> Parsed<()> {
    let mut bodies = vec![root];
    root.visit(&mut |node| {
        if let Node::Group { number, body } = node {
            bodies.resize(bodies.len().max(number + 1), root);
            bodies[*number] = body;
        }
    });
    let can_end = settle(&bodies, can_end);
    let may_be_empty = settle(&bodies, may_be_empty);
    let first_calls: Vec<Vec<usize>> = (bodies.iter())
        .map(|body| {
            let mut calls = Vec::new();
            list_first_calls(body, &may_be_empty, &mut calls);
            calls
        })
        .collect();
    let gets_going = settle(&first_calls, |calls, known| calls.iter().all(|&group| known[group]));
    if can_end.contains(&false) || gets_going.contains(&false) { Err("never ending recursion".into()) } else { Ok(()) }
}

/// For which groups something holds that depends on whether it holds for others.
fn settle<T>(groups: &[T], holds: impl Fn(&T, &[bool]) -> bool) -> Vec<bool> {
    let mut known = vec![false; groups.len()];
    loop {
        let mut is_settled = true;
        for (number, group) in groups.iter().enumerate().rev() {
            if !known[number] && holds(group, &known) {
                (known[number], is_settled) = (true, false);
            }
        }
        if is_settled {
            return known;
        }
    }
}

fn can_end(node: &&Node, known: &[bool]) -> bool {
    match node {
        Node::Call(number) | Node::Group { number, .. } => known[*number],
        Node::Repeat { min: 0, .. } => true,
        Node::Either(_) | Node::Condition { .. } => node.children().iter().any(|child| can_end(&child, known)),
        _ => node.children().iter().all(|child| can_end(&child, known)),
    }
}

fn may_be_empty(node: &&Node, known: &[bool]) -> bool {
    match node {
        Node::Literal(_) | Node::Folded(_) | Node::Set(_) | Node::Grapheme => false,
        Node::Backreference(reference) => reference.groups.iter().any(|&group| known.get(group) == Some(&true)),
        Node::Call(number) | Node::Group { number, .. } => known[*number],
        Node::Repeat { min: 0, .. } | Node::Ahead { .. } | Node::Behind { .. } | Node::Absent(_) => true,
        Node::Either(_) | Node::Condition { .. } => node.children().iter().any(|child| may_be_empty(&child, known)),
        _ => node.children().iter().all(|child| may_be_empty(&child, known)),
    }
}

/// The groups that it may enter before it has taken a character.
fn list_first_calls(node: &Node, empty_groups: &[bool], calls: &mut Vec<usize>) {
    match node {
        Node::Call(number) | Node::Group { number, .. } => calls.push(*number),
        Node::Repeat { max: 0, .. } => {}
        _ => {
            for child in node.children() {
                list_first_calls(child, empty_groups, calls);
                if matches!(node, Node::Sequence(_)) && !may_be_empty(&child, empty_groups) {
                    break;
                }
            }
        }
    }
}
