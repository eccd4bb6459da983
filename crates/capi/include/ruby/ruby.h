/* Ruby's C API, as Rutile provides it. Extensions are source compatible with CRuby's, and must be built against this. */
#ifndef RUBY_RUBY_H
#define RUBY_RUBY_H 1
#define RUBY_H 1
#define RUTILE 1

#include "ruby/config.h"
#ifdef RUBY_EXTCONF_H
#include RUBY_EXTCONF_H
#endif

#include <alloca.h>
#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/types.h>
#include <time.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "ruby/internal/layout.h"
#include "ruby/internal/attributes.h"
#include "ruby/internal/types.h"

#pragma GCC visibility push(default)
#include "ruby/internal/functions.h"
#include "ruby/internal/variadic.h"
#pragma GCC visibility pop

/* `rb_cObject` and its kin. Each heap has its own classes and its own copy of the extension, so they are defined here. */
#define RUTILE_VARIABLE(name) __attribute__((__weak__, __visibility__("hidden"))) VALUE name = 0;
#define RUTILE_TABLE(name, ...) __attribute__((__weak__, __used__, __visibility__("default"))) VALUE *name[] = {__VA_ARGS__};
#include "ruby/internal/classes.h"

#include "ruby/internal/objects.h"
#include "ruby/internal/numbers.h"
#include "ruby/internal/memory.h"
#include "ruby/internal/data.h"
#include "ruby/internal/characters.h"
#include "ruby/internal/strings.h"
#include "ruby/internal/collections.h"
#include "ruby/internal/calls.h"

#ifdef __cplusplus
}
#endif

#endif
