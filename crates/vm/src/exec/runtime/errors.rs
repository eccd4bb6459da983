//! Making exceptions and warnings. An exception gets its backtrace when it starts to unwind.

use crate::base::{ClassId, Result, Unwind, Value};
use crate::class::Arity;
use crate::exec::Vm;
use rutile_compiler::{Sym, sym};
impl Vm {
    pub fn raise(&self, exception: Value) -> Unwind {
        debug_assert!(exception.is_heap());
        if self.tracing.events & crate::code::event::RAISE != 0 {
            self.forget_raised();
        }
        Unwind(exception)
    }

    #[cold]
    pub fn error(&self, class: ClassId, message: impl AsRef<str>) -> Unwind {
        self.error_with_text(class, message.as_ref())
    }

    fn error_with_text(&self, class: ClassId, message: &str) -> Unwind {
        self.with_detail(Unwind(self.new_object(class)), sym!("message"), self.string(message).value())
    }

    /// Sets a hidden variable of the exception, such as `receiver` or `key`.
    pub fn with_detail(&self, error: Unwind, name: Sym, value: Value) -> Unwind {
        self.init_ivar(error.0, name, value);
        error
    }

    pub fn type_error(&self, message: impl AsRef<str>) -> Unwind {
        self.error(ClassId::TYPE_ERROR, message)
    }

    pub fn argument_error(&self, message: impl AsRef<str>) -> Unwind {
        self.error(ClassId::ARGUMENT_ERROR, message)
    }

    pub fn range_error(&self, message: impl AsRef<str>) -> Unwind {
        self.error(ClassId::RANGE_ERROR, message)
    }

    pub fn index_error(&self, message: impl AsRef<str>) -> Unwind {
        self.error(ClassId::INDEX_ERROR, message)
    }

    pub fn runtime_error(&self, message: impl AsRef<str>) -> Unwind {
        self.error(ClassId::RUNTIME_ERROR, message)
    }

    pub fn thread_error(&self, message: impl AsRef<str>) -> Unwind {
        self.error(ClassId::THREAD_ERROR, message)
    }

    pub fn name_error(&self, message: impl AsRef<str>, name: Sym, receiver: Value) -> Unwind {
        self.with_name(self.error(ClassId::NAME_ERROR, message), name, receiver)
    }

    pub(crate) fn with_name(&self, error: Unwind, name: Sym, receiver: Value) -> Unwind {
        let error = self.with_detail(error, sym!("name"), name.into());
        let error = self.with_detail(error, sym!("locals"), self.visible_locals().value());
        self.with_detail(error, sym!("receiver"), receiver)
    }

    pub fn arity_error(&self, given: usize, min: usize, max: Option<usize>) -> Unwind {
        self.count_error(given, Arity { min, max }, "")
    }

    pub(crate) fn count_error(&self, given: usize, Arity { min, max }: Arity, hint: &str) -> Unwind {
        let expected = match max {
            None => format!("{min}+"),
            Some(max) if max == min => min.to_string(),
            Some(max) => format!("{min}..{max}"),
        };
        self.argument_error(format!("wrong number of arguments (given {given}, expected {expected}{hint})"))
    }

    /// `problem` is "missing" or "unknown".
    pub fn keyword_error(&mut self, problem: &str, keys: &[Value]) -> Unwind {
        self.root_all(keys);
        match keys.iter().map(|&key| self.inspect(key)).collect::<Result<Vec<String>>>() {
            Ok(keys) => self.argument_error(format!(
                "{problem} keyword{}: {}",
                if keys.len() == 1 { "" } else { "s" },
                keys.join(", ")
            )),
            Err(unwind) => unwind,
        }
    }

    pub fn frozen_error(&mut self, object: Value) -> Unwind {
        let shown = self.guard_recursion(sym!("frozen_error"), object, Value::NIL, |vm, again| {
            if again { Ok(" ...".to_owned()) } else { vm.inspect(object) }
        });
        shown.map_or_else(std::convert::identity, |shown| {
            let place = object.as_string().and_then(|_| self.ivar(object, sym!("created_at")).as_string());
            let place = place.map(|place| format!(", created at {}", place.text(self))).unwrap_or_default();
            let class = self.class_text(self.classes.real_class(object));
            let message = format!("can't modify frozen {class}: {shown}{place}");
            self.with_detail(self.error(ClassId::FROZEN_ERROR, message), sym!("receiver"), object)
        })
    }

    pub fn local_jump_error(&self, message: &str, reason: Sym, value: Value) -> Unwind {
        let error = self.with_detail(self.error(ClassId::LOCAL_JUMP_ERROR, message), sym!("reason"), reason.into());
        self.with_detail(error, sym!("exit_value"), value)
    }

    pub fn no_block_error(&self) -> Unwind {
        self.local_jump_error("no block given (yield)", sym!("noreason"), Value::NIL)
    }

    pub(crate) fn stack_overflow(&self) -> Unwind {
        self.error(ClassId::SYSTEM_STACK_ERROR, "stack level too deep")
    }

    pub fn os_error(&mut self, error: std::io::Error, detail: &str) -> Unwind {
        let detail = (!detail.is_empty()).then(|| self.string(detail));
        let args = [error.raw_os_error().unwrap_or(libc::EINVAL).into(), detail.into()];
        self.call(Value::PRIMITIVE, sym!("errno_error"), &args).map_or_else(std::convert::identity, Unwind)
    }

    fn emit_warning(&mut self, primitive: Sym, message: &str) -> Result<()> {
        let message = self.string(message).value();
        self.call(Value::PRIMITIVE, primitive, &[message]).map(drop)
    }

    pub fn warn(&mut self, message: impl AsRef<str>) -> Result<()> {
        self.emit_warning(sym!("warn"), message.as_ref())
    }

    pub fn warn_verbose(&mut self, message: impl AsRef<str>) -> Result<()> {
        self.emit_warning(sym!("warn_verbose"), message.as_ref())
    }

    pub(crate) fn warn_of_slowness(&mut self, message: impl AsRef<str>) -> Result<()> {
        self.emit_warning(sym!("warn_of_slowness"), message.as_ref())
    }

    pub fn warn_deprecated(&mut self, message: impl AsRef<str>) -> Result<()> {
        self.emit_warning(sym!("warn_deprecated"), message.as_ref())
    }
}
