//! Methods, classes, blocks, and the keywords that alter them.

use super::emit::Arg;
use super::jumps::Construct;
use super::{Dest, Generator, as_node};
use crate::code::CodeKind;
use crate::marks::MarkKind;
use crate::{Op, Reg, Sym, sym};
use ruby_prism::{BlockNode, ConstantId, ConstantList, DefNode, LambdaNode, Node};

impl<'pr> Generator<'pr> {
    pub(super) fn definition(&mut self, node: &Node<'pr>, dest: Dest) -> bool {
        match_node!(node, {
            as_def_node(def) => self.method(&def, dest),
            as_lambda_node(lambda) => self.lambda(&lambda, dest),
            as_class_node(class) => {
                let opened = self.open("open_class", &class.constant_path(), &class.name(), class.superclass());
                self.run_body(opened, self.body_label("class", &class.name()), node, &class.locals(), class.body(), dest);
            },
            as_module_node(module) => {
                let opened = self.open("open_module", &module.constant_path(), &module.name(), None);
                self.run_body(opened, self.body_label("module", &module.name()), node, &module.locals(), module.body(), dest);
            },
            as_singleton_class_node(class) => {
                let opened = self.in_temp(&class.expression());
                self.primitive("open_singleton_class", &[Arg::Reg(opened)], Dest::Into(opened));
                self.run_body(opened, sym!("singleton class"), node, &class.locals(), class.body(), dest);
            },
            as_alias_method_node(alias) => {
                let names = [alias.new_name(), alias.old_name()].map(|name| Arg::Reg(self.in_temp(&name)));
                self.primitive("alias_keyword", &names, dest);
            },
            as_alias_global_variable_node(alias) => {
                let name = |node: Node| Arg::Sym(self.source.intern(node.location().as_slice(), self.source.encoding));
                self.primitive("alias_global", &[name(alias.new_name()), name(alias.old_name())], dest);
            },
            as_undef_node(undef) => {
                let register = self.temp();
                for name in &undef.names() {
                    self.compile(&name, Dest::Into(register));
                    self.primitive("undef_keyword", &[Arg::Reg(register)], Dest::Ignore);
                }
                self.nil(dest);
            },
            // It has run before the rest of the program.
            as_pre_execution_node(_) => self.nil(dest),
            as_post_execution_node(late) => {
                self.once(Dest::Ignore, |this, dest| {
                    let child = this.block_child(node, |this| this.block_body(as_node(late.statements())));
                    let primitive = this.load_primitive();
                    this.send_block(primitive, sym!("at_exit"), child, dest);
                });
                self.nil(dest);
            },
            _ => return false,
        });
        true
    }

    fn method(&mut self, node: &DefNode<'pr>, dest: Dest) {
        let object = node.receiver().map(|receiver| self.operand(&receiver));
        let child = self.child(CodeKind::Method, self.sym(&node.name()), &node.as_node(), |this| {
            this.parameters(node.parameters().map(|parameters| parameters.as_node()), &node.locals());
            this.enter_body();
            match node.equal_loc() {
                Some(_) => this.enclosed(node.body(), Dest::Return),
                None => this.optional(node.body(), Dest::Return),
            }
        });
        self.produce(dest, |dst| match object {
            Some(object) => Op::DefineSingletonMethod { dst, object, child },
            None => Op::DefineMethod { dst, child },
        });
    }

    /// Gives the block's index among the current scope's children.
    pub(super) fn block(&mut self, node: &BlockNode<'pr>) -> u32 {
        self.block_child(&node.as_node(), |this| {
            this.parameters(node.parameters(), &node.locals());
            this.block_body(node.body());
        })
    }

    fn lambda(&mut self, node: &LambdaNode<'pr>, dest: Dest) {
        let child = self.block_child(&node.as_node(), |this| {
            this.scope.is_lambda = true;
            this.scope.named_line = Some(node.opening_loc().start_line());
            let start = node.parameters().filter(|list| list.as_block_parameters_node().is_some());
            let start = start.map_or(node.opening_loc(), |list| list.location());
            this.scope.extent = super::probes::extent_of(&start).through(this.scope.extent);
            this.parameters(node.parameters(), &node.locals());
            this.block_body(node.body());
        });
        let primitive = self.load_primitive();
        self.send_block(primitive, sym!("lambda_literal"), child, dest);
    }

    pub(super) fn block_body(&mut self, body: Option<Node<'pr>>) {
        self.enter_body();
        self.as_block_body(|this| this.optional(body, Dest::Return));
    }

    pub(super) fn as_block_body(&mut self, build: impl FnOnce(&mut Self)) {
        let start = self.here();
        self.inside(Construct::Block { start }, build);
    }

    /// Finds or makes the class or module that `path` names.
    fn open(&mut self, primitive: &str, path: &Node<'pr>, name: &ConstantId, superclass: Option<Node<'pr>>) -> Reg {
        let outer = path
            .as_constant_path_node()
            .map(|path| self.temp_with(|this, dest| this.constant_scope(path.parent(), dest)));
        let outer = self.scope_or_lexical(outer);
        let mut args = vec![Arg::Reg(outer), Arg::Sym(self.sym(name))];
        args.extend(superclass.map(|superclass| Arg::Reg(self.in_temp(&superclass))));
        self.primitive(primitive, &args, Dest::Into(outer));
        outer
    }

    fn body_label(&self, keyword: &str, name: &ConstantId) -> Sym {
        self.source.intern(&[b"<", keyword.as_bytes(), b":", name.as_slice(), b">"].concat(), self.source.encoding)
    }

    fn run_body(
        &mut self,
        class: Reg,
        label: Sym,
        node: &Node,
        locals: &ConstantList,
        body: Option<Node<'pr>>,
        dest: Dest,
    ) {
        let child = self.child(CodeKind::Class, label, node, |this| {
            this.declare_locals(locals);
            this.mark(MarkKind::Enter, this.line);
            this.optional(body, Dest::Return);
        });
        self.produce(dest, |dst| Op::RunBody { dst, class, child });
    }
}
