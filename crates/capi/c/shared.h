/* What the variadic functions need of the rest. The public headers are partly generated, so they cannot serve here. */

#include <alloca.h>
#include <stdarg.h>
#include <stddef.h>

typedef unsigned long VALUE, ID;

#define NIL ((VALUE)4)
#define NO_RETURN __attribute__((noreturn))

/* Declares `items`, which holds the next `count` arguments. */
#define COLLECT(items, count, last)                                              \
    VALUE *items = alloca(sizeof(VALUE) * ((count) > 0 ? (size_t)(count) : 1));  \
    do {                                                                         \
        va_list rest;                                                            \
        va_start(rest, last);                                                    \
        for (long at = 0; at < (count); at++) items[at] = va_arg(rest, VALUE);   \
        va_end(rest);                                                            \
    } while (0)

NO_RETURN void rb_error_arity(int, int, int);
NO_RETURN void rb_exc_raise(VALUE);
NO_RETURN void rb_fatal(const char *, ...);
VALUE rb_ary_new_from_values(long, const VALUE *);
VALUE rb_enc_vsprintf(const void *, const char *, va_list);
VALUE rb_vsprintf(const char *, va_list);
