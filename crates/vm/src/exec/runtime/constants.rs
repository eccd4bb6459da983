//! Reading and storing constants, which may run an autoload or wait for the seed.

use crate::base::{ClassId, Result, Unwind, Value};
use crate::class::{Change, Constant, ConstantName, ConstantSearch, ConstantSlot};
use crate::exec::Vm;
use rutile_compiler::{Encoding, Sym, sym};
use std::sync::Arc;

impl Vm {
    /// The value in the class's own table, or why this heap lacks it. `None` for a pending autoload too.
    pub fn own_constant(&self, class: ClassId, name: Sym) -> Option<std::result::Result<Value, String>> {
        match self.classes.definition(class).constant(name)?.slot {
            ConstantSlot::Class(nested) => Some(Ok(self.class_value(nested))),
            ConstantSlot::Autoload(_) => None,
            ConstantSlot::Value => {
                let known = self.classes.state(self, class).constants.get(&name).map(|known| known.value());
                known.map(|value| Ok(self.root(value))).or_else(|| {
                    let seeded = self.seed()?.constant(self, class, name);
                    Some(seeded.inspect(|&value| self.name_seeded_constant(class, name, value)))
                })
            }
        }
    }

    /// The value and the class that holds it, running autoloads. Visibility is not checked.
    pub fn find_constant(&mut self, search: ConstantSearch, name: Sym) -> Result<Option<(Value, ClassId)>> {
        if let ConstantSearch::Own(class) | ConstantSearch::Inherited(class) | ConstantSearch::Scoped(class) = search
            && let Some(Ok(value)) = self.own_constant(class, name)
        {
            return Ok(Some((value, class)));
        }
        let ConstantSearch::Inherited(class) = search else { return self.search_constant(search, name) };
        let holder =
            self.caches.lookups.constant_holders.borrow().get(&name).and_then(|holders| holders.get(&class).copied());
        if let Some(known) = holder.and_then(|holder| Some((self.own_constant(holder, name)?.ok()?, holder))) {
            return Ok(Some(known));
        }
        let found = self.search_constant(search, name)?;
        // The nearest may be an autoload that was passed over, for which the search is then repeated.
        let has_name = |&holder: &ClassId| self.classes.definition(holder).constant(name).is_some();
        if let Some(nearest) = found.and_then(|_| self.classes.constant_holders(search).into_iter().find(has_name)) {
            self.caches.lookups.constant_holders.borrow_mut().entry(name).or_default().insert(class, nearest);
        }
        Ok(found)
    }

    fn search_constant(&mut self, search: ConstantSearch, name: Sym) -> Result<Option<(Value, ClassId)>> {
        let mut holders = self.classes.constant_holders(search);
        if matches!(search, ConstantSearch::Lexical(_)) {
            holders.push(ClassId::LAST_RESORT);
        }
        holders.dedup();
        for holder in holders {
            if let Some(Constant { slot: ConstantSlot::Autoload(path), .. }) =
                self.classes.definition(holder).constant(name)
            {
                let args = [self.class_value(holder), name.into(), self.new_string(path, Encoding::UTF_8).into()];
                if let Some(held) = self.call(Value::PRIMITIVE, sym!("autoload_constant"), &args)?.as_array() {
                    return Ok(Some((held.at(self, 0), holder)));
                }
                if self.classes.definition(holder).constant(name).is_none() {
                    // The file defined it elsewhere, perhaps in a module that it has just mixed in.
                    return self.find_constant(search, name);
                }
            }
            match self.own_constant(holder, name) {
                Some(Ok(value)) => return Ok(Some((value, holder))),
                Some(Err(_)) if self.load_inherited_extensions()? => return self.find_constant(search, name),
                Some(Err(reason)) => return Err(self.constant_error(holder, name, &format!(" ({reason})"))),
                None => {}
            }
        }
        Ok(None)
    }

    /// Reads a constant as a program does. The flag says whether the answer may be cached.
    pub fn read_constant(&mut self, search: ConstantSearch, name: Sym) -> Result<(Value, bool)> {
        let scope = match search {
            ConstantSearch::Lexical(lexical) => lexical.constant_base(),
            ConstantSearch::Scoped(class) | ConstantSearch::Inherited(class) | ConstantSearch::Own(class) => class,
        };
        let found = self.find_constant(search, name)?;
        let traits = found.and_then(|(_, holder)| self.classes.definition(holder).constant(name));
        let (private, deprecated) = traits.map_or((false, false), |constant| (constant.private, constant.deprecated));
        let hidden = private && !matches!(search, ConstantSearch::Lexical(_));
        match found {
            Some((value, holder)) if !hidden => {
                if deprecated {
                    self.warn_deprecated(format!("constant {}::{name} is deprecated", self.class_name(holder)))?;
                }
                let is_held = matches!(
                    self.classes.definition(holder).constant(name),
                    Some(Constant { slot: ConstantSlot::Autoload(_), .. })
                );
                Ok((value, !deprecated && !is_held))
            }
            Some((_, holder)) if self.is_builtin_method(self.class_value(scope), sym!("const_missing")) => {
                let message = format!("private constant {}::{name} referenced", self.class_name(holder));
                Err(self.name_error(message, name, self.class_value(holder)))
            }
            _ if self.is_builtin_method(self.class_value(scope), sym!("const_missing")) => {
                self.report_spared_call(self.class_value(scope), sym!("const_missing"))?;
                Err(self.constant_error(scope, name, ""))
            }
            _ => Ok((self.call(self.class_value(scope), sym!("const_missing"), &[name.into()])?, false)),
        }
    }

