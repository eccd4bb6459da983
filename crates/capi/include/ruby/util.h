#ifndef RUBY_UTIL_H
#define RUBY_UTIL_H 1

#include <ruby/ruby.h>

static inline char *ruby_strdup(const char *text) {
    size_t size = strlen(text) + 1;
    return (char *)memcpy(ruby_xmalloc(size), text, size);
}

#undef strdup
#define strdup(text) ruby_strdup(text)
#undef strtod
#define strtod(text, end) ruby_strtod((text), (end))
#define ruby_qsort qsort_r
#define ruby_strtoul strtoul
#define DECIMAL_SIZE_OF_BITS(bits) (((bits) * 3010 + 9998) / 9999)

#endif
