//! Matching arguments to parameters, where that can be done while compiling.

use crate::state::Val;
use crate::translator::Translator;
use rutile_compiler::code::{CodeKind, KeywordRest};
use rutile_compiler::{Reg, Sym};
use rutile_vm::jit::Address;
use rutile_vm::{ClassId, Kind};
use smallvec::SmallVec;

pub struct Arguments {
    pub positional: SmallVec<[Val; 4]>,
    pub keywords: Vec<(Sym, Val)>,
    pub block: Val,
}

impl Arguments {
    pub fn plain(positional: &[Val]) -> Self {
        Self { positional: positional.into(), keywords: Vec::new(), block: Val::NIL }
    }

    /// The rest, if the first is known to be this Symbol.
    pub fn after(&self, name: Sym) -> Option<Self> {
        let rest = self.positional.strip_prefix(&[Val::of(name)])?;
        Some(Self { positional: rest.into(), keywords: self.keywords.clone(), block: self.block })
    }
}

enum Parameter {
    Given(Val),
    /// Keywords for a method that takes none.
    Hash(Vec<(Sym, Val)>),
    Rest(Vec<Parameter>),
    /// An anonymous `**` can only be passed on, so its Hash may never be needed.
    KeywordRest {
        pairs: Vec<(Sym, Val)>,
        is_anonymous: bool,
    },
}

pub struct BindingPlan(Vec<Parameter>);

impl Translator<'_> {
    /// The site's arguments. `None` if their number or names are known only at run time.
    pub fn site_arguments(&mut self, site: u32, first: Reg, default_block: Val) -> Option<Arguments> {
        let block = self.site_block(site, first, default_block)?;
        let site = self.site(site).0;
        let values = self.read_run(first, site.argument_count());
        let (positional, rest) = values.split_at(site.positional.into());
        let positional = if site.splat { self.spread(positional, rest.is_empty())? } else { positional.into() };
        let (splat, listed) = rest.split_at(site.keyword_splat.into());
        let mut keywords = match splat {
            [] | [Val::NIL] => Vec::new(),
            &[Val::Keywords(index)] => self.keywords[index].clone(),
            _ => return None,
        };
        for (&name, &val) in site.keywords.iter().zip(listed) {
            match keywords.iter_mut().find(|(known, _)| *known == name) {
                Some(pair) => pair.1 = val,
                None => keywords.push((name, val)),
            }
        }
        Some(Arguments { positional, keywords, block })
    }

    /// Spreads the last value, if it is an Array of known length. If no argument follows, a Hash at its end might be
    /// keywords, and misses.
    fn spread(&mut self, values: &[Val], is_last: bool) -> Option<SmallVec<[Val; 4]>> {
        let (&array, leading) = values.split_last()?;
        let len = self.fact(array).transient.len.filter(|_| !self.has_failed())?;
        let spread: SmallVec<_> = leading.iter().copied().chain(self.leading_items(array, len)?).collect();
        if let Some(&last) = spread.last().filter(|_| is_last) {
            self.refuse_hash(last);
        }
        Some(spread)
    }

    fn refuse_hash(&mut self, val: Val) {
        let (word, after) = (self.word(val), self.emit.next_basic_block());
        let is_cell = self.emit.has_tag(word, 7, 0);
        self.emit.branch_off_if(is_cell, false, after);
        let is_hash = self.has_kind(word, Kind::Hash);
        self.guard_not(is_hash);
        self.emit.jump(after, &[]);
        self.emit.current = after;
    }

    /// Matches arguments to parameters. `None` where the VM would raise, or might mark a Hash for `ruby2_keywords`.
    /// Methods and lambdas are strict about the count; blocks are not.
    pub fn plan_binding(&self, unit: Address, arguments: &Arguments, is_strict: bool) -> Option<BindingPlan> {
        let code = &self.profile.units[&unit].code;
        let (body, mut pairs) = (code.body(), arguments.keywords.clone());
        let params = &body.params;
        let mut given: SmallVec<[Parameter; 4]> = arguments.positional.iter().copied().map(Parameter::Given).collect();
        if !pairs.is_empty() && !params.accepts_keywords() {
            if !is_strict || params.rest || params.keyword_rest == KeywordRest::Refuse {
                return None;
            }
            given.push(Parameter::Hash(std::mem::take(&mut pairs)));
        }
        let [required, optional, post] = [params.required, params.optional, params.post].map(usize::from);
        let spare = given.len().saturating_sub(required + post);
        let has_wrong_count = given.len() < required + post || (spare > optional && !params.rest);
        if is_strict && has_wrong_count {
            return None;
        }
        let (mut remaining, mut bound) = (given.into_iter(), Vec::new());
        bound.extend((0..required).map(|_| remaining.next().unwrap_or(Parameter::Given(Val::NIL))));
        let next_optional = |index: usize| (index < spare).then(|| remaining.next()).flatten();
        bound.extend((0..optional).map(next_optional).map(|given| given.unwrap_or(Parameter::Given(Val::UNSET))));
        if params.rest {
            bound.push(Parameter::Rest(remaining.by_ref().take(spare.saturating_sub(optional)).collect()));
        }
        bound.extend((0..post).map(|_| remaining.next().unwrap_or(Parameter::Given(Val::NIL))));

        for keyword in &params.keywords {
            let given = pairs.extract_if(.., |(name, _)| *name == keyword.name).next().map(|(_, val)| val);
            bound.push(Parameter::Given(given.or((!keyword.required).then_some(Val::UNSET))?));
        }
        if params.keyword_rest == KeywordRest::Collect {
            bound.push(Parameter::KeywordRest { pairs, is_anonymous: body.locals[bound.len()].bytes() == b"**" });
        } else if !pairs.is_empty() {
            return None;
        }
        if params.block {
            bound.push(Parameter::Given(if code.kind == CodeKind::Method { Val::UNSET } else { Val::NIL }));
        }
        Some(BindingPlan(bound))
    }

    pub fn bind(&mut self, binding: BindingPlan) -> Vec<Val> {
        binding.0.into_iter().map(|parameter| self.make(parameter)).collect()
    }

    fn make(&mut self, parameter: Parameter) -> Val {
        match parameter {
            Parameter::Given(val) => val,
            Parameter::Rest(items) => {
                let items = self.bind(BindingPlan(items));
                self.new_array(&items)
            }
            Parameter::KeywordRest { pairs, is_anonymous: true } => self.unmade_hash(pairs),
            Parameter::KeywordRest { pairs, .. } | Parameter::Hash(pairs) => self.keyword_hash(pairs),
        }
    }

    fn unmade_hash(&mut self, pairs: Vec<(Sym, Val)>) -> Val {
        self.keywords.push(pairs);
        Val::Keywords(self.keywords.len() - 1)
    }

    pub fn keyword_hash(&mut self, pairs: Vec<(Sym, Val)>) -> Val {
        let unmade = self.unmade_hash(pairs);
        let hash = self.word(unmade);
        self.new_instance(hash, ClassId::HASH)
    }
}
