/* What any value is. A cell's header is read in place, and the rest is asked of Rutile. */

#define Qfalse ((VALUE)RUBY_Qfalse)
#define Qnil ((VALUE)RUBY_Qnil)
#define Qtrue ((VALUE)RUBY_Qtrue)
#define Qundef ((VALUE)RUBY_Qundef)

#define T_NONE RUBY_T_NONE
#define T_OBJECT RUBY_T_OBJECT
#define T_CLASS RUBY_T_CLASS
#define T_MODULE RUBY_T_MODULE
#define T_FLOAT RUBY_T_FLOAT
#define T_STRING RUBY_T_STRING
#define T_REGEXP RUBY_T_REGEXP
#define T_ARRAY RUBY_T_ARRAY
#define T_HASH RUBY_T_HASH
#define T_STRUCT RUBY_T_STRUCT
#define T_BIGNUM RUBY_T_BIGNUM
#define T_FILE RUBY_T_FILE
#define T_DATA RUBY_T_DATA
#define T_MATCH RUBY_T_MATCH
#define T_COMPLEX RUBY_T_COMPLEX
#define T_RATIONAL RUBY_T_RATIONAL
#define T_NIL RUBY_T_NIL
#define T_TRUE RUBY_T_TRUE
#define T_FALSE RUBY_T_FALSE
#define T_SYMBOL RUBY_T_SYMBOL
#define T_FIXNUM RUBY_T_FIXNUM
#define T_UNDEF RUBY_T_UNDEF
#define T_IMEMO RUBY_T_IMEMO
#define T_NODE RUBY_T_NODE
#define T_ICLASS RUBY_T_ICLASS
#define T_ZOMBIE RUBY_T_ZOMBIE
#define T_MOVED RUBY_T_MOVED
#define T_MASK RUBY_T_MASK

#define RUTILE_FIELD(type, cell, name) (*(type *)((char *)(cell) + RUTILE_##name##_AT))

RUTILE_INLINE bool RB_TEST(VALUE value) { return (value & ~Qnil) != 0; }
RUTILE_INLINE bool RB_NIL_P(VALUE value) { return value == Qnil; }
RUTILE_INLINE bool RB_UNDEF_P(VALUE value) { return value == Qundef; }
RUTILE_INLINE bool RB_NIL_OR_UNDEF_P(VALUE value) { return value == Qnil || value == Qundef; }
RUTILE_INLINE bool RB_FIXNUM_P(VALUE value) { return value & 1; }
RUTILE_INLINE bool RB_FLONUM_P(VALUE value) { return (value & 3) == 2; }
RUTILE_INLINE bool RB_SYMBOL_P(VALUE value) { return (value & 0xff) == RUTILE_SYMBOL_TAG; }
RUTILE_INLINE bool RB_IMMEDIATE_P(VALUE value) { return value & 7; }
RUTILE_INLINE bool RB_SPECIAL_CONST_P(VALUE value) { return (value & 7) || !value; }
RUTILE_INLINE VALUE rb_special_const_p(VALUE value) { return RB_SPECIAL_CONST_P(value) ? Qtrue : Qfalse; }
RUTILE_INLINE bool rutile_has_kind(VALUE value, int kind) { return !RB_SPECIAL_CONST_P(value) && RUTILE_FIELD(uint8_t, value, KIND) == kind; }
RUTILE_INLINE bool RB_FLOAT_TYPE_P(VALUE value) { return RB_FLONUM_P(value) || rutile_has_kind(value, RUTILE_KIND_FLOAT); }
RUTILE_INLINE bool RB_INTEGER_TYPE_P(VALUE value) { return RB_FIXNUM_P(value) || rutile_has_kind(value, RUTILE_KIND_BIGINTEGER); }

RUTILE_INLINE bool RB_TYPE_P(VALUE value, int type) {
    switch (type) {
    case T_NIL: return value == Qnil;
    case T_TRUE: return value == Qtrue;
    case T_FALSE: return value == Qfalse;
    case T_FIXNUM: return RB_FIXNUM_P(value);
    case T_SYMBOL: return RB_SYMBOL_P(value);
    case T_FLOAT: return RB_FLOAT_TYPE_P(value);
    case T_STRING: return rutile_has_kind(value, RUTILE_KIND_STRING);
    case T_ARRAY: return rutile_has_kind(value, RUTILE_KIND_ARRAY);
    case T_HASH: return rutile_has_kind(value, RUTILE_KIND_HASH);
    case T_BIGNUM: return rutile_has_kind(value, RUTILE_KIND_BIGINTEGER);
    default: return (int)rb_type(value) == type;
    }
}

static inline enum ruby_value_type rutile_type(VALUE value) {
    if (RB_FIXNUM_P(value)) return T_FIXNUM;
    if (RB_SPECIAL_CONST_P(value)) {
        if (RB_FLONUM_P(value)) return T_FLOAT;
        if (RB_SYMBOL_P(value)) return T_SYMBOL;
        return value == Qnil ? T_NIL : value == Qtrue ? T_TRUE : value == Qfalse ? T_FALSE : T_UNDEF;
    }
    switch (RUTILE_FIELD(uint8_t, value, KIND)) {
    case RUTILE_KIND_STRING: return T_STRING;
    case RUTILE_KIND_ARRAY: return T_ARRAY;
    case RUTILE_KIND_HASH: return T_HASH;
    default: return rb_type(value);
    }
}

