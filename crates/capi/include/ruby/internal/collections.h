/* Arrays, Hashes, Structs and tables. */

RUTILE_INLINE long rb_array_len(VALUE array) { return RUTILE_FIELD(long, array, ARRAY_LEN); }

RUTILE_INLINE VALUE RARRAY_AREF(VALUE array, long index) {
    VALUE item = RUTILE_FIELD(VALUE *, array, ARRAY_ITEMS)[index];
    return item == RUTILE_FALSE ? Qfalse : item;
}

RUTILE_INLINE VALUE rb_ary_entry(VALUE array, long index) {
    if (index < 0) index += rb_array_len(array);
    return index >= 0 && index < rb_array_len(array) ? RARRAY_AREF(array, index) : Qnil;
}

RUTILE_INLINE const VALUE *RARRAY_CONST_PTR(VALUE array) {
    return RUTILE_FIELD(uint32_t, array, EXTRA) & RUTILE_LENT ? RUTILE_FIELD(VALUE *, array, ARRAY_ITEMS) : rutile_array_items(array);
}

#define RARRAY_LENINT(array) rb_long2int(rb_array_len(array))
#define RARRAY_PTR_USE(array, name, body) do { VALUE *name = rutile_array_slots(array); body; } while (0)
#define RHASH_EMPTY_P(hash) (rb_hash_size_num(hash) == 0)
#define RSTRUCT_LEN(record) FIX2LONG(rb_struct_size(record))
#define RSTRUCT_GET(record, index) rb_struct_aref((record), INT2NUM(index))
#define RSTRUCT_SET(record, index, value) rb_struct_aset((record), INT2NUM(index), (value))
#define rb_set_new_capa(capacity) ((void)(capacity), rb_set_new())
#define rb_hash_uint32 rb_hash_uint

#define st_is_member(table, key) st_lookup((table), (key), NULL)
#define st_init_table_with_size(type, size) ((void)(size), st_init_table(type))
#define st_init_numtable_with_size(size) ((void)(size), st_init_numtable())
#define st_init_strtable_with_size(size) ((void)(size), st_init_strtable())

/* Other names for the above. */
#define RARRAY_LEN rb_array_len
#define RARRAY_ASET rb_ary_store
#define RARRAY_PTR rutile_array_slots
#define rb_array_const_ptr RARRAY_CONST_PTR
#define rb_ary_new2 rb_ary_new_capa
#define rb_ary_tmp_new rb_ary_new_capa
#define rb_ary_hidden_new rb_ary_new_capa
#define rb_ary_new3 rb_ary_new_from_args
#define rb_ary_new4 rb_ary_new_from_values
#define rb_ary_resurrect rb_ary_dup
#define RHASH_SIZE rb_hash_size_num
#define RHASH_SET_IFNONE rb_hash_set_ifnone
