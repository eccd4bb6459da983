//! Marshal's bytes, from a String or from an IO that must not be read past the object's end.

use rutile_vm::prelude::*;

pub(super) enum Input {
    Text { bytes: Vec<u8>, position: usize },
    Stream(Value),
}

pub(super) fn too_short(vm: &Vm) -> Unwind {
    vm.argument_error("marshal data too short")
}

impl Input {
    pub fn byte(&mut self, vm: &mut Vm) -> Result<u8> {
        match self {
            Self::Text { bytes, position } => {
                *position += 1;
                bytes.get(*position - 1).copied().ok_or_else(|| too_short(vm))
            }
            Self::Stream(io) => match vm.call(*io, sym!("getbyte"), &[])? {
                Value::NIL => Err(vm.error(ClassId::EOF_ERROR, "end of file reached")),
                byte => Ok(vm.to_int(byte)? as u8),
            },
        }
    }

    pub fn bytes(&mut self, vm: &mut Vm, length: usize) -> Result<Vec<u8>> {
        let read = match self {
            _ if length == 0 => Some(Vec::new()),
            Self::Text { bytes, position } => {
                *position += length;
                bytes.get(*position - length..*position).map(<[u8]>::to_vec)
            }
            Self::Stream(io) => {
                let text = vm.call(*io, sym!("read"), &[length.into()])?;
                vm.try_str(text)?.filter(|text| text.len() == length).map(|text| text.bytes(vm).to_vec())
            }
        };
        read.ok_or_else(|| too_short(vm))
    }

    pub fn long(&mut self, vm: &mut Vm) -> Result<i64> {
        let head = i64::from(self.byte(vm)? as i8);
        if head.abs() > 4 {
            return Ok(head - 5 * head.signum());
        }
        let mut digits = (head >> 63).to_le_bytes();
        for digit in &mut digits[..head.unsigned_abs() as usize] {
            *digit = self.byte(vm)?;
        }
        Ok(i64::from_le_bytes(digits))
    }

    pub fn length(&mut self, vm: &mut Vm) -> Result<usize> {
        self.long(vm)?.try_into().map_err(|_| vm.argument_error("negative string size (or size too big)"))
    }

    pub fn text(&mut self, vm: &mut Vm) -> Result<Vec<u8>> {
        let length = self.length(vm)?;
        self.bytes(vm, length)
    }
}
