/* Hints to the compiler, and other macros that know nothing of Ruby. */

#define RUTILE_NO_RETURN __attribute__((__noreturn__))
#define RUTILE_INLINE static inline __attribute__((__always_inline__, __unused__))

#define NORETURN(declaration) __attribute__((__noreturn__)) declaration
#define NOINLINE(declaration) __attribute__((__noinline__)) declaration
#define ALWAYS_INLINE(declaration) __attribute__((__always_inline__)) declaration
#define DEPRECATED(declaration) __attribute__((__deprecated__)) declaration
#define PUREFUNC(declaration) __attribute__((__pure__)) declaration
#define CONSTFUNC(declaration) __attribute__((__const__)) declaration
#define MAYBE_UNUSED(declaration) __attribute__((__unused__)) declaration
#define WARN_UNUSED_RESULT(declaration) __attribute__((__warn_unused_result__)) declaration
#define PRINTF_ARGS(declaration, text, first) declaration __attribute__((__format__(__printf__, text, first)))
#define RB_UNUSED_VAR(name) name __attribute__((__unused__))
#define RUBY_FUNC_EXPORTED __attribute__((__visibility__("default"))) extern
#define RUBY_SYMBOL_EXPORT_BEGIN _Pragma("GCC visibility push(default)")
#define RUBY_SYMBOL_EXPORT_END _Pragma("GCC visibility pop")
#define RUBY_EXTERN extern
#define RUBY_ALIGNOF __alignof__
#define RUBY_ALIGNAS(size) __attribute__((__aligned__(size)))
#define RB_GNUC_EXTENSION __extension__
#define RB_GNUC_EXTENSION_BLOCK(expression) __extension__({ expression; })
#define RB_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define RB_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define UNREACHABLE __builtin_unreachable()
#define UNREACHABLE_RETURN(value) __builtin_unreachable()
#define ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
#define RBIMPL_ASSUME ASSUME
#define RBIMPL_HAS_BUILTIN(name) __has_builtin(name)
#define RBIMPL_ATTR_NORETURN() __attribute__((__noreturn__))
#define RBIMPL_ATTR_MAYBE_UNUSED() __attribute__((__unused__))
#define RBIMPL_ATTR_FORMAT(style, text, first) __attribute__((__format__(style, text, first)))
#define RBIMPL_PRINTF_FORMAT __printf__
#define STRINGIZE0(text) #text
#define STRINGIZE(text) STRINGIZE0(text)
#define rb_strlen_lit(literal) (sizeof(literal "") - 1)
#define _(parameters) parameters
#define __(parameters) parameters

#ifdef __cplusplus
#define ANYARGS ...
#define RBIMPL_STATIC_ASSERT(name, condition) static_assert(condition, #name)
#else
#define ANYARGS
#define RBIMPL_STATIC_ASSERT(name, condition) __extension__ _Static_assert(condition, #name)
#endif

#define RUBY_ASSERT_ALWAYS(condition, ...) ((condition) ? (void)0 : rb_bug("%s:%d: %s", __FILE__, __LINE__, #condition))
#if defined(RUBY_DEBUG) && RUBY_DEBUG
#define RUBY_ASSERT RUBY_ASSERT_ALWAYS
#else
#define RUBY_ASSERT(...) ((void)0)
#endif

#define LONG_LONG long long
#define PRI_LL_PREFIX "ll"
#define PRI_SIZE_PREFIX "z"
#define PRI_PTRDIFF_PREFIX "t"
#define PRI_TIMET_PREFIX "l"
#define PRI_VALUE_PREFIX "l"
#define PRIdSIZE "zd"
#define PRIuSIZE "zu"
#define PRIxSIZE "zx"
#define PRIdPTRDIFF "td"
#define PRIdVALUE "ld"
#define PRIuVALUE "lu"
#define PRIxVALUE "lx"
#define PRIsVALUE "li\v"

#define RUBY_API_VERSION_CODE (RUBY_API_VERSION_MAJOR * 10000 + RUBY_API_VERSION_MINOR * 100 + RUBY_API_VERSION_TEENY)
#define ruby_snprintf snprintf
#define ruby_vsnprintf vsnprintf
