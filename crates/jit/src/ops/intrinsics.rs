//! Native methods that are only a few instructions.

use super::numbers::Arithmetic;
use crate::emit::ins;
use crate::state::{Ty, Val};
use crate::translator::{Flow, Translator};
use crate::values::kind_of_instances;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{I8, I32, I64};
use rutile_vm::jit::layout::{SYMBOL_TAG, UNSET, array, cell, hash, range, string};
use rutile_vm::jit::{Assumption, Helper, NativeMethod};
use rutile_vm::{ClassId, Kind, sym};

/// Takes the receiver and the arguments.
pub type Intrinsic = fn(&mut Translator, Val, &[Val]) -> Flow<Val>;

const EQUAL: Arithmetic = Arithmetic::Compare(IntCC::Equal);

impl Translator<'_> {
    pub fn intrinsic(&self, native: NativeMethod, this: Val, args: &[Val]) -> Option<Intrinsic> {
        let name = native.name.bytes();
        let is_class = |val: Val| self.class_named_by(val).is_some();
        match native.owner {
            ClassId::INTEGER => integer_intrinsic(name, args.len()),
            ClassId::FLOAT => float_intrinsic(name, args.len()),
            ClassId::ARRAY if args.is_empty() && self.fact(this).transient.len == Some(2) && name == b"min" => {
                Some(|t, this, _| t.pick_of_two(this, IntCC::SignedLessThan))
            }
            ClassId::ARRAY if args.is_empty() && self.fact(this).transient.len == Some(2) && name == b"max" => {
                Some(|t, this, _| t.pick_of_two(this, IntCC::SignedGreaterThan))
            }
            ClassId::ARRAY => array_intrinsic(name, args.len()),
            ClassId::HASH if name == b"[]=" && args.len() == 2 => Some(|t, this, args| {
                let words = [t.expect_kind(this, Kind::Hash)?, t.word(args[0]), t.word(args[1])];
                t.call_leaf(Helper::StoreInHash, &words);
                Some(args[1])
            }),
            ClassId::HASH if matches!(name, b"size" | b"length") => {
                Some(|t, this, _| t.hash_len(this).map(|len| t.tag(len)))
            }
            ClassId::HASH if name == b"empty?" => {
                Some(|t, this, _| t.hash_len(this).map(|len| Val::Bool(t.emit.equals(len, 0))))
            }
            ClassId::SYMBOL if name == b"to_sym" => Some(|_, this, _| Some(this)),
            ClassId::STRING => string_intrinsic(name, args.len()),
            ClassId::PRIMITIVE => match (name, args) {
                (b"is_a?", &[_, class]) if is_class(class) => Some(|t, _, args| t.is_a(args[0], args[1])),
                (b"single_valued?", &[source]) if self.has_core_each(source) => {
                    Some(|t, _, args| t.kind_of_source(args[0]))
                }
                (b"plain_items", &[source]) if self.has_core_each(source) => Some(|t, _, args| {
                    Some(if t.assume_core_each(args[0])? == ClassId::ARRAY { args[0] } else { Val::NIL })
                }),
                (b"ivar", [_, Val::Const(bits)]) if bits & 0xff == SYMBOL_TAG => Some(|t, _, args| {
                    let words = [t.word(args[0]), t.word(args[1])];
                    Some(Val::Word(t.emit.call(Helper::ReadIvar, &words)))
                }),
                (b"class_variable", [_]) if !self.top().is_builtin() => Some(|t, _, args| {
                    let val = t.read_class_variable(args[0]);
                    let is_unset = t.emit.equals(val, UNSET);
                    t.guard_not(is_unset);
                    Some(Val::Word(val))
                }),
                (b"class_variable_set?", [_]) if !self.top().is_builtin() => Some(|t, _, args| {
                    let val = t.read_class_variable(args[0]);
                    Some(Val::Bool(t.emit.compare(IntCC::NotEqual, val, UNSET)))
                }),
                _ => primitive_intrinsic(name, args.len()),
            },
            ClassId::MODULE if name == b"===" && is_class(this) => Some(|t, class, args| t.is_a(args[0], class)),
            ClassId::MODULE if name == b"==" => Some(|t, this, args| Some(t.identity(this, args[0]))),
            ClassId::BASIC_OBJECT | ClassId::KERNEL | ClassId::NIL | ClassId::SYMBOL => match (name, args) {
                (b"!", []) => Some(|t, this, _| Some(t.negation(this))),
                (b"frozen?", []) if self.is_cell(this) => Some(|t, this, _| {
                    let cell = t.word(this);
                    let flag = t.flags_of(cell, cell::FROZEN);
                    Some(Val::Bool(t.emit.compare(IntCC::NotEqual, flag, 0)))
                }),
                (b"block_given?", []) if !self.top().is_builtin() => Some(|t, _, _| Some(t.block_given())),
                (b"nil?", []) => Some(|t, this, _| Some(t.identity(this, Val::NIL))),
                (b"equal?" | b"==", [_]) => Some(|t, this, args| Some(t.identity(this, args[0]))),
                (b"is_a?" | b"kind_of?", &[class]) if is_class(class) => Some(|t, this, args| t.is_a(this, args[0])),
                _ => None,
            },
            ClassId::MATH if name == b"sqrt" => Some(square_root),
            _ => None,
        }
    }

    fn has_core_each(&self, source: Val) -> bool {
        match self.known_class(source) {
            Some(ClassId::ARRAY) => self.profile.intact.array_each,
            Some(ClassId::RANGE) => self.profile.intact.range_each,
            Some(ClassId::HASH) => self.profile.intact.hash_each,
            _ => false,
        }
    }

    fn assume_core_each(&mut self, source: Val) -> Option<ClassId> {
        self.known_class(source).inspect(|&class| self.assume(Assumption::Method(sym!("each"), class)))
    }

    fn kind_of_source(&mut self, source: Val) -> Flow<Val> {
        Some(Val::of(match self.assume_core_each(source)? {
            ClassId::ARRAY => sym!("array"),
            ClassId::RANGE => {
                for end in [range::LOW, range::HIGH] {
                    let end = self.field(source, Kind::Range, end)?;
                    self.expect_integer(Val::Word(end))?;
                }
                sym!("integers")
            }
            _ => sym!("other"),
        }))
    }

    /// Gives a condition that is set if `val` is an instance of `class` or of a subclass.
    pub fn ask_is_a(&mut self, val: Val, class: ClassId) -> cranelift_codegen::ir::Value {
        let words = [self.word(val), self.emit.class_argument(class)];
        let answer = Val::Word(self.emit.call(Helper::IsA, &words));
        self.truth(answer)
    }

    fn class_named_by(&self, val: Val) -> Option<ClassId> {
        if let Val::Const(bits) = val { self.constants.get(&bits)?.as_class } else { None }
    }

    fn is_a(&mut self, val: Val, class: Val) -> Flow<Val> {
        let class = self.class_named_by(class)?;
        if self.known_class(val) == Some(class) {
            return Some(Val::TRUE);
        }
        let (immediates, kind) = match class {
            ClassId::INTEGER => (Some((Ty::Integer, 1, 1)), Some(Kind::BigInteger)),
            ClassId::FLOAT => (Some((Ty::Float, 3, 2)), Some(Kind::Float)),
            ClassId::SYMBOL => (Some((Ty::Atom, 0xff, SYMBOL_TAG)), None),
            _ if kind_of_instances(class).is_some() => (None, kind_of_instances(class)),
            _ => return Some(Val::Bool(self.ask_is_a(val, class))),
        };
        let known = self.ty(val);
        if let Some((ty, mask, tag)) = immediates.filter(|&(ty, ..)| known == Ty::Any || known == ty) {
            let word = self.word(val);
            let matches = self.emit.has_tag(word, mask, tag);
            self.fork(matches, true, false, |translator| {
                translator.learn(val, |fact| fact.ty = ty);
                Some(Val::TRUE)
            });
        }
        match (kind, known) {
            (Some(kind), Ty::Cell(Some(known))) => Some(Val::of(kind == known)),
            (Some(kind), Ty::Any | Ty::Cell(None)) => {
                let word = self.word(val);
                let is_cell = self.emit.has_tag(word, 7, 0);
                self.fork(is_cell, false, false, |_| Some(Val::FALSE));
                let matches = self.has_kind(word, kind);
                // A heap-allocated number is rare, and must not be taken for an immediate one after the paths merge.
                self.fork(matches, true, immediates.is_some(), |_| Some(Val::TRUE));
                Some(Val::FALSE)
            }
            _ => Some(Val::FALSE),
        }
    }

    fn field(&mut self, val: Val, kind: Kind, offset: i32) -> Flow<cranelift_codegen::ir::Value> {
        let cell = self.expect_kind(val, kind)?;
        Some(self.emit.load(cell, offset))
    }

    pub fn hash_len(&mut self, hash: Val) -> Flow<cranelift_codegen::ir::Value> {
        let cell = self.expect_kind(hash, Kind::Hash)?;
        let len = self.emit.load_as(I32, cell, hash::LEN);
        Some(ins!(self.emit, uextend(I64, len)))
    }

    fn read_class_variable(&mut self, name: Val) -> cranelift_codegen::ir::Value {
        let words = [self.word(self.top().context), self.word(name)];
        self.call_leaf(Helper::ReadClassVariable, &words)
    }

    fn pick_of_two(&mut self, pair: Val, prefers_first: IntCC) -> Flow<Val> {
        let items = self.leading_items(pair, 2)?;
        let (first, second) = (self.expect_integer(items[0])?, self.expect_integer(items[1])?);
        let is_first = ins!(self.emit, icmp(prefers_first, first, second));
        let picked = ins!(self.emit, select(is_first, first, second));
        Some(self.integer_val(picked))
    }

    fn lowest_bit_is(&mut self, val: Val, bit: i32) -> Flow<Val> {
        let lowest = self.integers(Arithmetic::And, val, Val::of(1))?;
        self.integers(EQUAL, lowest, Val::of(bit))
    }
}

