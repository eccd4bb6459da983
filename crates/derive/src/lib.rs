//! `#[derive(Trace)]`, so that the collector cannot miss a field. `rutile_vm::Trace` says how to use it.
#![forbid(unsafe_code)]

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Error, Fields, Result, parse_macro_input};

#[proc_macro_derive(Trace, attributes(trace))]
pub fn derive_trace(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    implementation(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

fn implementation(input: &DeriveInput) -> Result<TokenStream> {
    let skips_all = is_skipped(&input.attrs)?;
    let arms = match &input.data {
        Data::Struct(data) => vec![arm(quote!(Self), &data.fields, skips_all)?],
        Data::Enum(data) => {
            let variant_arm = |variant: &syn::Variant| {
                let name = &variant.ident;
                arm(quote!(Self::#name), &variant.fields, skips_all)
            };
            data.variants.iter().map(variant_arm).collect::<Result<_>>()?
        }
        Data::Union(_) => return Err(Error::new(input.ident.span(), "a union cannot be traced")),
    };
    let (name, (generics, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    Ok(quote! {
        impl #generics ::rutile_vm::Trace for #name #arguments #bounds {
            #[inline]
            fn trace(&self, _tracer: &mut ::rutile_vm::Tracer) {
                match self { #(#arms)* }
            }
        }
    })
}

/// The arm of a `match` that visits every field of a struct or a variant.
fn arm(path: TokenStream, fields: &Fields, skips_all: bool) -> Result<TokenStream> {
    let (mut bindings, mut visits, tracer) = (Vec::new(), Vec::new(), quote!(_tracer));
    for (index, (member, field)) in fields.members().zip(fields).enumerate() {
        let binding = format_ident!("field{index}");
        bindings.push(quote!(#member: #binding));
        visits.push(if skips_all || is_skipped(&field.attrs)? {
            quote_spanned!(field.ty.span()=> ::rutile_vm::holds_no_value(#binding);)
        } else {
            quote_spanned!(field.ty.span()=> ::rutile_vm::Trace::trace(#binding, #tracer);)
        });
    }
    Ok(quote!(#path { #(#bindings),* } => { #(#visits)* }))
}

fn is_skipped(attributes: &[Attribute]) -> Result<bool> {
    let Some(attribute) = attributes.iter().find(|attribute| attribute.path().is_ident("trace")) else {
        return Ok(false);
    };
    attribute.parse_nested_meta(|meta| {
        if meta.path.is_ident("skip") { Ok(()) } else { Err(meta.error("expected `skip`")) }
    })?;
    Ok(true)
}
