/* rb_scan_args, whose format is: leading and optional counts, "*", a trailing count, ":", "&". */

#include "shared.h"

int rb_block_given_p(void);
int rb_keyword_given_p(void);
int rb_type(VALUE);
VALUE rb_block_proc(void);
VALUE rb_hash_dup(VALUE);

enum { AS_CALLED = 0, ALWAYS_KEYWORDS = 1, LAST_HASH_IS_KEYWORDS = 3 };
enum { TYPE_HASH = 8 };

static int read_digit(const char **format) { return **format >= '0' && **format <= '9' ? *(*format)++ - '0' : 0; }
static int read_sign(const char **format, char sign) { return **format == sign && ++*format; }

static int ends_in_keywords(int mode, VALUE last) {
    if (mode == AS_CALLED) return rb_keyword_given_p() && rb_type(last) == TYPE_HASH;
    return mode == ALWAYS_KEYWORDS || (mode == LAST_HASH_IS_KEYWORDS && rb_type(last) == TYPE_HASH);
}

#define STORE(value)                            \
    do {                                        \
        VALUE *slot = va_arg(slots, VALUE *);   \
        if (slot) *slot = (value);              \
    } while (0)

static int scan(int mode, int argc, const VALUE *argv, const char *whole_format, va_list slots) {
    const char *format = whole_format;
    int leading = read_digit(&format), optional = read_digit(&format), has_rest = read_sign(&format, '*');
    int trailing = read_digit(&format), has_keywords = read_sign(&format, ':'), has_block = read_sign(&format, '&');
    if (*format) rb_fatal("bad scan arg format: %s", whole_format);

    VALUE keywords = NIL;
    if (has_keywords && argc > 0 && ends_in_keywords(mode, argv[argc - 1])) keywords = rb_hash_dup(argv[--argc]);
    int required = leading + trailing;
    if (argc < required || (!has_rest && argc > required + optional))
        rb_error_arity(argc, required, has_rest ? -1 : required + optional);

    int next = 0, end = argc - trailing;
    for (int count = 0; count < leading + optional; count++) {
        VALUE value = next < end ? argv[next++] : NIL;
        STORE(value);
    }
    if (has_rest) STORE(rb_ary_new_from_values(end - next, argv + next));
    for (next = end; next < argc; next++) STORE(argv[next]);
    if (has_keywords) STORE(keywords);
    if (has_block) STORE(rb_block_given_p() ? rb_block_proc() : NIL);
    return argc;
}

#define SCAN(mode)                                       \
    va_list slots;                                       \
    va_start(slots, format);                             \
    int count = scan(mode, argc, argv, format, slots);   \
    va_end(slots);                                       \
    return count

int rb_scan_args(int argc, const VALUE *argv, const char *format, ...) { SCAN(AS_CALLED); }
int rb_scan_args_kw(int mode, int argc, const VALUE *argv, const char *format, ...) { SCAN(mode); }
