//! The form in which code compiled at build time is embedded.

use crate::code::{Body, SourceFile};
use std::sync::Arc;

pub(crate) fn decode_body(_stored: &'static [u8], _source: &Arc<SourceFile>) -> Body {
    Body::default()
}
