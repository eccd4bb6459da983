/* Encodings and characters. */

enum ruby_coderange_type {
    RUBY_ENC_CODERANGE_UNKNOWN = 0, RUBY_ENC_CODERANGE_7BIT = 1 << 20, RUBY_ENC_CODERANGE_VALID = 2 << 20,
    RUBY_ENC_CODERANGE_BROKEN = 3 << 20, RUBY_ENC_CODERANGE_MASK = 3 << 20
};

enum ruby_econv_flag_type {
    ECONV_INVALID_MASK = 0xf, ECONV_INVALID_REPLACE = 0x2, ECONV_UNDEF_MASK = 0xf0, ECONV_UNDEF_REPLACE = 0x20,
    ECONV_UNDEF_HEX_CHARREF = 0x30, ECONV_UNIVERSAL_NEWLINE_DECORATOR = 0x100, ECONV_CRLF_NEWLINE_DECORATOR = 0x1000,
    ECONV_CR_NEWLINE_DECORATOR = 0x2000, ECONV_XML_TEXT_DECORATOR = 0x8000, ECONV_XML_ATTR_CONTENT_DECORATOR = 0x10000
};

RUTILE_INLINE int RB_ENCODING_GET(VALUE object) {
    return RB_TYPE_P(object, T_STRING) ? RUTILE_FIELD(uint8_t, object, ENCODING) : rb_enc_get_index(object);
}

RUTILE_INLINE const char *rb_enc_name(rb_encoding *encoding) { return encoding->name; }
RUTILE_INLINE int rb_enc_mbminlen(rb_encoding *encoding) { return encoding->min_enc_len; }
RUTILE_INLINE int rb_enc_mbmaxlen(rb_encoding *encoding) { return encoding->max_enc_len; }
RUTILE_INLINE int rb_enc_dummy_p(rb_encoding *encoding) { return encoding->is_dummy; }
RUTILE_INLINE int rb_enc_unicode_p(rb_encoding *encoding) { return encoding->is_unicode; }
RUTILE_INLINE bool rb_enc_asciicompat(rb_encoding *encoding) { return encoding->min_enc_len == 1 && !encoding->is_dummy; }

#define ENCODING_INLINE_MAX 127
#define ONIGENC_CODE_TO_MBC_MAXLEN 7
#define ONIGENC_CASE_FOLD (1 << 19)
#define ONIGENC_GET_CASE_FOLD_CODES_MAX_NUM 13
#define ONIGENC_MBC_CASE_FOLD(encoding, flags, cursor, end, folded) rutile_fold_case((encoding), (void *)(cursor), (const char *)(end), (char *)(folded))
#define RB_ENCODING_IS_ASCII8BIT(object) (RB_ENCODING_GET(object) == 0)
#define RB_ENC_CODERANGE_ASCIIONLY(string) (rutile_known_coderange(string) == RUBY_ENC_CODERANGE_7BIT)
#define RB_ENC_CODERANGE_CLEAN_P(range) ((range) == RUBY_ENC_CODERANGE_7BIT || (range) == RUBY_ENC_CODERANGE_VALID)
/* Rutile finds it out for itself when it next needs it. */
#define RB_ENC_CODERANGE_SET(string, range) ((void)(range), rutile_forget_coderange(string))
#define RB_ENCODING_CODERANGE_SET(string, index, range) (rb_enc_set_index((string), (index)), RB_ENC_CODERANGE_SET(string, range))
#define MBCLEN_CHARFOUND_P(result) (0 < (result))
#define MBCLEN_CHARFOUND_LEN(result) (result)
#define MBCLEN_INVALID_P(result) ((result) == -1)
#define MBCLEN_NEEDMORE_P(result) ((result) < -1)
#define MBCLEN_NEEDMORE_LEN(result) (-1 - (result))
#define rb_enc_codepoint(start, end, encoding) rb_enc_codepoint_len((start), (end), NULL, (encoding))
#define rb_enc_isascii(code, encoding) ((void)(encoding), rb_isascii(code))

/* These know ASCII alone, whatever the locale. */
RUTILE_INLINE int rb_isascii(int code) { return code >= 0 && code < 128; }
RUTILE_INLINE int rb_isupper(int code) { return code >= 'A' && code <= 'Z'; }
RUTILE_INLINE int rb_islower(int code) { return code >= 'a' && code <= 'z'; }
RUTILE_INLINE int rb_isdigit(int code) { return code >= '0' && code <= '9'; }
RUTILE_INLINE int rb_isalpha(int code) { return rb_isupper(code) || rb_islower(code); }
RUTILE_INLINE int rb_isalnum(int code) { return rb_isalpha(code) || rb_isdigit(code); }
RUTILE_INLINE int rb_isxdigit(int code) { return rb_isdigit(code) || ((code | 32) >= 'a' && (code | 32) <= 'f'); }
RUTILE_INLINE int rb_isblank(int code) { return code == ' ' || code == '\t'; }
RUTILE_INLINE int rb_isspace(int code) { return code == ' ' || (code >= '\t' && code <= '\r'); }
RUTILE_INLINE int rb_isprint(int code) { return code >= ' ' && code <= '~'; }
RUTILE_INLINE int rb_isgraph(int code) { return code > ' ' && code <= '~'; }
RUTILE_INLINE int rb_ispunct(int code) { return rb_isgraph(code) && !rb_isalnum(code); }
RUTILE_INLINE int rb_iscntrl(int code) { return rb_isascii(code) && !rb_isprint(code); }
RUTILE_INLINE int rb_toupper(int code) { return rb_islower(code) ? code - 32 : code; }
RUTILE_INLINE int rb_tolower(int code) { return rb_isupper(code) ? code + 32 : code; }