    pub fn constant(&mut self, class: ClassId, name: Sym) -> Result {
        match self.find_constant(ConstantSearch::Inherited(class), name)? {
            Some((value, _)) => Ok(value),
            None => Err(self.constant_error(class, name, "")),
        }
    }

    /// The class at a path such as `Math::DomainError`.
    pub fn class_at(&mut self, path: &str) -> Result<ClassId> {
        self.class_named(&path.split("::").map(Sym::new).collect::<Vec<_>>())
    }

    /// The same, which takes no lock.
    pub fn class_named(&mut self, path: &[Sym]) -> Result<ClassId> {
        path.iter().try_fold(ClassId::OBJECT, |outer, &name| {
            let value = self.constant(outer, name)?;
            value.as_class().ok_or_else(|| {
                self.type_error(format!("{} does not refer to class/module", self.qualified_name(outer, name)))
            })
        })
    }

    pub fn constant_error(&mut self, class: ClassId, name: Sym, reason: &str) -> Unwind {
        let scope = if class == ClassId::OBJECT { String::new() } else { self.displayed_name(class) + "::" };
        let message = format!("uninitialized constant {scope}{name}{reason}");
        self.name_error(message, name, self.class_value(class))
    }

    pub fn qualified_name(&self, class: ClassId, name: Sym) -> String {
        if class == ClassId::OBJECT { name.to_string() } else { format!("{}::{name}", self.class_name(class)) }
    }

    /// Sets a constant and names an anonymous class after it, with no check, warning or hook.
    pub fn store_constant(&mut self, class: ClassId, name: Sym, value: Value) {
        let slot = value.as_class().map_or(ConstantSlot::Value, ConstantSlot::Class);
        self.store_constant_slot(class, name, slot);
        if let Some(nested) = value.as_class() {
            self.name_class(nested, class, name);
        } else {
            self.classes.state(self, class).constants.insert(name, self.tenure(value));
            if value.is_heap() && self.constant_naming(value).is_none() {
                self.set_constant_naming(value, ConstantName::new(class, name));
            }
        }
    }

    /// Reading the constant calls `Primitive.autoload_constant(module, name, path)`, and then looks again.
    /// While the file is still loading, that call gives the loading thread the value in an Array, which others cannot see.
    pub fn store_autoload(&mut self, class: ClassId, name: Sym, path: &[u8]) {
        self.store_constant_slot(class, name, ConstantSlot::Autoload(path.into()));
    }

    fn store_constant_slot(&mut self, class: ClassId, name: Sym, slot: ConstantSlot) {
        let location = if self.classes.is_booted { self.caller_position() } else { None };
        let (private, deprecated) =
            self.remove_constant(class, name).map_or((false, false), |old| (old.private, old.deprecated));
        self.class_def_mut(class).constants.insert(name, Constant { slot, private, deprecated, location });
    }

    pub fn remove_constant(&mut self, class: ClassId, name: Sym) -> Option<Constant> {
        self.change_classes(|classes, heap| classes.remove_constant(heap, class, name))
    }

    /// For its visibility, deprecation and location.
    pub fn constant_mut(&mut self, class: ClassId, name: Sym) -> Option<&mut Constant> {
        self.change_classes(|classes, _| classes.changes.push(Change::Constant(name)));
        self.class_def_mut(class).constants.get_mut(&name)
    }

    /// Names an anonymous class, and those in it, after the constant that holds it.
    pub fn name_class(&mut self, class: ClassId, outer: ClassId, name: Sym) {
        let mut pending = vec![(class, outer, name)];
        while let Some((class, outer, name)) = pending.pop() {
            let permanent = self.classes.definition(outer).has_permanent_name;
            let definition = self.classes.definition(class);
            if definition.has_permanent_name || (definition.name.is_some() && !permanent) {
                continue;
            }
            let path: Arc<str> = self.qualified_name(outer, name).into();
            let definition = self.class_def_mut(class);
            (definition.name, definition.has_permanent_name) = (Some(path), permanent);
            for (name, constant) in definition.constants().filter(|_| permanent) {
                if let ConstantSlot::Class(nested) = constant.slot {
                    pending.push((nested, class, name));
                }
            }
        }
    }
}