fn integer_intrinsic(name: &[u8], count: usize) -> Option<Intrinsic> {
    Some(match (name, count) {
        (b"zero?", 0) => |t, this, _| t.integers(EQUAL, this, Val::of(0)),
        (b"even?", 0) => |t, this, _| t.lowest_bit_is(this, 0),
        (b"odd?", 0) => |t, this, _| t.lowest_bit_is(this, 1),
        (b"succ" | b"next", 0) => |t, this, _| t.integers(Arithmetic::Add, this, Val::of(1)),
        (b"pred", 0) => |t, this, _| t.integers(Arithmetic::Subtract, this, Val::of(1)),
        (b"-@", 0) => |t, this, _| t.integers(Arithmetic::Subtract, Val::of(0), this),
        (b"~", 0) => |t, this, _| t.integers(Arithmetic::Xor, this, Val::of(-1)),
        (b"to_i" | b"to_int", 0) => |_, this, _| Some(this),
        (b"to_f", 0) => |t, this, _| t.integer_to_float(this).map(Val::Float),
        (b"[]", 1) => |t, this, args| {
            let shifted = t.integers(Arithmetic::ShiftRight, this, args[0])?;
            t.integers(Arithmetic::And, shifted, Val::of(1))
        },
        (b"abs" | b"magnitude", 0) => |t, this, _| {
            let negated = t.integers(Arithmetic::Subtract, Val::of(0), this)?;
            let (word, negated) = (t.word(this), t.word(negated));
            let larger = ins!(t.emit, smax(word, negated));
            Some(t.integer_val(larger))
        },
        (b"<=>", 1) => order_of_integers,
        _ => return None,
    })
}