#define rb_enc_isalnum(code, encoding) (rb_isascii(code) ? rb_isalnum(code) : rutile_is_character_of("alnum", (code), (encoding)))
#define rb_enc_isalpha(code, encoding) (rb_isascii(code) ? rb_isalpha(code) : rutile_is_character_of("alpha", (code), (encoding)))
#define rb_enc_iscntrl(code, encoding) (rb_isascii(code) ? rb_iscntrl(code) : rutile_is_character_of("cntrl", (code), (encoding)))
#define rb_enc_isdigit(code, encoding) (rb_isascii(code) ? rb_isdigit(code) : rutile_is_character_of("digit", (code), (encoding)))
#define rb_enc_islower(code, encoding) (rb_isascii(code) ? rb_islower(code) : rutile_is_character_of("lower", (code), (encoding)))
#define rb_enc_isprint(code, encoding) (rb_isascii(code) ? rb_isprint(code) : rutile_is_character_of("print", (code), (encoding)))
#define rb_enc_ispunct(code, encoding) (rb_isascii(code) ? rb_ispunct(code) : rutile_is_character_of("punct", (code), (encoding)))
#define rb_enc_isspace(code, encoding) (rb_isascii(code) ? rb_isspace(code) : rutile_is_character_of("space", (code), (encoding)))
#define rb_enc_isupper(code, encoding) (rb_isascii(code) ? rb_isupper(code) : rutile_is_character_of("upper", (code), (encoding)))

/* Other names for the above. */
#define ISASCII rb_isascii
#define ISUPPER rb_isupper
#define ISLOWER rb_islower
#define ISDIGIT rb_isdigit
#define ISALPHA rb_isalpha
#define ISALNUM rb_isalnum
#define ISXDIGIT rb_isxdigit
#define ISBLANK rb_isblank
#define ISSPACE rb_isspace
#define ISPRINT rb_isprint
#define ISGRAPH rb_isgraph
#define ISPUNCT rb_ispunct
#define ISCNTRL rb_iscntrl
#define ENC_CODERANGE_UNKNOWN RUBY_ENC_CODERANGE_UNKNOWN
#define ENC_CODERANGE_7BIT RUBY_ENC_CODERANGE_7BIT
#define ENC_CODERANGE_VALID RUBY_ENC_CODERANGE_VALID
#define ENC_CODERANGE_BROKEN RUBY_ENC_CODERANGE_BROKEN
#define ENC_CODERANGE_MASK RUBY_ENC_CODERANGE_MASK
#define TOUPPER rb_toupper
#define TOLOWER rb_tolower
#define STRCASECMP st_locale_insensitive_strcasecmp
#define st_strcasecmp st_locale_insensitive_strcasecmp
#define STRNCASECMP st_locale_insensitive_strncasecmp
#define st_strncasecmp st_locale_insensitive_strncasecmp
#define ENCODING_GET RB_ENCODING_GET
#define ENCODING_GET_INLINED RB_ENCODING_GET
#define RB_ENCODING_GET_INLINED RB_ENCODING_GET
#define ENCODING_SET rb_enc_set_index
#define RB_ENCODING_SET rb_enc_set_index
#define ENCODING_SET_INLINED rb_enc_set_index
#define RB_ENCODING_SET_INLINED rb_enc_set_index
#define ENCODING_IS_ASCII8BIT RB_ENCODING_IS_ASCII8BIT
#define ENC_CODERANGE rutile_known_coderange
#define RB_ENC_CODERANGE rutile_known_coderange
#define ENC_CODERANGE_CLEAR rutile_forget_coderange
#define RB_ENC_CODERANGE_CLEAR rutile_forget_coderange
#define ENC_CODERANGE_SET RB_ENC_CODERANGE_SET
#define ENCODING_CODERANGE_SET RB_ENCODING_CODERANGE_SET
#define ENC_CODERANGE_ASCIIONLY RB_ENC_CODERANGE_ASCIIONLY
#define ENC_CODERANGE_CLEAN_P RB_ENC_CODERANGE_CLEAN_P
#define ONIGENC_IS_UNICODE rb_enc_unicode_p
#define rb_enc_fast_mbclen rb_enc_mbclen
