/* The types that the API's functions take. */

typedef unsigned long VALUE, ID, st_data_t, st_index_t;
#define SIGNED_VALUE long
#define rb_pid_t pid_t
#define rb_uid_t uid_t
#define rb_gid_t gid_t
#define rb_off_t off_t

enum ruby_special_consts { RUBY_Qfalse = 0, RUBY_Qnil = 4, RUBY_Qtrue = 0x14, RUBY_Qundef = 0x24 };

enum ruby_value_type {
    RUBY_T_NONE, RUBY_T_OBJECT, RUBY_T_CLASS, RUBY_T_MODULE, RUBY_T_FLOAT, RUBY_T_STRING, RUBY_T_REGEXP, RUBY_T_ARRAY,
    RUBY_T_HASH, RUBY_T_STRUCT, RUBY_T_BIGNUM, RUBY_T_FILE, RUBY_T_DATA, RUBY_T_MATCH, RUBY_T_COMPLEX, RUBY_T_RATIONAL,
    RUBY_T_NIL = 0x11, RUBY_T_TRUE, RUBY_T_FALSE, RUBY_T_SYMBOL, RUBY_T_FIXNUM, RUBY_T_UNDEF,
    RUBY_T_IMEMO = 0x1a, RUBY_T_NODE, RUBY_T_ICLASS, RUBY_T_ZOMBIE, RUBY_T_MOVED, RUBY_T_MASK
};

typedef enum {
    RB_WARN_CATEGORY_NONE, RB_WARN_CATEGORY_DEPRECATED, RB_WARN_CATEGORY_EXPERIMENTAL, RB_WARN_CATEGORY_PERFORMANCE,
    RB_WARN_CATEGORY_STRICT_UNUSED_BLOCK
} rb_warning_category_t;

enum rb_io_wait_readwrite { RB_IO_WAIT_READABLE, RB_IO_WAIT_WRITABLE };

typedef struct OnigEncodingTypeST {
    const char *name;
    int max_enc_len, min_enc_len, ruby_encoding_index;
    bool is_dummy, is_unicode;
} OnigEncodingType;
typedef const OnigEncodingType rb_encoding, *OnigEncoding;
typedef unsigned char OnigUChar;
typedef unsigned int OnigCodePoint;

typedef void (*RUBY_DATA_FUNC)(void *);
typedef struct rb_data_type_struct {
    const char *wrap_struct_name;
    struct {
        RUBY_DATA_FUNC dmark, dfree;
        size_t (*dsize)(const void *);
        RUBY_DATA_FUNC dcompact;
        void *reserved[1];
    } function;
    const struct rb_data_type_struct *parent;
    void *data;
    VALUE flags;
} rb_data_type_t;

enum st_retval { ST_CONTINUE, ST_STOP, ST_DELETE, ST_CHECK, ST_REPLACE };
typedef struct st_table { st_index_t num_entries; } st_table;
struct st_hash_type {
    int (*compare)(st_data_t, st_data_t);
    st_index_t (*hash)(st_data_t);
};
typedef int st_foreach_callback_func(st_data_t, st_data_t, st_data_t);
typedef int st_update_callback_func(st_data_t *key, st_data_t *value, st_data_t argument, int exists);

typedef struct {
    VALUE begin, end, step;
    int exclude_end;
} rb_arithmetic_sequence_components_t;

typedef struct rb_io rb_io_t;
typedef fd_set rb_fdset_t;
typedef struct rb_vm_struct ruby_vm_t;
typedef struct rb_debug_inspector_struct rb_debug_inspector_t;
typedef struct rb_trace_arg_struct rb_trace_arg_t;
typedef uint32_t rb_event_flag_t;

#define RB_BLOCK_CALL_FUNC_ARGLIST(yielded, data) VALUE yielded, VALUE data, int argc, const VALUE *argv, VALUE blockarg
typedef VALUE rb_block_call_func(RB_BLOCK_CALL_FUNC_ARGLIST(yielded, data));
typedef rb_block_call_func *rb_block_call_func_t;
typedef VALUE (*rb_alloc_func_t)(VALUE);
typedef VALUE rb_enumerator_size_func(VALUE, VALUE, VALUE);
typedef VALUE rb_gvar_getter_t(ID, VALUE *);
typedef void rb_gvar_setter_t(VALUE, ID, VALUE *);
typedef void rb_unblock_function_t(void *);
typedef VALUE (*rb_debug_inspector_func_t)(const rb_debug_inspector_t *, void *);

typedef void (*rutile_function)(void);
typedef VALUE (*rutile_callback)(VALUE);
typedef VALUE (*rutile_handler)(VALUE, VALUE);
typedef VALUE (*rutile_recursive)(VALUE, VALUE, int);
typedef VALUE (*rutile_thread_body)(void *);
typedef void *(*rutile_blocking)(void *);
typedef int (*rutile_visitor)(VALUE, VALUE, VALUE);
typedef int (*rutile_item_visitor)(VALUE, VALUE);
typedef void (*rutile_end_proc)(VALUE);
typedef void (*rutile_vm_hook)(ruby_vm_t *);
typedef void (*rutile_trace_hook)(VALUE, void *);