fn order_of_integers(t: &mut Translator, this: Val, args: &[Val]) -> Flow<Val> {
    let (left, right) = (t.expect_integer(this)?, t.expect_integer(args[0])?);
    let [above, below] =
        [IntCC::SignedGreaterThan, IntCC::SignedLessThan].map(|test| ins!(t.emit, icmp(test, left, right)));
    let order = ins!(t.emit, isub(above, below));
    let order = ins!(t.emit, sextend(I64, order));
    Some(t.tag(order))
}

fn float_intrinsic(name: &[u8], count: usize) -> Option<Intrinsic> {
    Some(match (name, count) {
        (b"-@", 0) => |t, this, _| t.expect_float(this).map(|number| Val::Float(ins!(t.emit, fneg(number)))),
        (b"abs" | b"magnitude", 0) => {
            |t, this, _| t.expect_float(this).map(|number| Val::Float(ins!(t.emit, fabs(number))))
        }
        (b"to_f", 0) => |_, this, _| Some(this),
        (b"to_i" | b"to_int" | b"truncate", 0) => |t, this, _| {
            let number = t.expect_float(this)?;
            let (size, limit) = (ins!(t.emit, fabs(number)), ins!(t.emit, f64const(2f64.powi(62))));
            let fits = ins!(t.emit, fcmp(FloatCC::LessThan, size, limit));
            t.guard(fits);
            let whole = ins!(t.emit, fcvt_to_sint_sat(I64, number));
            Some(t.tag(whole))
        },
        _ => return None,
    })
}

