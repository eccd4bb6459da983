//! What a native method may learn about, and change in, the Ruby code that called it.

use crate::base::Value;
use crate::code::{Block, Context, Env, Frame, Scope, mark, note};
use crate::exec::Vm;
use crate::gc::Data;
use crate::object::Array;
use rutile_compiler::Code;
use rutile_compiler::code::SourceFile;
use std::sync::Arc;

/// A frame below the running native method.
#[derive(Clone, Copy, PartialEq)]
pub struct Caller(pub(crate) usize);

impl Caller {
    fn frame(self, vm: &Vm) -> &Frame {
        &vm.stack.frames()[self.0]
    }

    pub fn this(self, vm: &Vm) -> Value {
        self.frame(vm).scope.registers()[0]
    }

    pub fn context(self, vm: &Vm) -> Data<Context> {
        self.frame(vm).scope.context
    }

    /// What `yield` calls there.
    pub fn block(self, vm: &Vm) -> Option<Block> {
        self.frame(vm).scope.block.present().map(Block)
    }

    pub fn code(self, vm: &Vm) -> &Arc<Code> {
        &self.frame(vm).scope.unit().code
    }

    pub fn line(self, vm: &Vm) -> i32 {
        self.frame(vm).scope.unit().line(self.frame(vm).pc)
    }

    /// Moves its locals to the heap, as `binding` does.
    pub fn env(self, vm: &Vm) -> Env {
        vm.escape(self.0)
    }
}

/// What holds `$~` and `$_`: the scope of the surrounding method or script.
#[derive(Clone, Copy)]
enum SpecialsHome {
    Frame(usize),
    Env(Env),
    /// Each fiber has its own for the scope in which its block was written.
    Fiber,
}

const LAST_MATCH: usize = 0;
const LAST_LINE: usize = 1;

impl Vm {
    /// The nearest Ruby frame, which may be core Ruby.
    pub fn caller(&self) -> Option<Caller> {
        debug_assert!(self.has_frames());
        self.stack.frames().iter().rposition(|frame| !frame.scope.has(mark::TRAMPOLINE)).map(Caller)
    }

    /// The Ruby frames, nearest first.
    pub fn callers(&self) -> impl Iterator<Item = Caller> {
        let frames = self.stack.frames().iter().enumerate().rev();
        frames.filter(|(_, frame)| !frame.scope.has(mark::TRAMPOLINE)).map(|(index, _)| Caller(index))
    }

    /// The nearest frame of the program's own code.
    #[inline]
    pub fn user_caller(&self) -> Option<Caller> {
        debug_assert!(self.has_frames());
        self.stack.frames().iter().rposition(|frame| !frame.scope.unit().is_builtin).map(Caller)
    }

    /// The file and line that the program is running.
    pub fn caller_position(&self) -> Option<(Arc<SourceFile>, i32)> {
        self.user_caller().map(|caller| (caller.code(self).source.clone(), caller.line(self)))
    }

    /// The names of the locals that the program can see where it is running, hidden ones included.
    pub fn visible_locals(&self) -> Array {
        let names = self.array(&[]);
        for scope in self.user_caller().into_iter().flat_map(|caller| caller.frame(self).scope.chain()) {
            scope.unit().body().locals.iter().for_each(|&name| names.append(self, name.into()));
        }
        names
    }

    /// The program's frame that core Ruby is working for. A core block works for whoever called the method that it was
    /// written in, such as `grep`, and not for the `each` that yields to it.
    fn served_caller(&self) -> Option<Caller> {
        debug_assert!(self.has_frames());
        let frames = self.stack.frames();
        let mut index = frames.len();
        loop {
            index = index.checked_sub(1)?;
            let scope = &frames[index].scope;
            if !scope.unit().is_builtin {
                return Some(Caller(index));
            }
            let writer =
                scope.parent().and_then(|parent| frames[..index].iter().rposition(|frame| frame.scope.is(parent)));
            index = writer.map_or(index, |writer| writer + 1);
        }
    }

    fn specials_home(&self) -> SpecialsHome {
        self.served_caller().map_or(SpecialsHome::Fiber, |caller| self.home_of(&caller.frame(self).scope))
    }

    fn home_of(&self, scope: &Scope) -> SpecialsHome {
        let home = scope.chain().last().unwrap_or(scope);
        if !home.has(mark::ESCAPED) {
            SpecialsHome::Frame(self.stack.index_of(home.frame()))
        } else if home.env == self.current_fiber().peek().home.0 {
            SpecialsHome::Fiber
        } else {
            SpecialsHome::Env(Env(home.env))
        }
    }

    fn specials(&self, home: SpecialsHome) -> [Value; 2] {
        let packed = match home {
            SpecialsHome::Frame(index) => self.stack.frames()[index].scope.specials,
            SpecialsHome::Env(env) => env.scope().specials,
            SpecialsHome::Fiber => self.current_fiber().peek().specials.0,
        };
        packed.as_array().map_or([packed, Value::NIL], |both| [both.at(self, LAST_MATCH), both.at(self, LAST_LINE)])
    }

    fn set_special(&mut self, home: SpecialsHome, which: usize, value: Value) {
        let mut both = self.specials(home);
        both[which] = value;
        let packed = if both[LAST_LINE].is_nil() { both[LAST_MATCH] } else { self.array(&both).value() };
        match home {
            SpecialsHome::Frame(index) => {
                self.stack.frame_mut(index).scope.specials = packed;
                self.caches.note_frame(&self.classes, &self.stack.frames()[index], note::KEEPS_STATE);
            }
            SpecialsHome::Env(env) => env.set_specials(self, packed),
            SpecialsHome::Fiber => self.current_fiber().get_mut(self).specials.0 = packed,
        }
    }

    pub fn last_match(&self) -> Value {
        self.root(self.specials(self.specials_home())[LAST_MATCH])
    }

    pub fn set_last_match(&mut self, value: Value) {
        self.set_special(self.specials_home(), LAST_MATCH, value);
    }

    /// Lets a block that was written elsewhere see the present `$~`. `scope` is that around the block.
    pub fn share_last_match(&mut self, scope: Env) {
        let found = self.last_match();
        self.set_special(self.home_of(scope.scope()), LAST_MATCH, found);
    }

    pub fn last_line(&self) -> Value {
        self.specials(self.specials_home())[LAST_LINE]
    }

    pub fn set_last_line(&mut self, value: Value) {
        self.set_special(self.specials_home(), LAST_LINE, value);
    }
}
