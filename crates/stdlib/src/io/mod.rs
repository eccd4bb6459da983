//! The terminal calls behind `io/console`.

use rustix::termios::{self, InputModes, LocalModes, OutputModes, QueueSelector, SpecialCodeIndex, Termios, Winsize};
use rutile_core::system::{fd, int, list, reply};
use rutile_vm::prelude::*;

#[derive(Trace)]
#[trace(skip)]
struct Settings(Termios);

impl Payload for Settings {}

pub fn define(boot: &mut Boot) {
    boot.primitive("terminal_settings", 1, |vm, call| {
        reply(vm, termios::tcgetattr(fd(call[0])).map(|settings| wrap(vm, settings)))
    });
    boot.primitive("terminal_apply", 2, |vm, call| {
        reply(vm, termios::tcsetattr(fd(call[0]), termios::OptionalActions::Now, &settings(vm, call[1])?))
    });
    boot.primitive("terminal_change", 2..=5, change);
    boot.primitive("terminal_echoes?", 1, |vm, call| {
        Ok(settings(vm, call[0])?.local_modes.contains(LocalModes::ECHO).into())
    });
    boot.primitive("terminal_size", 1, |vm, call| {
        reply(vm, termios::tcgetwinsize(fd(call[0])).map(|size| list(vm, [size.ws_row, size.ws_col].map(u32::from))))
    });
    boot.primitive("terminal_resize", 5, |vm, call| {
        let [ws_row, ws_col, ws_xpixel, ws_ypixel] = [1, 2, 3, 4].map(|index| int(call[index]) as u16);
        reply(vm, termios::tcsetwinsize(fd(call[0]), Winsize { ws_row, ws_col, ws_xpixel, ws_ypixel }))
    });
    boot.primitive("terminal_discard", 3, |vm, call| {
        let queue = match (call[1].is_truthy(), call[2].is_truthy()) {
            (true, true) => QueueSelector::IOFlush,
            (true, false) => QueueSelector::IFlush,
            (false, _) => QueueSelector::OFlush,
        };
        reply(vm, termios::tcflush(fd(call[0]), queue))
    });
    boot.primitive("terminal_name", 1, |vm, call| reply(vm, termios::ttyname(fd(call[0]), Vec::new())));
}

fn wrap(vm: &Vm, settings: Termios) -> Value {
    vm.new_data(ClassId::INTERNAL, Settings(settings)).value()
}

fn settings(vm: &Vm, value: Value) -> Result<Termios> {
    value.as_data::<Settings>().map(|data| data.get(vm).0.clone()).ok_or_else(|| vm.type_error("not a console mode"))
}

/// `(settings, change)`, and for `:raw` also `(least_bytes, tenths_of_a_second, keeps_signals)`. Gives new settings.
fn change(vm: &mut Vm, call: &Call) -> Result {
    let (mut mode, change) = (settings(vm, call[0])?, vm.to_sym(call[1])?);
    if change == sym!("raw") {
        mode.make_raw();
        mode.special_codes[SpecialCodeIndex::VMIN] = int(call[2]) as u8;
        mode.special_codes[SpecialCodeIndex::VTIME] = int(call[3]) as u8;
        if call[4].is_truthy() {
            mode.input_modes |= InputModes::BRKINT;
            mode.local_modes |= LocalModes::ISIG;
            mode.output_modes |= OutputModes::OPOST;
        }
    } else if change == sym!("cooked") {
        mode.input_modes |= InputModes::BRKINT | InputModes::ICRNL | InputModes::IXON;
        mode.output_modes |= OutputModes::OPOST;
        mode.local_modes |= LocalModes::ECHO | LocalModes::ECHOE | LocalModes::ECHOK | LocalModes::ECHONL;
        mode.local_modes |= LocalModes::ICANON | LocalModes::ISIG | LocalModes::IEXTEN;
    } else if change == sym!("echo") {
        mode.local_modes |= LocalModes::ECHO;
    } else {
        mode.local_modes -= LocalModes::ECHO | LocalModes::ECHONL;
    }
    Ok(wrap(vm, mode))
}
