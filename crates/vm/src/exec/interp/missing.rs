//! Calls that find no method.

use crate::base::{ClassId, Result, Unwind, Value};
use crate::code::Args;
use crate::exec::Vm;
use rutile_compiler::{Sym, sym};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Missing {
    #[default]
    Undefined,
    /// The call had no receiver.
    Function,
    /// A bare name, which might have been meant as a variable.
    Variable,
    Private,
    Protected,
    Super,
}

impl Vm {
    pub(crate) fn call_missing(&mut self, name: Sym, args: &Args, reason: Missing) -> Result {
        self.last_missing = reason;
        let handler = self.find_method(args.this.class(), sym!("method_missing"));
        let is_default = |owner: ClassId| {
            owner == ClassId::BASIC_OBJECT && self.is_builtin_method(args.this, sym!("method_missing"))
        };
        match handler {
            Some(handler) if !is_default(handler.peek().owner) && name != sym!("method_missing") => {
                let mut positional = SmallVec::<[Value; 8]>::from_elem(name.into(), 1);
                positional.extend_from_slice(args.positional);
                self.invoke(handler, &Args { positional: &positional, ..*args })
            }
            _ => {
                self.report_spared_call(args.this, sym!("method_missing"))?;
                self.last_missing = reason;
                Err(self.missing_method_error(args.this, name, args.positional))
            }
        }
    }

    /// The error of `BasicObject#method_missing`, for the call that last found no method.
    pub fn missing_method_error(&mut self, receiver: Value, name: Sym, args: &[Value]) -> Unwind {
        let subject = self.describe_receiver(receiver);
        let reason = std::mem::take(&mut self.last_missing);
        let message = match reason {
            Missing::Undefined | Missing::Function => format!("undefined method '{name}' for {subject}"),
            Missing::Variable => {
                format!("undefined local variable or method '{name}' for {subject}")
            }
            Missing::Private => format!("private method '{name}' called for {subject}"),
            Missing::Protected => format!("protected method '{name}' called for {subject}"),
            Missing::Super => format!("super: no superclass method '{name}' for {subject}"),
        };
        if reason == Missing::Variable {
            return self.name_error(message, name, receiver);
        }
        let error = self.with_name(self.error(ClassId::NO_METHOD_ERROR, message), name, receiver);
        let error = self.with_detail(error, sym!("private_call"), (reason == Missing::Function).into());
        self.with_detail(error, sym!("args"), self.array(args).value())
    }

    pub fn describe_receiver(&mut self, receiver: Value) -> String {
        match receiver.as_class() {
            Some(class) => format!(
                "{} {}",
                if self.classes.definition(class).is_module() { "module" } else { "class" },
                self.displayed_name(class)
            ),
            None if [Value::NIL, Value::TRUE, Value::FALSE].contains(&receiver) => self.describe(receiver),
            None if receiver == self.main => "main".to_owned(),
            None if self.classes.existing_singleton_class(receiver).is_some() => self.default_to_s(receiver),
            None => format!("an instance of {}", self.displayed_name(receiver.class())),
        }
    }

    /// A class may give itself another `name` or `inspect`.
    pub(crate) fn displayed_name(&mut self, class: ClassId) -> String {
        let is_anonymous = self.classes.definition(class).name.is_none();
        self.name_by_asking(class, &[sym!("name"), sym!("inspect")][..1 + usize::from(is_anonymous)])
    }

    /// What the class's `to_s` gives, for a message.
    pub fn class_text(&mut self, class: ClassId) -> String {
        self.name_by_asking(class, &[sym!("to_s")])
    }

    /// A method that fails must not hide the error being built.
    fn name_by_asking(&mut self, class: ClassId, questions: &[Sym]) -> String {
        let object = self.class_value(class);
        let own = questions.iter().find_map(|&question| {
            self.find_method(object.class(), question).filter(|_| !self.is_builtin_method(object, question))?;
            let ask = |vm: &mut Vm, again: bool| if again { Ok(Value::NIL) } else { vm.call(object, question, &[]) };
            self.guard_recursion(sym!("name"), object, Value::NIL, ask).ok()?.as_string()
        });
        own.map_or_else(|| self.class_name(class), |name| name.text(self).into_owned())
    }
}
