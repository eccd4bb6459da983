/* The functions that take any number of arguments, which stable Rust cannot define. Each hands on to one that does not. */

#include "shared.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

VALUE rb_ary_new(void);
VALUE rb_ary_push(VALUE, VALUE);
VALUE rb_class_new_instance(int, const VALUE *, VALUE);
VALUE rb_exc_new_str(VALUE, VALUE);
VALUE rb_funcallv(VALUE, ID, int, const VALUE *);
VALUE rb_str_new_cstr(const char *);
VALUE rb_str_vcatf(VALUE, const char *, va_list);
VALUE rb_yield_values2(int, const VALUE *);
VALUE rutile_define_data(VALUE superclass, VALUE members);
VALUE rutile_define_struct(VALUE outer, const char *name, VALUE members);
VALUE rutile_rescue(VALUE (*)(VALUE), VALUE, VALUE (*)(VALUE, VALUE), VALUE, VALUE classes);
long rutile_member_count(VALUE);
NO_RETURN void rutile_raise_as(const char *kind, VALUE message, VALUE detail);
NO_RETURN void rutile_raise_name_error(ID, VALUE message);
void rutile_warn(VALUE message, int is_verbose, int category);

/* Declares `message`. */
#define FORMAT(encoding)                                           \
    va_list arguments;                                             \
    va_start(arguments, format);                                   \
    VALUE message = rb_enc_vsprintf(encoding, format, arguments);  \
    va_end(arguments)

/* Declares `list`, an Array of the arguments before a zero. */
#define LIST(last, type, convert)                                                 \
    VALUE list = rb_ary_new();                                                    \
    va_list rest;                                                                 \
    va_start(rest, last);                                                         \
    for (type item; (item = va_arg(rest, type));) rb_ary_push(list, convert(item)); \
    va_end(rest)

VALUE rb_sprintf(const char *format, ...) { FORMAT(NULL); return message; }
VALUE rb_enc_sprintf(const void *encoding, const char *format, ...) { FORMAT(encoding); return message; }

VALUE rb_str_catf(VALUE string, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    rb_str_vcatf(string, format, arguments);
    va_end(arguments);
    return string;
}

void rb_raise(VALUE klass, const char *format, ...) { FORMAT(NULL); rb_exc_raise(rb_exc_new_str(klass, message)); }
void rb_enc_raise(const void *encoding, VALUE klass, const char *format, ...) { FORMAT(encoding); rb_exc_raise(rb_exc_new_str(klass, message)); }
void rb_fatal(const char *format, ...) { FORMAT(NULL); rutile_raise_as("fatal", message, NIL); }
void rb_loaderror(const char *format, ...) { FORMAT(NULL); rutile_raise_as("load", message, NIL); }
void rb_loaderror_with_path(VALUE path, const char *format, ...) { FORMAT(NULL); rutile_raise_as("load", message, path); }
void rb_frozen_error_raise(VALUE object, const char *format, ...) { FORMAT(NULL); rutile_raise_as("frozen", message, object); }
void rb_name_error_str(VALUE name, const char *format, ...) { FORMAT(NULL); rutile_raise_as("name", message, name); }
void rb_name_error(ID name, const char *format, ...) { FORMAT(NULL); rutile_raise_name_error(name, message); }
void rb_warn(const char *format, ...) { FORMAT(NULL); rutile_warn(message, 0, 0); }
void rb_warning(const char *format, ...) { FORMAT(NULL); rutile_warn(message, 1, 0); }
void rb_category_warn(int category, const char *format, ...) { FORMAT(NULL); rutile_warn(message, 0, category); }
void rb_category_warning(int category, const char *format, ...) { FORMAT(NULL); rutile_warn(message, 1, category); }

/* The extension says that its own state is broken, so no Ruby may run. */
void rb_bug(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("rutile: [BUG] in a C extension: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    abort();
}

VALUE rb_funcall(VALUE receiver, ID name, int count, ...) { COLLECT(items, count, count); return rb_funcallv(receiver, name, count, items); }
VALUE rb_yield_values(int count, ...) { COLLECT(items, count, count); return rb_yield_values2(count, items); }
VALUE rb_ary_new_from_args(long count, ...) { COLLECT(items, count, count); return rb_ary_new_from_values(count, items); }

VALUE rb_struct_new(VALUE klass, ...) {
    long count = rutile_member_count(klass);
    COLLECT(items, count, klass);
    return rb_class_new_instance((int)count, items, klass);
}

VALUE rb_struct_define(const char *name, ...) { LIST(name, const char *, rb_str_new_cstr); return rutile_define_struct(NIL, name, list); }
VALUE rb_struct_define_under(VALUE outer, const char *name, ...) { LIST(name, const char *, rb_str_new_cstr); return rutile_define_struct(outer, name, list); }
VALUE rb_data_define(VALUE superclass, ...) { LIST(superclass, const char *, rb_str_new_cstr); return rutile_define_data(superclass, list); }

VALUE rb_rescue2(VALUE (*body)(VALUE), VALUE body_argument, VALUE (*handler)(VALUE, VALUE), VALUE handler_argument, ...) {
    LIST(handler_argument, VALUE, (VALUE));
    return rutile_rescue(body, body_argument, handler, handler_argument, list);
}
