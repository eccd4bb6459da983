/* Strings and Regexps. A String that has been lent is terminated, and stays so until it changes. */

RUTILE_INLINE long RSTRING_LEN(VALUE string) { return RUTILE_FIELD(long, string, STRING_LEN); }

RUTILE_INLINE char *RSTRING_PTR(VALUE string) {
    return RUTILE_FIELD(uint32_t, string, EXTRA) & RUTILE_LENT ? RUTILE_FIELD(char *, string, STRING_BYTES) : rutile_string_bytes(string);
}

RUTILE_INLINE char *RSTRING_END(VALUE string) { return RSTRING_PTR(string) + RSTRING_LEN(string); }
RUTILE_INLINE VALUE rutile_string_value(volatile VALUE *slot) { return RB_TYPE_P(*slot, T_STRING) ? *slot : rb_string_value(slot); }

#define RSTRING_LENINT(string) rb_long2int(RSTRING_LEN(string))
#define RSTRING_GETMEM(string, start, len) ((start) = RSTRING_PTR(string), (len) = RSTRING_LEN(string))
#define StringValue(variable) rutile_string_value(&(variable))
#define StringValuePtr(variable) RSTRING_PTR(StringValue(variable))
#define StringValueCStr(variable) rb_string_value_cstr(&(variable))
#define ExportStringValue(variable) ((variable) = rb_str_export(StringValue(variable)))
#define FilePathValue(variable) (RB_GC_GUARD(variable) = rb_get_path(variable))

#define rb_str_new_lit(literal) rb_str_new(literal, rb_strlen_lit(literal))
#define rb_utf8_str_new_lit(literal) rb_utf8_str_new(literal, rb_strlen_lit(literal))
#define rb_usascii_str_new_lit(literal) rb_usascii_str_new(literal, rb_strlen_lit(literal))
#define rb_enc_str_new_lit(literal, encoding) rb_enc_str_new(literal, rb_strlen_lit(literal), (encoding))
#define rb_str_tmp_new(len) rb_str_new(NULL, (len))
/* The collector frees a String's bytes with it. */
#define rb_str_free(string) ((void)(string))

#define ONIG_OPTION_NONE 0
#define ONIG_OPTION_IGNORECASE 1
#define ONIG_OPTION_EXTEND 2
#define ONIG_OPTION_MULTILINE 4
#define RREGEXP_SRC_PTR(regexp) RSTRING_PTR(RREGEXP_SRC(regexp))
#define RREGEXP_SRC_LEN(regexp) RSTRING_LEN(RREGEXP_SRC(regexp))

/* Other names for the above. */
#define SafeStringValue StringValue
#define FilePathStringValue FilePathValue
#define RREGEXP_SRC rutile_regexp_source
#define rb_str_new_static rb_str_new
#define rb_utf8_str_new_static rb_utf8_str_new
#define rb_usascii_str_new_static rb_usascii_str_new
#define rb_enc_str_new_static rb_enc_str_new
#define rb_str_new_literal rb_str_new_lit
#define rb_utf8_str_new_literal rb_utf8_str_new_lit
#define rb_usascii_str_new_literal rb_usascii_str_new_lit
#define rb_enc_str_new_literal rb_enc_str_new_lit
#define rb_str_new2 rb_str_new_cstr
#define rb_str_buf_new2 rb_str_new_cstr
#define rb_str_buf_new_cstr rb_str_new_cstr
#define rb_str_new3 rb_str_dup
#define rb_str_new_shared rb_str_dup
#define rb_str_new4 rb_str_new_frozen
#define rb_str_dup_frozen rb_str_new_frozen
#define rb_str_new5 rb_str_new_with_class
#define rb_usascii_str_new2 rb_usascii_str_new_cstr
#define rb_filesystem_str_new rb_external_str_new
#define rb_filesystem_str_new_cstr rb_external_str_new_cstr
#define rb_str_buf_cat rb_str_cat
#define rb_str_cat2 rb_str_cat_cstr
#define rb_str_buf_cat2 rb_str_cat_cstr
#define rb_str_buf_cat_ascii rb_str_cat_cstr
#define rb_str_buf_append rb_str_append
#define rb_exc_new2 rb_exc_new_cstr
#define rb_exc_new3 rb_exc_new_str
