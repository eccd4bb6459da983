//! Makes Ruby objects of serialised nodes, which come with their children first.

use super::reader::Reader;
use num_bigint::{BigInt, Sign};
use rutile_core::system::{bytes, int, items};
use rutile_vm::prelude::*;

/// Stands before a method's body, with eight bytes that would let a reader skip it.
const SKIPPABLE: u8 = 255;

/// A kind of node. `schema.rb` explains the letters.
struct Layout {
    class: ClassId,
    fields: Vec<(u8, Value)>,
}

enum Field {
    Ready(Value),
    Child,
    Children(usize),
}

/// Takes the serialised bytes, where their tree starts, a Prism::Source, an empty String in its encoding, and the schema.
pub fn build(vm: &mut Vm, call: &Call) -> Result {
    let encoding = vm.to_str(call[3])?.encoding();
    let layouts: Vec<_> = items(vm, call[4]).into_iter().filter_map(|entry| layout(vm, entry)).collect();
    let mut reader = Reader { bytes: bytes(vm, call[0]), position: int(call[1]) as usize };
    let end = reader.offset();
    let constants = constants(vm, Reader { position: end, ..reader }, reader.number(), encoding);
    let (mut stack, mut fields) = (Vec::new(), Vec::new());
    while reader.position < end {
        let layout = match reader.byte() {
            0 => {
                stack.push(Value::NIL);
                continue;
            }
            SKIPPABLE => {
                reader.take(8);
                continue;
            }
            kind => layouts.get(usize::from(kind) - 1).ok_or_else(|| vm.argument_error("unknown kind of node"))?,
        };
        let node = vm.new_object(layout.class);
        vm.init_ivar(node, sym!("@source"), call[2]);
        vm.init_ivar(node, sym!("@node_id"), reader.number().into());
        vm.init_ivar(node, sym!("@location"), vm.uint(reader.location()));
        vm.init_ivar(node, sym!("@flags"), reader.number().into());
        fields.extend(layout.fields.iter().map(|&(kind, _)| field(vm, &mut reader, kind, &constants, encoding)));
        let node = finish(vm, node, layout, &mut fields, &mut stack);
        stack.push(node);
        vm.check_progress(reader.position)?;
    }
    Ok(stack.pop().unwrap_or(Value::NIL))
}

fn layout(vm: &Vm, entry: Value) -> Option<Layout> {
    let [class, kinds, names] = items(vm, entry)[..] else { return None };
    Some(Layout { class: class.as_class()?, fields: bytes(vm, kinds).iter().copied().zip(items(vm, names)).collect() })
}

fn constants(vm: &Vm, mut table: Reader, count: u32, encoding: Encoding) -> Vec<Value> {
    let names = (0..count).map(|_| Reader { position: table.offset(), ..table }.take(table.offset()));
    let symbol = |name: &[u8]| {
        let text = vm.new_string(name, encoding);
        vm.intern(name, if text.validity() == Validity::Broken { Encoding::BINARY } else { encoding }).into()
    };
    std::iter::once(Value::NIL).chain(names.map(symbol)).collect()
}

fn field(vm: &Vm, reader: &mut Reader, kind: u8, constants: &[Value], encoding: Encoding) -> Field {
    let constant = |reader: &mut Reader| constants.get(reader.number() as usize).copied().unwrap_or(Value::NIL);
    Field::Ready(match kind {
        b'n' | b'x' => return Field::Child,
        b'N' => return Field::Children(reader.number() as usize),
        b'c' => constant(reader),
        b'C' => vm.array(&(0..reader.number()).map(|_| constant(reader)).collect::<Vec<_>>()).into(),
        b's' => {
            let text = vm.new_string(reader.text(), encoding).value();
            vm.freeze(text);
            text
        }
        b'o' if reader.byte() == 0 => Value::NIL,
        b'l' | b'o' => vm.uint(reader.location()),
        b'b' => u32::from(reader.byte()).into(),
        b'u' => reader.number().into(),
        b'd' => vm.float(f64::from_ne_bytes(reader.fixed())),
        _ => {
            let sign = if reader.byte() == 0 { Sign::Plus } else { Sign::Minus };
            vm.big(BigInt::new(sign, (0..reader.number()).map(|_| reader.number()).collect()))
        }
    })
}

/// Gives a node its fields, and takes its children off the stack.
fn finish(vm: &Vm, node: Value, layout: &Layout, fields: &mut Vec<Field>, stack: &mut Vec<Value>) -> Value {
    let count = fields.iter().map(|field| match field {
        Field::Ready(_) => 0,
        Field::Child => 1,
        Field::Children(count) => *count,
    });
    let mut children = stack.drain(stack.len().saturating_sub(count.sum())..);
    for (field, &(kind, name)) in fields.drain(..).zip(&layout.fields) {
        let value = match field {
            Field::Ready(value) => value,
            Field::Child => children.next().unwrap_or(Value::NIL),
            Field::Children(count) => vm.array(&children.by_ref().take(count).collect::<Vec<_>>()).into(),
        };
        match name.as_sym() {
            Some(name) => vm.init_ivar(node, name, value),
            None if kind == b'x' => return value.present().unwrap_or(node),
            None => {}
        }
    }
    node
}
