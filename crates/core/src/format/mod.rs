//! `Kernel#format` and `String#%`.

mod float;
mod integer;

use crate::encoding::{check_ascii_compatible, codes, shown_name};
use crate::text::Text;
use rutile_compiler::encoding::Family;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::KERNEL).module_function("sprintf", 0.., kernel_format);
    boot.class(ClassId::STRING).method("%", 1, |vm, call| {
        let arguments = vm.try_ary(call[0])?.map_or_else(|| vec![call[0]], |list| list.to_vec(vm));
        format(vm, call.this, &arguments)
    });
    boot.primitive("format", 1.., kernel_format);
}

fn kernel_format(vm: &mut Vm, call: &Call) -> Result {
    let [template, arguments @ ..] = call.args() else { return Err(vm.argument_error("too few arguments")) };
    format(vm, *template, arguments)
}

#[derive(Default, Clone, Copy)]
struct Spec {
    space: bool,
    plus: bool,
    left: bool,
    zero: bool,
    alternate: bool,
    width: Option<usize>,
    precision: Option<usize>,
}

impl Spec {
    fn sign(self, is_negative: bool) -> &'static str {
        match (is_negative, self.plus, self.space) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (_, _, true) => " ",
            _ => "",
        }
    }

    /// A number is copied a few times as its parts are joined.
    fn check_room(self, vm: &Vm) -> Result<()> {
        vm.check_size(3 * self.width.max(self.precision).unwrap_or(0))
    }

    /// Joins a number's prefix and digits, filling the width with `filler` between them if the zero flag asks for it.
    fn number(self, prefix: &str, filler: &str, digits: &str) -> String {
        let width = if self.zero && !self.left { self.width.unwrap_or(0) } else { 0 };
        [prefix, &filler.repeat(width.saturating_sub(prefix.len() + digits.len())), digits].concat()
    }
}

/// How the arguments have been referred to so far. The styles cannot be mixed.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Sequential(usize),
    Numbered,
    Named,
}

struct Formatter<'a> {
    rest: &'a [u8],
    template_encoding: Encoding,
    arguments: &'a [Value],
    style: Style,
    out: Vec<u8>,
    encoding: Encoding,
}

fn format(vm: &mut Vm, template: Value, arguments: &[Value]) -> Result {
    let template = vm.to_str(template)?;
    let (bytes, encoding) = (template.bytes(vm).to_vec(), template.encoding());
    check_ascii_compatible(vm, encoding)?;
    let out = Vec::with_capacity(bytes.len() + 16);
    let mut formatter =
        Formatter { rest: &bytes, template_encoding: encoding, arguments, style: Style::Sequential(0), out, encoding };
    while let Some(percent) = memchr::memchr(b'%', formatter.rest) {
        formatter.literal(vm, percent)?;
        formatter.rest = &formatter.rest[1..];
        formatter.directive(vm)?;
    }
    formatter.literal(vm, formatter.rest.len())?;
    if matches!(formatter.style, Style::Sequential(used) if used < arguments.len())
        && !matches!(arguments, [only] if only.as_hash().is_some())
    {
        if vm.global(sym!("$DEBUG"))?.is_truthy() {
            return Err(vm.argument_error("too many arguments for format string"));
        }
        vm.warn_verbose("too many arguments for format string")?;
    }
    Ok(vm.string_from_vec(formatter.out, formatter.encoding).into())
}

impl<'a> Formatter<'a> {
    fn push(&mut self, vm: &Vm, bytes: &[u8], encoding: Encoding) -> Result<()> {
        if encoding != self.encoding && !(encoding.is_ascii_compatible() && bytes.is_ascii()) {
            if !encoding.is_ascii_compatible() || !self.out.is_ascii() {
                let message = format!(
                    "incompatible character encodings: {} and {}",
                    shown_name(self.encoding),
                    shown_name(encoding)
                );
                return Err(vm.error(ClassId::COMPATIBILITY_ERROR, message));
            }
            self.encoding = encoding;
        }
        self.out.extend_from_slice(bytes);
        Ok(())
    }

    fn literal(&mut self, vm: &Vm, len: usize) -> Result<()> {
        let (literal, rest) = self.rest.split_at(len);
        self.rest = rest;
        self.push(vm, literal, self.template_encoding)
    }

