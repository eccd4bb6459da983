//! Reading the answer to a command.

use super::packets::{END, ERROR, OK, parse, parse_error, parse_ok};
use crate::database::rows::push_cell;
use crate::database::wire::protocol_error;
use mysql_common::constants::{ColumnType, StatusFlags};
use mysql_common::io::ParseBuf;
use mysql_common::packets::{Column, CommonOkPacket, OkPacket, OldEofPacket, ServerError, StmtPacket};
use mysql_common::proto::Binary;
use mysql_common::row::RowDeserializer;
use mysql_common::value::{ServerSide, Value as Cell};
use std::io;
use std::sync::Arc;

const LOCAL_FILE: u8 = 0xfb;
const NULL: u8 = 0xfb;

pub enum Event {
    Columns(Arc<[Column]>),
    /// In the layout of `database::rows`.
    Row(Vec<u8>),
    /// The end of one statement's answer.
    Done(OkPacket<'static>),
    Prepared(Prepared),
    /// The server waits for the contents of the client's file of this name.
    FileRequest(Vec<u8>),
    Failed(ServerError<'static>),
}

pub struct Prepared {
    pub statement: StmtPacket,
    /// Those of the parameters, then those of the result.
    pub columns: Vec<Column>,
}

/// What the next packet is.
#[derive(Default)]
pub enum Expected {
    #[default]
    Nothing,
    Outcome {
        is_binary: bool,
    },
    Columns {
        is_binary: bool,
        columns: Vec<Column>,
    },
    Rows {
        is_binary: bool,
        columns: Arc<[Column]>,
    },
    Statement,
    /// Each list of columns that is not empty ends in a packet of its own.
    StatementColumns {
        prepared: Prepared,
        lists_left: usize,
    },
}

/// A row may start with the same byte, but is then longer.
fn is_end(packet: &[u8]) -> bool {
    packet.first() == Some(&END) && packet.len() < 9
}

/// The types that `mysql_common` cannot read from a binary row, where it would panic. No server sends them.
fn is_internal(column: &Column) -> bool {
    use ColumnType::*;
    matches!(
        column.column_type(),
        MYSQL_TYPE_TIMESTAMP2 | MYSQL_TYPE_DATETIME2 | MYSQL_TYPE_TIME2 | MYSQL_TYPE_TYPED_ARRAY | MYSQL_TYPE_UNKNOWN
    )
}

fn text_row(packet: &[u8], count: usize) -> io::Result<Vec<u8>> {
    let (mut rest, mut row) = (ParseBuf(packet), Vec::with_capacity(packet.len() + 4 * count));
    for _ in 0..count {
        let is_null = rest.0.first() == Some(&NULL);
        let cell = if is_null { rest.checked_eat(1) } else { rest.checked_eat_lenenc_str() };
        push_cell(&mut row, Some(cell.ok_or_else(|| protocol_error("a row ends early"))?).filter(|_| !is_null));
    }
    Ok(row)
}

/// Each cell becomes the text that a plain query would give, but a float keeps all its digits.
fn binary_row(packet: &[u8], columns: &Arc<[Column]>) -> io::Result<Vec<u8>> {
    let cells = ParseBuf(packet).parse::<RowDeserializer<ServerSide, Binary>>(columns.clone())?.into_inner().unwrap();
    let mut row = Vec::with_capacity(2 * packet.len() + 4 * cells.len());
    for cell in cells {
        let mut push = |text: &str| push_cell(&mut row, Some(text.as_bytes()));
        match cell {
            Cell::NULL => push_cell(&mut row, None),
            Cell::Bytes(bytes) => push_cell(&mut row, Some(&bytes)),
            Cell::Int(number) => push(itoa::Buffer::new().format(number)),
            Cell::UInt(number) => push(itoa::Buffer::new().format(number)),
            Cell::Float(number) => push(ryu::Buffer::new().format(f64::from(number))),
            Cell::Double(number) => push(ryu::Buffer::new().format(number)),
            Cell::Date(year, month, day, hour, minute, second, micro) => {
                push(&format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{micro:06}"));
            }
            Cell::Time(is_negative, days, hours, minute, second, micro) => {
                let (sign, hours) = (if is_negative { "-" } else { "" }, u64::from(days) * 24 + u64::from(hours));
                push(&format!("{sign}{hours:02}:{minute:02}:{second:02}.{micro:06}"));
            }
        }
    }
    Ok(row)
}

impl Expected {
    pub fn read(&mut self, packet: &[u8]) -> io::Result<Option<Event>> {
        let (next, event) = match (std::mem::take(self), packet.first()) {
            (_, Some(&ERROR)) => (Self::Nothing, Some(Event::Failed(parse_error(packet)?))),
            (Self::Nothing, _) => return Err(protocol_error("unexpected packet")),
            (Self::Outcome { is_binary }, Some(&OK)) => Self::finish(parse_ok::<CommonOkPacket>(packet)?, is_binary),
            (outcome @ Self::Outcome { .. }, Some(&LOCAL_FILE)) => {
                (outcome, Some(Event::FileRequest(packet[1..].to_vec())))
            }
            (Self::Outcome { is_binary } | Self::Rows { is_binary, .. }, _) if is_end(packet) => {
                Self::finish(parse_ok::<OldEofPacket>(packet)?, is_binary)
            }
            (Self::Outcome { is_binary }, _) => (Self::Columns { is_binary, columns: Vec::new() }, None),
            (Self::Columns { is_binary, columns }, _) if is_end(packet) => {
                if columns.iter().any(is_internal) {
                    return Err(protocol_error("unknown column type"));
                }
                let columns: Arc<[Column]> = columns.into();
                (Self::Rows { is_binary, columns: columns.clone() }, Some(Event::Columns(columns)))
            }
            (Self::Columns { is_binary, mut columns }, _) => {
                columns.push(parse(packet)?);
                (Self::Columns { is_binary, columns }, None)
            }
            (Self::Rows { is_binary, columns }, _) => {
                let row = if is_binary { binary_row(packet, &columns) } else { text_row(packet, columns.len()) }?;
                (Self::Rows { is_binary, columns }, Some(Event::Row(row)))
            }
            (Self::Statement, _) => {
                let statement: StmtPacket = parse(packet)?;
                let lists = usize::from(statement.num_params() > 0) + usize::from(statement.num_columns() > 0);
                Self::describe(Prepared { statement, columns: Vec::new() }, lists)
            }
            (Self::StatementColumns { prepared, lists_left }, _) if is_end(packet) => {
                Self::describe(prepared, lists_left - 1)
            }
            (Self::StatementColumns { mut prepared, lists_left }, _) => {
                prepared.columns.push(parse(packet)?);
                Self::describe(prepared, lists_left)
            }
        };
        *self = next;
        Ok(event)
    }

    fn finish(outcome: OkPacket, is_binary: bool) -> (Self, Option<Event>) {
        let has_more = outcome.status_flags().contains(StatusFlags::SERVER_MORE_RESULTS_EXISTS);
        (if has_more { Self::Outcome { is_binary } } else { Self::Nothing }, Some(Event::Done(outcome.into_owned())))
    }

    fn describe(prepared: Prepared, lists_left: usize) -> (Self, Option<Event>) {
        match lists_left {
            0 => (Self::Nothing, Some(Event::Prepared(prepared))),
            _ => (Self::StatementColumns { prepared, lists_left }, None),
        }
    }
}