RUTILE_INLINE void Check_Type(VALUE value, int type) {
    if (type == T_DATA || !RB_TYPE_P(value, type)) rb_check_type(value, type);
}

#define rb_type(value) rutile_type(value)
#define rb_type_p RB_TYPE_P
#define TYPE(value) ((int)rutile_type((VALUE)(value)))
#define BUILTIN_TYPE rutile_type
#define RB_BUILTIN_TYPE rutile_type
#define RTEST(value) RB_TEST((VALUE)(value))
#define NIL_P(value) RB_NIL_P((VALUE)(value))
#define FIXNUM_P RB_FIXNUM_P
#define FLONUM_P RB_FLONUM_P
#define SYMBOL_P RB_SYMBOL_P
#define STATIC_SYM_P RB_SYMBOL_P
#define RB_STATIC_SYM_P RB_SYMBOL_P
#define RB_DYNAMIC_SYM_P(value) ((void)(value), false)
#define IMMEDIATE_P RB_IMMEDIATE_P
#define SPECIAL_CONST_P RB_SPECIAL_CONST_P
#define CLASS_OF(value) rb_class_of((VALUE)(value))
#define RBASIC_CLASS CLASS_OF
#define RCLASS_SUPER rb_class_get_superclass

/* The one flag that there is. */
#define RUBY_FL_FREEZE (1 << 11)
#define FL_FREEZE RUBY_FL_FREEZE
#define FL_USHIFT 12
#define FL_USER0 (1 << FL_USHIFT)
RUTILE_INLINE bool RB_OBJ_FROZEN(VALUE value) { return RB_SPECIAL_CONST_P(value) || (RUTILE_FIELD(uint8_t, value, FLAGS) & RUTILE_FROZEN); }
RUTILE_INLINE VALUE RB_FL_TEST(VALUE value, VALUE flags) { return !RB_SPECIAL_CONST_P(value) && RB_OBJ_FROZEN(value) ? flags & FL_FREEZE : 0; }
#define RB_FL_ABLE(value) (!RB_SPECIAL_CONST_P(value))
#define FL_ABLE RB_FL_ABLE
#define FL_TEST RB_FL_TEST
#define FL_TEST_RAW RB_FL_TEST
#define RB_FL_TEST_RAW RB_FL_TEST
#define OBJ_FROZEN RB_OBJ_FROZEN
#define OBJ_FROZEN_RAW RB_OBJ_FROZEN
#define RB_OBJ_FROZEN_RAW RB_OBJ_FROZEN
#define RB_OBJ_FREEZE(value) ((void)rb_obj_freeze((VALUE)(value)))
#define OBJ_FREEZE RB_OBJ_FREEZE
#define OBJ_FREEZE_RAW RB_OBJ_FREEZE
#define RB_OBJ_FREEZE_RAW RB_OBJ_FREEZE
#define rb_obj_freeze_inline RB_OBJ_FREEZE
#define rb_check_frozen_inline rb_check_frozen
#define OBJ_INIT_COPY(copy, original) ((copy) != (original) && (rb_obj_init_copy((copy), (original)), 1))

/* A copy, which cannot be written. */
struct RBasic { VALUE flags, klass; };
#define RBASIC(value) (&(const struct RBasic){(VALUE)rutile_type((VALUE)(value)) | RB_FL_TEST((VALUE)(value), FL_FREEZE), CLASS_OF(value)})

static inline void rutile_set_flags(VALUE value, VALUE flags) {
    if (flags & FL_FREEZE) rb_obj_freeze(value);
    if (flags != RBASIC(value)->flags) rb_raise(rb_eNotImpError, "an object's flags can't be changed, except to freeze it");
}
#define RBASIC_SET_FLAGS rutile_set_flags

/* Nothing here is hidden from ObjectSpace, or moves. */
RUTILE_INLINE VALUE rb_obj_hide(VALUE value) { return value; }
#define rb_obj_reveal(value, klass) rb_obj_hide(((void)(klass), (value)))

RUTILE_INLINE VALUE rutile_id2sym(ID id) {
    return id < RUTILE_FIRST_SYMBOL_ID ? rb_id2sym(id) : (id - RUTILE_FIRST_SYMBOL_ID) << 32 | RUTILE_SYMBOL_TAG;
}
#define ID2SYM rutile_id2sym
#define RB_ID2SYM rutile_id2sym
#define SYM2ID rb_sym2id
#define RB_SYM2ID rb_sym2id
#define rb_intern_const rb_intern
#define rb_intern(name) (__builtin_constant_p(name) ? __extension__({ static ID known_; known_ ? known_ : (known_ = (rb_intern)(name)); }) : (rb_intern)(name))
#define CONST_ID(variable, name) ((variable) = rb_intern(name))
#define RUBY_CONST_ID CONST_ID

#define rb_stdin rb_gv_get("$stdin")
#define rb_stdout rb_gv_get("$stdout")
#define rb_stderr rb_gv_get("$stderr")
#define rb_defout rb_stdout
#define rb_fs rb_gv_get("$;")
#define rb_rs rb_gv_get("$/")
#define rb_default_rs rb_interned_str("\n", 1)
#define rb_output_fs rb_gv_get("$,")
#define rb_output_rs rb_gv_get("$\\")
#define ruby_verbose rb_gv_get("$VERBOSE")
#define ruby_debug rb_gv_get("$DEBUG")
#define rb_ractor_stdin() rb_stdin
#define rb_ractor_stdout() rb_stdout
#define rb_ractor_stderr() rb_stderr
#define rb_define_class_variable rb_cv_set