    fn padded(&mut self, vm: &Vm, spec: Spec, text: Text) -> Result<()> {
        let padding = spec.width.map_or(0, |width| width.saturating_sub(text.char_count()));
        vm.check_size(self.out.len() + padding + text.bytes.len())?;
        self.out.resize(self.out.len() + if spec.left { 0 } else { padding }, b' ');
        self.push(vm, text.bytes, text.encoding)?;
        self.out.resize(self.out.len() + if spec.left { padding } else { 0 }, b' ');
        Ok(())
    }

    fn next_argument(&mut self, vm: &Vm) -> Result {
        let Style::Sequential(used) = self.style else {
            let other = if self.style == Style::Named { "named" } else { "numbered" };
            return Err(vm.argument_error(format!("unnumbered(1) mixed with {other}")));
        };
        self.style = Style::Sequential(used + 1);
        self.arguments.get(used).copied().ok_or_else(|| vm.argument_error("too few arguments"))
    }

    fn switch_to(&mut self, vm: &Vm, style: Style, reference: &[u8]) -> Result<()> {
        let earlier = match std::mem::replace(&mut self.style, style) {
            Style::Sequential(0) => return Ok(()),
            same if same == style => return Ok(()),
            Style::Sequential(used) => format!("unnumbered({used})"),
            Style::Numbered => "numbered".into(),
            Style::Named => "named".into(),
        };
        Err(self.misplaced(vm, reference, earlier.as_bytes()))
    }

    fn misplaced(&self, vm: &Vm, reference: &[u8], earlier: &[u8]) -> Unwind {
        let message = vm.string_from_vec([reference, b" after ", earlier].concat(), self.template_encoding);
        vm.with_detail(vm.argument_error(""), sym!("message"), message.into())
    }

    fn numbered_argument(&mut self, vm: &Vm, number: usize) -> Result {
        self.switch_to(vm, Style::Numbered, format!("numbered({number})").as_bytes())?;
        let index = number.checked_sub(1).ok_or_else(|| vm.argument_error("invalid index - 0$"))?;
        self.arguments.get(index).copied().ok_or_else(|| vm.argument_error("too few arguments"))
    }

    /// Reads `<name>` or `{name}`.
    fn named_argument(&mut self, vm: &mut Vm, closer: u8, earlier: &mut Option<&'a [u8]>) -> Result {
        let end = memchr::memchr(closer, self.rest)
            .ok_or_else(|| vm.argument_error("malformed name - unmatched parenthesis"))?;
        let (reference, rest) = self.rest.split_at(end + 1);
        self.rest = rest;
        let description = [b"named", reference].concat();
        if let Some(earlier) = earlier.replace(reference) {
            return Err(self.misplaced(vm, &description, earlier));
        }
        self.switch_to(vm, Style::Named, &description)?;
        let table = if let &[only] = self.arguments { vm.try_hash(only)? } else { None };
        let table = table.ok_or_else(|| vm.argument_error("one hash required"))?;
        let key = Value::from(vm.intern(&reference[1..end], self.template_encoding));
        match table.get(vm, key)? {
            Some(value) => Ok(value),
            None => {
                let shown = vm.new_string(reference, self.template_encoding);
                vm.call(Value::PRIMITIVE, sym!("format_default"), &[table.into(), key, shown.into()])
            }
        }
    }

    fn digits(&mut self, vm: &Vm, what: &str) -> Result<usize> {
        let (digits, rest) = self.rest.split_at(self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        self.rest = rest;
        let number =
            digits.iter().try_fold(0i32, |number, digit| number.checked_mul(10)?.checked_add(i32::from(digit - b'0')));
        let number = number.ok_or_else(|| vm.argument_error(format!("{what} too big")))?;
        if rest.is_empty() {
            return Err(vm.argument_error("malformed format string - %*[0-9]"));
        }
        Ok(number as usize)
    }

    fn skip(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).map(|rest| self.rest = rest).is_some()
    }

    /// The argument that `*` or `*1$` stands for.
    fn star(&mut self, vm: &mut Vm, what: &str) -> Result<i64> {
        let after_star = self.rest;
        let number = self.digits(vm, what)?;
        let argument = if self.skip(b'$') {
            self.numbered_argument(vm, number)?
        } else {
            self.rest = after_star;
            self.next_argument(vm)?
        };
        let size = vm.to_int(argument)?;
        i32::try_from(size)
            .map(i64::from)
            .map_err(|_| vm.range_error(format!("integer {size} too big to convert to 'int'")))
    }

