//! The form in which code compiled at build time is embedded. Each body is a blob of its own, decoded on first use.

use crate::code::{Body, CallSite, Code, CodeKind, ErrorRegion, Handler, Literal, Params, SourceFile};
use crate::{Encoding, Op, Sym};
use serde::Serialize;
use std::sync::Arc;

type Header<'a> = (CodeKind, Sym, i32, &'a [u8]);
type Tables = (Box<[Op]>, Box<[i32]>, Box<[Sym]>, Params, Box<[CallSite]>, Box<[Literal]>);
type Regions = (Box<[Handler]>, Box<[ErrorRegion]>);
type Counts = (u16, u32, u32, u16, bool);

const TRUSTED: &str = "stored code is written and read by the same build";

/// Encodes a built-in script and all the code in it.
pub fn encode(code: &Code) -> Vec<u8> {
    to_bytes(&(&code.source.path, code.source.encoding, header(code)))
}

/// The built-in script that `encode` gave these bytes for.
pub fn decode(stored: &'static [u8]) -> Arc<Code> {
    let (path, encoding, header): (&[u8], Encoding, Header) = postcard::from_bytes(stored).expect(TRUSTED);
    from_header(header, &Arc::new(SourceFile { encoding, ..SourceFile::without_text(path, true) }))
}

fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("code holds only what postcard can encode")
}

fn header(code: &Code) -> (CodeKind, Sym, i32, Vec<u8>) {
    let body = code.body();
    let tables = (&body.ops, &body.lines, &body.locals, &body.params, &body.sites, &body.literals);
    let counts = (body.registers, body.ivar_sites, body.constant_sites, body.once_slots, body.uses_self);
    let children: Vec<_> = body.children.iter().map(|child| header(child)).collect();
    (code.kind, code.name, code.line, to_bytes(&(tables, (&body.handlers, &body.error_regions), counts, children)))
}

fn from_header((kind, name, line, body): Header<'static>, source: &Arc<SourceFile>) -> Arc<Code> {
    Code::stored(kind, name, source.clone(), line, body)
}

pub(crate) fn decode_body(stored: &'static [u8], source: &Arc<SourceFile>) -> Body {
    let (tables, (handlers, error_regions), counts, children): (Tables, Regions, Counts, Vec<Header>) =
        postcard::from_bytes(stored).expect(TRUSTED);
    let (ops, lines, locals, params, sites, literals) = tables;
    let (registers, ivar_sites, constant_sites, once_slots, uses_self) = counts;
    Body {
        ops,
        lines,
        nodes: Default::default(),
        registers,
        locals,
        params,
        sites,
        literals,
        children: children.into_iter().map(|child| from_header(child, source)).collect(),
        handlers,
        error_regions,
        ivar_sites,
        constant_sites,
        once_slots,
        uses_self,
        ..Body::default()
    }
}
