/* Objects that wrap a C pointer. */

struct RData {
    char header[RUTILE_PAYLOAD_AT];
    RUBY_DATA_FUNC dmark, dfree;
    void *data;
};

struct RTypedData {
    char header[RUTILE_PAYLOAD_AT];
    const rb_data_type_t *type;
    VALUE typed_flag;
    void *data;
};

#define RDATA(object) ((struct RData *)rutile_wrapped((VALUE)(object)))
#define RTYPEDDATA(object) ((struct RTypedData *)rutile_wrapped((VALUE)(object)))
#define DATA_PTR(object) (RDATA(object)->data)
#define RTYPEDDATA_DATA DATA_PTR
#define RTYPEDDATA_GET_DATA DATA_PTR
#define RTYPEDDATA_TYPE(object) (RTYPEDDATA(object)->type)
#define RTYPEDDATA_EMBEDDED_P(object) ((void)(object), false)

#define RUBY_DEFAULT_FREE ((RUBY_DATA_FUNC)-1)
#define RUBY_NEVER_FREE ((RUBY_DATA_FUNC)0)
#define RUBY_TYPED_DEFAULT_FREE RUBY_DEFAULT_FREE
#define RUBY_TYPED_NEVER_FREE RUBY_NEVER_FREE
#define RUBY_TYPED_FREE_IMMEDIATELY 1
#define RUBY_TYPED_WB_PROTECTED (1 << 5)
#define RUBY_TYPED_FROZEN_SHAREABLE (1 << 8)
#define RUBY_TYPED_DECL_MARKING (1 << 14)
#define RUBY_REF_EDGE(type, field) offsetof(type, field)
#define RUBY_REF_END SIZE_MAX
#define RUBY_REFERENCES(name) static const size_t name[]
#define RUBY_REFERENCE_LIST(name) ((RUBY_DATA_FUNC)(name))

/* Many of Rutile's own objects are T_DATA too. Only those of extensions have this table of functions. */
RUTILE_INLINE bool rutile_is_wrapped(VALUE value) {
    return rutile_has_kind(value, RUTILE_KIND_DATA) && RUTILE_FIELD(VALUE, value, CONTENTS) == rutile_wrapper;
}

/* An object that a new heap has inherited is of the same class and wraps nothing, so even the unchecked macros must check. */
RUTILE_INLINE VALUE rutile_wrapped(VALUE value) {
    if (RB_UNLIKELY(!rutile_is_wrapped(value))) rutile_unwrappable(value);
    return value;
}

RUTILE_INLINE bool RTYPEDDATA_P(VALUE value) { return rutile_is_wrapped(value) && RTYPEDDATA(value)->typed_flag == RUTILE_TYPED_MARK; }

RUTILE_INLINE void *rutile_typed_data(VALUE value, const rb_data_type_t *type) {
    return RB_LIKELY(rutile_is_wrapped(value) && RTYPEDDATA_TYPE(value) == type) ? DATA_PTR(value) : rb_check_typeddata(value, type);
}

RUTILE_INLINE void *rb_data_object_get(VALUE value) {
    if (!rutile_is_wrapped(value) || RTYPEDDATA_P(value)) rutile_unwrappable(value);
    return DATA_PTR(value);
}

#define Data_Wrap_Struct(klass, mark, free, data) rb_data_object_wrap((klass), (data), (RUBY_DATA_FUNC)(mark), (RUBY_DATA_FUNC)(free))
#define Data_Get_Struct(object, type, variable) ((variable) = (type *)rb_data_object_get(object))
#define TypedData_Wrap_Struct(klass, data_type, data) rb_data_typed_object_wrap((klass), (data), (data_type))
#define TypedData_Get_Struct(object, type, data_type, variable) ((variable) = (type *)rutile_typed_data((object), (data_type)))
#define Check_TypedStruct(object, data_type) rb_check_typeddata((VALUE)(object), (data_type))
#define RUTILE_MAKE(making, type, variable) __extension__({ VALUE made_ = making; (variable) = (type *)DATA_PTR(made_); (void)(variable); made_; })
#define Data_Make_Struct(klass, type, mark, free, variable) \
    RUTILE_MAKE(rb_data_object_zalloc((klass), sizeof(type), (RUBY_DATA_FUNC)(mark), (RUBY_DATA_FUNC)(free)), type, variable)
#define TypedData_Make_Struct(klass, type, data_type, variable) \
    RUTILE_MAKE(rb_data_typed_object_zalloc((klass), sizeof(type), (data_type)), type, variable)
#define rb_data_object_alloc rb_data_object_wrap

static inline void rb_free_tmp_buffer(volatile VALUE *owner) {
    if (*owner) free(DATA_PTR(*owner)), DATA_PTR(*owner) = NULL;
    *owner = 0;
}

static inline rb_ractor_local_key_t rb_ractor_local_storage_ptr_newkey(const struct rb_ractor_local_storage_type *type) {
    rb_ractor_local_key_t key = rb_ractor_local_storage_value_newkey();
    key->value = rb_data_object_wrap(0, NULL, type ? type->mark : NULL, type ? type->free : NULL);
    return key;
}

static inline void *rb_ractor_local_storage_ptr(rb_ractor_local_key_t key) { return DATA_PTR(key->value); }
static inline void rb_ractor_local_storage_ptr_set(rb_ractor_local_key_t key, void *pointer) { DATA_PTR(key->value) = pointer; }
