//! Method tables: changing them, and searching them.

use super::{Change, ClassKind, Classes, Lexical, MethodBody, MethodEntry};
use crate::base::ClassId;
use rutile_compiler::Sym;
impl Classes {
    /// Sets or removes an entry.
    pub(crate) fn set_method(&mut self, class: ClassId, name: Sym, entry: Option<MethodEntry>) {
        let methods = &mut self.definition_mut(class).methods;
        match entry {
            Some(entry) => methods.insert(name, entry),
            None => methods.shift_remove(&name),
        };
        if matches!(self.definition(class).kind, ClassKind::Refinement(_)) {
            Lexical::note_refined(name);
        }
        self.changes.push(Change::Method { owner: class, name });
        self.report_override(class, name);
        if self.is_booted && self.definition(class).is_mixed_in {
            for host in
                [ClassId::INTEGER, ClassId::FLOAT, ClassId::ARRAY, ClassId::HASH, ClassId::STRING, ClassId::SYMBOL]
            {
                if self.definition(host).chain.iter().take_while(|&&other| other != host).any(|&other| other == class) {
                    self.report_override(host, name);
                }
            }
        }
    }

    pub(super) fn report_override(&mut self, class: ClassId, name: Sym) {
        if self.is_booted {
            let class = if let ClassKind::Refinement(refined) = self.definition(class).kind { refined } else { class };
            self.changes.push(Change::Override { class, name });
        }
    }

    /// An entry for the method that instances of `class` have under `name`, as an alias needs.
    pub fn find_entry(&self, class: ClassId, name: Sym) -> Option<MethodEntry> {
        let (_, owner, entry) = self.locate(class, name, 0, &[])?;
        Some(MethodEntry { alias_owner: entry.alias_owner.or(Some(owner)), ..entry })
    }

    /// How many modules are prepended to the class.
    pub fn prepended_count(&self, class: ClassId) -> usize {
        self.definition(class).chain.iter().position(|&other| other == class).unwrap_or(0)
    }

    /// A refinement comes before its target, and before the modules prepended to that.
    fn refines_at(&self, refinement: ClassId, class: ClassId, position: usize) -> bool {
        let ClassKind::Refinement(target) = self.definition(refinement).kind else { return false };
        self.ancestors(class).nth(position + self.prepended_count(target)) == Some(target)
    }

    /// Gives the position among the ancestors, the owner, and the entry with the visibility that holds.
    pub(crate) fn locate(
        &self,
        class: ClassId,
        name: Sym,
        skip: usize,
        refinements: &[ClassId],
    ) -> Option<(usize, ClassId, MethodEntry)> {
        let mut visibility = None;
        for (position, ancestor) in self.ancestors(class).enumerate().skip(skip) {
            let refining = refinements.iter().filter(|&&module| self.refines_at(module, class, position));
            for owner in refining.copied().chain([ancestor]) {
                let Some(entry) = self.definition(owner).method(name) else { continue };
                let visibility = *visibility.get_or_insert(entry.visibility);
                match entry.method.body {
                    MethodBody::Inherited => {}
                    MethodBody::Undefined => return None,
                    _ => return Some((position, owner, MethodEntry { visibility, ..entry.clone() })),
                }
            }
        }
        None
    }
}
