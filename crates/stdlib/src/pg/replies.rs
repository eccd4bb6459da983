//! The messages that the server sends.

use super::cancel::BackendKey;
use crate::database::wire::protocol_error;
use crate::database::{Link, broken, with_link};
use crate::native::binary;
use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use postgres_protocol::message::backend::{ErrorFields, Header, Message, ROW_DESCRIPTION_TAG};
use rutile_core::system::{bytes, list};
use rutile_vm::prelude::*;
use std::io;
use std::sync::Arc;

/// `(link, rows)`: the next message as `[kind, *fields]`, or nil if none has arrived whole.
/// Rows are added to `rows` instead, and may come only where that is not nil.
pub fn receive(vm: &mut Vm, call: &Call) -> Result {
    while let Some(message) = with_link(vm, call[0], take)? {
        match (message, call[1].as_array()) {
            (Reply::Columns(message), _) => return Ok(list(vm, [sym!("columns").into(), binary(vm, &message)])),
            (Reply::Other(Message::BindComplete), _) => {}
            (Reply::Other(Message::DataRow(body)), Some(rows)) => {
                let row = binary(vm, body.buffer());
                rows.push(vm, row)?;
            }
            (Reply::Other(message), _) => return fields(vm, message).map_err(|error| broken(vm, error)),
        }
    }
    Ok(Value::NIL)
}

/// `(message)`: the columns that a RowDescription lists.
pub fn columns(vm: &mut Vm, call: &Call) -> Result {
    let message = Message::parse(&mut BytesMut::from(bytes(vm, call[0])));
    let columns = message.and_then(|message| {
        let Some(Message::RowDescription(body)) = message else { return Err(protocol_error("no description of rows")) };
        let columns = body.fields().map(|field| {
            let [number, size, format] = [field.column_id(), field.type_size(), field.format()].map(i32::from);
            let (table, oid, modifier) =
                (field.table_oid().into(), field.type_oid().into(), field.type_modifier().into());
            Ok(list(
                vm,
                [vm.string(field.name()).value(), table, number.into(), oid, size.into(), modifier, format.into()],
            ))
        });
        Ok(list(vm, columns.collect::<Vec<_>>()?))
    });
    columns.map_err(|error| broken(vm, error))
}

enum Reply {
    /// Unparsed, as Ruby has most often seen the same bytes before.
    Columns(BytesMut),
    Other(Message),
}

fn take(link: &mut Link) -> io::Result<Option<Reply>> {
    let inbox = &mut link.wire()?.inbox;
    // `Message::parse` would reserve as much as a message claims to need.
    let Some(header) = Header::parse(inbox)?.filter(|header| inbox.len() > header.len() as usize) else {
        return Ok(None);
    };
    if header.tag() == ROW_DESCRIPTION_TAG {
        return Ok(Some(Reply::Columns(inbox.split_to(header.len() as usize + 1))));
    }
    let message = Message::parse(inbox)?;
    match &message {
        Some(Message::ReadyForQuery(_)) => (link.is_busy, link.is_uploading) = (false, false),
        Some(Message::CopyInResponse(_)) => link.is_uploading = true,
        Some(Message::BackendKeyData(body)) => {
            let key = BackendKey { process_id: body.process_id(), secret: body.secret_key() };
            link.canceller = Some(Arc::new(move |wire| key.recover(wire).is_ok()));
        }
        _ => {}
    }
    Ok(message.map(Reply::Other))
}

fn fields(vm: &Vm, message: Message) -> io::Result<Value> {
    let text = |text: &str| vm.string(text).value();
    let format = |format: u16| Ok(u32::from(format).into());
    let pairs = |fields: ErrorFields| {
        let pair = |code: u8, value: &[u8]| list(vm, [code.into(), vm.new_string(value, Encoding::UTF_8).value()]);
        fields.map(|field| Ok(pair(field.type_(), field.value_bytes()))).collect::<Vec<_>>()
    };
    let (kind, fields) = match message {
        Message::AuthenticationOk => (sym!("authenticated"), vec![]),
        Message::AuthenticationCleartextPassword => (sym!("password"), vec![]),
        Message::AuthenticationMd5Password(body) => (sym!("md5"), vec![binary(vm, &body.salt())]),
        Message::AuthenticationSasl(body) => (sym!("sasl"), body.mechanisms().map(|name| Ok(text(name))).collect()?),
        Message::AuthenticationSaslContinue(body) => (sym!("sasl_continue"), vec![binary(vm, body.data())]),
        Message::AuthenticationSaslFinal(body) => (sym!("sasl_final"), vec![binary(vm, body.data())]),
        Message::AuthenticationGss | Message::AuthenticationSspi => {
            return Err(protocol_error("GSSAPI and SSPI authentication are not supported"));
        }
        Message::BackendKeyData(body) => (sym!("key"), vec![body.process_id().into(), body.secret_key().into()]),
        Message::ParameterStatus(body) => (sym!("parameter"), vec![text(body.name()?), text(body.value()?)]),
        Message::ReadyForQuery(body) => (sym!("ready"), vec![body.status().into()]),
        Message::ParameterDescription(body) => {
            (sym!("parameter_types"), body.parameters().map(|oid| Ok(oid.into())).collect()?)
        }
        Message::CommandComplete(body) => (sym!("complete"), vec![text(body.tag()?)]),
        Message::ErrorResponse(body) => (sym!("error"), pairs(body.fields())?),
        Message::NoticeResponse(body) => (sym!("notice"), pairs(body.fields())?),
        Message::NotificationResponse(body) => {
            (sym!("notification"), vec![text(body.channel()?), body.process_id().into(), text(body.message()?)])
        }
        Message::CopyInResponse(body) => (sym!("copy_in"), body.column_formats().map(format).collect()?),
        Message::CopyOutResponse(body) => (sym!("copy_out"), body.column_formats().map(format).collect()?),
        Message::CopyData(body) => (sym!("copy_data"), vec![binary(vm, body.data())]),
        Message::CopyDone => (sym!("copy_done"), vec![]),
        Message::EmptyQueryResponse => (sym!("empty"), vec![]),
        Message::ParseComplete => (sym!("parsed"), vec![]),
        Message::CloseComplete => (sym!("closed"), vec![]),
        Message::NoData => (sym!("no_columns"), vec![]),
        _ => return Err(protocol_error("unexpected message from the server")),
    };
    Ok(list(vm, [Value::from(kind)].into_iter().chain(fields)))
}
