//! Turns the list of instructions into `Op`, and rejects at compile time one whose parts do not fit together.

use super::Control;

macro_rules! instructions {
    ($(
        $(#[$doc:meta])*
        $name:ident $({ $($field:ident: $role:ident $(($detail:expr))?),+ $(,)? })? => $control:ident, $block_use:ident;
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[repr(u16)]
        pub enum Op {
            $($(#[$doc])* $name $({ $($field: roles::stored::$role),+ })?,)*
        }

        impl Op {
            /// Visits the operands in order. Once inlined, each role is a constant, so a query costs one `match`.
            #[inline(always)]
            pub fn each_operand(self, mut visit: impl FnMut(Role)) {
                match self {
                    $(Self::$name $({ $($field),+ })? => { $($(visit(Role::$role($field $(, $detail)?));)+)? })*
                }
            }

            #[inline]
            pub fn control(self) -> Control {
                match self {
                    $(Self::$name { .. } => Control::$control,)*
                }
            }

            #[inline]
            pub fn block_use(self) -> BlockUse {
                match self {
                    $(Self::$name { .. } => BlockUse::$block_use,)*
                }
            }

            /// Aims an instruction that jumps or branches.
            pub(crate) fn set_offset(&mut self, offset: i32) {
                match self {
                    $(Self::$name $({ $($field),+ })? => { $($(declare::set_if_offset!($role, $field, offset);)+)? })*
                }
            }
        }

        $(const _: () = declare::check(&[$($(stringify!($role)),+)?], Control::$control);)*
    };
}

macro_rules! set_if_offset {
    (Offset, $field:ident, $offset:ident) => {
        *$field = $offset
    };
    ($role:ident, $field:ident, $offset:ident) => {
        _ = $field
    };
}

pub(super) use {instructions, set_if_offset};

/// `roles` names the roles of one instruction's operands, in order.
pub(super) const fn check(roles: &[&str], control: Control) {
    let (mut has_result, mut has_offset, mut has_site, mut has_call_operand) = (false, false, false, false);
    let mut index = 0;
    while index < roles.len() {
        match roles[index].as_bytes() {
            b"Write" | b"ReadWrite" => {
                assert!(index == 0, "the result's register must be the first operand");
                has_result = true;
            }
            b"Offset" => has_offset = true,
            b"Site" => has_site = true,
            b"Receiver" | b"Arguments" | b"IntegerArgument" => has_call_operand = true,
            _ => {}
        }
        index += 1;
    }
    assert!(has_offset == matches!(control, Control::Jumps | Control::Branches), "just the jumps have an Offset");
    assert!(has_site == has_call_operand, "a call needs both a Site and a receiver or arguments");
    assert!(has_result || !has_site, "a call needs a register for its result");
}
