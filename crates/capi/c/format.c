/* printf into a String. The C library formats each conversion but PRIsVALUE, which is "li\v". */

#include "shared.h"
#include <stdint.h>
#include <stdio.h>
#include <string.h>

VALUE rb_enc_str_new(const char *, long, const void *);
VALUE rb_str_cat(VALUE, const char *, long);
char *rutile_string_extend(VALUE, long);
void rutile_format_value(VALUE string, VALUE value, int inspects, int width, int precision);

enum size { INT, LONG, LONG_DOUBLE };

static int read_count(const char **format, va_list *arguments) {
    if (**format == '*') return ++*format, va_arg(*arguments, int);
    int count = 0;
    while (**format >= '0' && **format <= '9') count = count * 10 + (*(*format)++ - '0');
    return count;
}

#define APPEND(type)                                                                              \
    do {                                                                                          \
        type argument = va_arg(*arguments, type);                                                 \
        char brief[128];                                                                          \
        int length = snprintf(brief, sizeof brief, conversion, width, precision, argument);       \
        if (length >= (int)sizeof brief)                                                          \
            snprintf(rutile_string_extend(string, length), (size_t)length + 1, conversion, width, precision, argument); \
        else if (length > 0)                                                                      \
            rb_str_cat(string, brief, length);                                                    \
    } while (0)

/* `format` is just past a percent sign. Gives what follows the conversion. */
static const char *convert(VALUE string, const char *format, va_list *arguments) {
    const char *flags = format;
    int flag_count = (int)strspn(format, "-+ #0'");
    format += flag_count;
    int width = read_count(&format, arguments), precision = -1;
    if (*format == '.') format++, precision = read_count(&format, arguments);

    if (strncmp(format, "li\v", 3) == 0) {
        int is_left = memchr(flags, '-', (size_t)flag_count) != NULL, inspects = memchr(flags, '+', (size_t)flag_count) != NULL;
        rutile_format_value(string, va_arg(*arguments, VALUE), inspects, is_left && width > 0 ? -width : width, precision);
        return format + 3;
    }

    int modifier_count = (int)strspn(format, "hlqjztL");
    enum size size = modifier_count == 0 || *format == 'h' ? INT : *format == 'L' ? LONG_DOUBLE : LONG;
    char conversion[32];
    snprintf(conversion, sizeof conversion, "%%%.*s*.*%.*s", flag_count > 8 ? 8 : flag_count, flags,
             modifier_count > 2 ? 3 : modifier_count + 1, format);
    format += modifier_count;

    switch (*format) {
    case 'd': case 'i': case 'o': case 'u': case 'x': case 'X': case 'c':
        if (size == INT) APPEND(int); else APPEND(long);
        break;
    case 'a': case 'A': case 'e': case 'E': case 'f': case 'F': case 'g': case 'G':
        if (size == LONG_DOUBLE) APPEND(long double); else APPEND(double);
        break;
    case 's':
        APPEND(const char *);
        break;
    case 'p':
        /* The C library would write "(nil)" for null. */
        strcpy(conversion, "0x%*.*lx");
        APPEND(long);
        break;
    case '\0':
        return format;
    default:
        rb_str_cat(string, format, 1);
    }
    return format + 1;
}

VALUE rb_str_vcatf(VALUE string, const char *format, va_list original) {
    va_list arguments;
    va_copy(arguments, original);
    while (*format) {
        long plain = (long)strcspn(format, "%");
        if (plain > 0) rb_str_cat(string, format, plain);
        format += plain;
        if (*format) format = convert(string, format + 1, &arguments);
    }
    va_end(arguments);
    return string;
}

VALUE rb_enc_vsprintf(const void *encoding, const char *format, va_list arguments) {
    return rb_str_vcatf(rb_enc_str_new("", 0, encoding), format, arguments);
}

VALUE rb_vsprintf(const char *format, va_list arguments) { return rb_enc_vsprintf(NULL, format, arguments); }
