/* Allocation, and keeping values alive. */

#define RB_ALLOC(type) ((type *)ruby_xmalloc(sizeof(type)))
#define RB_ALLOC_N(type, count) ((type *)ruby_xmalloc2((count), sizeof(type)))
#define RB_ZALLOC_N(type, count) ((type *)ruby_xcalloc((count), sizeof(type)))
#define RB_ZALLOC(type) RB_ZALLOC_N(type, 1)
#define RB_REALLOC_N(variable, type, count) ((variable) = (type *)ruby_xrealloc2((void *)(variable), (count), sizeof(type)))

RUTILE_INLINE size_t rutile_size(size_t count, size_t each) {
    size_t size;
    if (__builtin_mul_overflow(count, each, &size)) rb_raise(rb_eArgError, "integer overflow: %zu * %zu", count, each);
    return size;
}

#define ALLOCA_N(type, count) ((type *)alloca(rutile_size((count), sizeof(type))))
#define MEMZERO(start, type, count) memset((start), 0, rutile_size((count), sizeof(type)))
#define MEMCPY(target, source, type, count) memcpy((target), (source), rutile_size((count), sizeof(type)))
#define MEMMOVE(target, source, type, count) memmove((target), (source), rutile_size((count), sizeof(type)))
#define MEMCMP(left, right, type, count) memcmp((left), (right), rutile_size((count), sizeof(type)))

#define RB_ALLOCV(owner, size) ((size_t)(size) < 1024 ? ((owner) = 0, alloca(size)) : rb_alloc_tmp_buffer(&(owner), (long)(size)))
#define RB_ALLOCV_N(type, owner, count) ((type *)RB_ALLOCV(owner, rutile_size((count), sizeof(type))))
#define RB_ALLOCV_END(owner) rb_free_tmp_buffer(&(owner))

/* The collector reads C's stacks, so a value is safe for as long as its variable is in memory. */
#define RB_GC_GUARD(variable) \
    (*__extension__({ volatile VALUE *kept_ = &(variable); __asm__ volatile("" : : "m"(*kept_)); kept_; }))

RUTILE_INLINE VALUE rb_obj_written(VALUE holder, VALUE value) {
    if (RUTILE_FIELD(uint8_t, holder, AGE) == RUTILE_OLD && !RB_SPECIAL_CONST_P(value)) rb_gc_writebarrier(holder, value);
    return holder;
}

RUTILE_INLINE VALUE rb_obj_write(VALUE holder, VALUE *slot, VALUE value) { return rb_obj_written(holder, *slot = value); }

#define RB_OBJ_WRITE(holder, slot, value) rb_obj_write((VALUE)(holder), (VALUE *)(slot), (VALUE)(value))
#define RB_OBJ_WRITTEN(holder, old, value) ((void)(old), rb_obj_written((VALUE)(holder), (VALUE)(value)))
#define RB_OBJ_WB_UNPROTECT(holder) rb_gc_writebarrier_unprotect(holder)

static inline void rb_mem_clear(VALUE *values, long count) {
    while (count > 0) values[--count] = Qnil;
}

/* A Ractor is a heap, which has its own copy of the extension. So a key is simply its variable. */
typedef struct { VALUE value; void *pointer; } *rb_ractor_local_key_t;
struct rb_ractor_local_storage_type { RUBY_DATA_FUNC mark, free; };
#define rb_ext_ractor_safe(is_safe) ((void)(is_safe))

static inline rb_ractor_local_key_t rb_ractor_local_storage_value_newkey(void) {
    rb_ractor_local_key_t key = (rb_ractor_local_key_t)ruby_xcalloc(1, sizeof *key);
    key->value = Qundef;
    rb_gc_register_address(&key->value);
    return key;
}

static inline VALUE rb_ractor_local_storage_value(rb_ractor_local_key_t key) { return key->value == Qundef ? Qnil : key->value; }
static inline void rb_ractor_local_storage_value_set(rb_ractor_local_key_t key, VALUE value) { key->value = value; }
static inline bool rb_ractor_local_storage_value_lookup(rb_ractor_local_key_t key, VALUE *value) {
    return key->value != Qundef && ((*value = key->value), true);
}

/* Other names for the above. */
#define ALLOC RB_ALLOC
#define ALLOC_N RB_ALLOC_N
#define ZALLOC RB_ZALLOC
#define ZALLOC_N RB_ZALLOC_N
#define REALLOC_N RB_REALLOC_N
#define ALLOCV RB_ALLOCV
#define ALLOCV_N RB_ALLOCV_N
#define ALLOCV_END RB_ALLOCV_END
#define xmalloc ruby_xmalloc
#define xmalloc2 ruby_xmalloc2
#define xcalloc ruby_xcalloc
#define xrealloc ruby_xrealloc
#define xrealloc2 ruby_xrealloc2
#define xfree ruby_xfree
#define rb_global_variable rb_gc_register_address
#define RB_OBJ_SHAREABLE_P rb_ractor_shareable_p