/// Misses for a negative number, which raises. Adding zero drops the sign of -0.0.
fn square_root(t: &mut Translator, _: Val, args: &[Val]) -> Flow<Val> {
    let number = if t.ty(args[0]) == Ty::Integer { t.integer_to_float(args[0])? } else { t.expect_float(args[0])? };
    let zero = ins!(t.emit, f64const(0.0));
    let is_positive = ins!(t.emit, fcmp(FloatCC::GreaterThanOrEqual, number, zero));
    t.guard(is_positive);
    let root = ins!(t.emit, sqrt(number));
    Some(Val::Float(ins!(t.emit, fadd(root, zero))))
}

fn array_intrinsic(name: &[u8], count: usize) -> Option<Intrinsic> {
    Some(match (name, count) {
        (b"size" | b"length", 0) => |t, this, _| t.expect_kind(this, Kind::Array).map(|array| t.array_size(array)),
        (b"empty?", 0) => {
            |t, this, _| t.field(this, Kind::Array, array::LEN).map(|len| Val::Bool(t.emit.equals(len, 0)))
        }
        (b"first", 0) => |t, this, _| t.index_array(this, Val::of(0)),
        (b"last", 0) => |t, this, _| t.index_array(this, Val::of(-1)),
        (b"at", 1) => |t, this, args| t.index_array(this, args[0]),
        (b"push" | b"append" | b"<<", 1) => |t, this, args| t.push(this, args[0]),
        (b"pop", 0) => |t, this, _| t.pop(this),
        _ => return None,
    })
}

fn string_intrinsic(name: &[u8], count: usize) -> Option<Intrinsic> {
    Some(match (name, count) {
        (b"bytesize", 0) => |t, this, _| t.field(this, Kind::String, string::LEN).map(|len| t.tag(len)),
        (b"empty?", 0) => {
            |t, this, _| t.field(this, Kind::String, string::LEN).map(|len| Val::Bool(t.emit.equals(len, 0)))
        }
        (b"size", 0) => |t, this, _| {
            let string = t.expect_kind(this, Kind::String)?;
            let validity = t.flags_of(string, string::VALIDITY);
            let is_ascii = t.emit.equals(validity, string::ASCII.into());
            t.guard(is_ascii);
            t.field(this, Kind::String, string::LEN).map(|len| t.tag(len))
        },
        (b"<<", 1) => |t, this, args| {
            let words = [t.expect_kind(this, Kind::String)?, t.word(args[0])];
            t.call_leaf(Helper::AppendString, &words);
            Some(this)
        },
        (b"to_s", 0) => |t, this, _| t.expect_class(this, ClassId::STRING).map(|()| this),
        (b"getbyte", 1) => |t, this, args| {
            let (len, index) = (t.field(this, Kind::String, string::LEN)?, t.expect_integer(args[0])?);
            let index = t.untag(index);
            let is_within = ins!(t.emit, icmp(IntCC::UnsignedLessThan, index, len));
            t.guard(is_within);
            let bytes = t.field(this, Kind::String, string::BYTES)?;
            let address = ins!(t.emit, iadd(bytes, index));
            let byte = t.emit.load_as(I8, address, 0);
            let byte = ins!(t.emit, uextend(I64, byte));
            Some(t.tag(byte))
        },
        _ => return None,
    })
}

fn primitive_intrinsic(name: &[u8], count: usize) -> Option<Intrinsic> {
    Some(match (name, count) {
        (b"identical?", 2) => |t, _, args| Some(t.identity(args[0], args[1])),
        (b"array_push", 2) => |t, _, args| t.push(args[0], args[1]),
        (b"array_set", 3) => |t, _, args| t.store_in_array(args[0], args[1], args[2]),
        (b"to_long" | b"to_int", 1) => |t, _, args| t.expect_integer(args[0]).map(|_| args[0]),
        (b"to_ary" | b"try_ary", 1) => |t, _, args| t.expect_kind(args[0], Kind::Array).map(|_| args[0]),
        (b"ordering", 3) => |t, _, args| order_of_integers(t, args[0], &[Val::of(0)]),
        (b"compare", 2) => |t, _, args| order_of_integers(t, args[0], &args[1..]),
        (b"check_frozen", 1) => |t, _, args| {
            t.expect_cell(args[0])?;
            t.expect_writable(args[0]);
            Some(args[0])
        },
        (b"range_low", 1) => |t, _, args| t.field(args[0], Kind::Range, range::LOW).map(Val::Word),
        (b"range_high", 1) => |t, _, args| t.field(args[0], Kind::Range, range::HIGH).map(Val::Word),
        (b"range_exclusive?", 1) => |t, _, args| {
            let range = t.expect_kind(args[0], Kind::Range)?;
            Some(Val::Bool(t.emit.load_as(I8, range, range::IS_EXCLUSIVE)))
        },
        _ => return None,
    })
}