    fn directive(&mut self, vm: &mut Vm) -> Result<()> {
        let (mut spec, mut argument, mut has_precision, mut has_flags) = (Spec::default(), None, false, false);
        let mut name = None;
        let conversion = loop {
            let Some(&byte) = self.rest.first() else {
                let problem = if has_flags {
                    "malformed format string"
                } else {
                    "incomplete format specifier; use %% (double %) instead"
                };
                return Err(vm.argument_error(problem));
            };
            if !matches!(byte, b'1'..=b'9' | b'<' | b'{') {
                self.rest = &self.rest[1..];
            }
            let mut width = None;
            match byte {
                b' ' | b'#' | b'+' | b'-' | b'0' if has_precision => {
                    return Err(vm.argument_error("flag after precision"));
                }
                b' ' | b'#' | b'+' | b'-' | b'0' if spec.width.is_some() => {
                    return Err(vm.argument_error("flag after width"));
                }
                b' ' => spec.space = true,
                b'#' => spec.alternate = true,
                b'+' => spec.plus = true,
                b'-' => spec.left = true,
                b'0' => spec.zero = true,
                b'1'..=b'9' => match (self.digits(vm, "width")?, self.skip(b'$')) {
                    (number, true) if argument.is_some() => {
                        return Err(vm.argument_error(format!("value given twice - {number}$")));
                    }
                    (number, true) => argument = Some(self.numbered_argument(vm, number)?),
                    (number, false) => width = Some(number as i64),
                },
                b'*' => width = Some(self.star(vm, "width")?),
                b'.' if has_precision => return Err(vm.argument_error("precision given twice")),
                b'.' => {
                    has_precision = true;
                    spec.precision = if self.skip(b'*') {
                        usize::try_from(self.star(vm, "prec")?).ok()
                    } else {
                        Some(self.digits(vm, "precision")?)
                    };
                }
                b'<' => argument = Some(self.named_argument(vm, b'>', &mut name)?),
                b'{' => {
                    argument = Some(self.named_argument(vm, b'}', &mut name)?);
                    break b's';
                }
                b'%' if has_flags => return Err(vm.argument_error("invalid format character - %")),
                b'%' => return self.push(vm, b"%", self.encoding),
                _ if b"cspdiuoxXbBfeEgGaA".contains(&byte) => break byte,
                _ if byte.is_ascii_graphic() => {
                    return Err(vm.argument_error(format!("malformed format string - %{}", byte as char)));
                }
                _ => return Err(vm.argument_error("malformed format string")),
            }
            has_flags = true;
            if let Some(width) = width {
                if has_precision || spec.width.is_some() {
                    return Err(vm.argument_error(if has_precision {
                        "width after precision"
                    } else {
                        "width given twice"
                    }));
                }
                spec.left |= width < 0;
                spec.width = Some(width.unsigned_abs() as usize);
            }
        };
        let argument = argument.map_or_else(|| self.next_argument(vm), Ok)?;
        self.convert(vm, spec, conversion, argument)
    }

    fn convert(&mut self, vm: &mut Vm, spec: Spec, conversion: u8, argument: Value) -> Result<()> {
        let number = match conversion {
            b'c' => return self.character(vm, spec, argument),
            b's' | b'p' => {
                let shown = if conversion == b'p' { vm.call(argument, sym!("inspect"), &[])? } else { argument };
                let string = vm.to_s(shown)?;
                let end = spec.precision.and_then(|precision| Text::of(vm, string).advance(0, precision));
                return self.padded(vm, spec, Text::of(vm, end.map_or(string, |end| string.slice(vm, 0..end))));
            }
            b'f' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => float::format(vm, spec, conversion, argument)?,
            _ => integer::format(vm, spec, conversion, argument)?,
        };
        self.padded(vm, spec, Text::unchecked(number.as_bytes(), Encoding::US_ASCII))
    }

    fn character(&mut self, vm: &mut Vm, spec: Spec, argument: Value) -> Result<()> {
        if let Some(string) = vm.try_str(argument)? {
            let first = Text::of(vm, string).chars().next().unwrap_or_default();
            return self.padded(vm, spec, Text::unchecked(first, string.encoding()));
        }
        let code = vm.to_int(argument)?;
        if code < 0 {
            return Err(vm.argument_error("invalid character"));
        }
        let is_multibyte = !matches!(self.encoding.family(), Family::Ascii | Family::SingleByte);
        let character = codes::character_of(vm, vm.int(code), self.encoding, true)
            .map_err(|error| if is_multibyte { vm.argument_error("invalid character") } else { error })?;
        let encoding = if self.encoding == Encoding::US_ASCII { Encoding::BINARY } else { self.encoding };
        self.padded(vm, spec, Text::unchecked(&character, encoding))
    }
}
