//! Matching arguments to parameters, where that can be done while compiling.

use crate::state::Val;
use crate::translator::{Flow, Translator};
use cranelift_codegen::ir::types::I64;
use rutile_compiler::code::{CallSite, CodeKind, KeywordRest};
use rutile_compiler::{Reg, Sym};
use rutile_vm::jit::layout::array;
use rutile_vm::jit::{Address, NativeMethod, seen};
use rutile_vm::{ClassId, Kind};
use smallvec::SmallVec;

/// How many lengths of one `*` get a call of their own.
const MAX_LENGTHS: usize = 3;

pub struct Arguments {
    pub positional: SmallVec<[Val; 4]>,
    pub keywords: Vec<(Sym, Val)>,
    pub block: Val,
}

impl Arguments {
    pub fn plain(positional: &[Val]) -> Self {
        Self { positional: positional.into(), keywords: Vec::new(), block: Val::NIL }
    }

    pub fn suit(&self, native: NativeMethod) -> bool {
        let has_keywords = !self.keywords.is_empty();
        native.arity.accepts(self.positional.len() + usize::from(has_keywords))
            && !(has_keywords && native.names_keywords)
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
    /// Translates a call with the site's arguments. If they are known only at run time, it does so for each length of `*`
    /// that the site has met, provided that a `**` is empty, and leaves other cases to the VM.
    pub fn with_arguments(
        &mut self,
        site: u32,
        first: Reg,
        default_block: Val,
        translate: impl Fn(&mut Self, &Arguments) -> Flow<Val>,
    ) -> Flow<Val> {
        if let Some(arguments) = self.site_arguments(site, first, default_block, false) {
            return translate(self, &arguments);
        }
        let (&CallSite { positional, splat, keyword_splat, .. }, profile) = self.site(site);
        let has_run = !profile.callees.is_empty() || profile.seen != 0 || self.top().op().as_call().is_none();
        let has_met = |&len: &usize| if splat { profile.seen & seen::splat(len) != 0 } else { len == 0 };
        let lengths: Vec<usize> = (0..=seen::MAX_SPLAT).filter(has_met).collect();
        let is_regular = profile.seen & (seen::KEYWORDS | seen::IRREGULAR) == 0 && lengths.len() <= MAX_LENGTHS;
        if !has_run || !is_regular || lengths.is_empty() || !(splat || keyword_splat) || self.has_failed() {
            return self.choose(&[(); 0], has_run, |_, ()| None);
        }
        self.choose(&lengths, true, |translator, &len| {
            if splat {
                let array = translator.read(first + positional - 1);
                translator.expect_len(array, len)?;
            }
            if keyword_splat {
                let hash = translator.read(first + positional);
                translator.expect_no_keywords(hash)?;
            }
            match translator.site_arguments(site, first, default_block, true) {
                Some(arguments) => translate(translator, &arguments),
                None => translator.miss(),
            }
        })
    }

    fn expect_len(&mut self, array: Val, len: usize) -> Flow {
        let cell = self.expect_kind(array, Kind::Array)?;
        let matches = self.emit.field_equals(I64, cell, array::LEN, len as u64);
        self.guard(matches);
        self.learn(array, |fact| fact.transient.len = Some(len));
        Some(())
    }

    /// Leaves alone the keywords that are known while compiling.
    fn expect_no_keywords(&mut self, hash: Val) -> Flow {
        if !matches!(hash, Val::NIL | Val::Keywords(_)) {
            let len = self.hash_len(hash)?;
            self.guard_not(len);
        }
        Some(())
    }

    /// `None` if their number or names are known only at run time. `is_checked` says that `expect_no_keywords` has passed.
    fn site_arguments(&mut self, site: u32, first: Reg, default_block: Val, is_checked: bool) -> Option<Arguments> {
        let block = self.site_block(site, first, default_block)?;
        let site = self.site(site).0;
        let values = self.read_run(first, site.argument_count());
        let (positional, rest) = values.split_at(site.positional.into());
        let (splat, listed) = rest.split_at(site.keyword_splat.into());
        let mut keywords = match splat {
            [] | [Val::NIL] => Vec::new(),
            &[Val::Keywords(index)] => self.keywords[index].clone(),
            _ if is_checked => Vec::new(),
            _ => return None,
        };
        let positional = if site.splat { self.spread(positional, rest.is_empty())? } else { positional.into() };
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
