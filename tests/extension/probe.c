/* The parts of the API that lean hardest on the collector, the scheduler and heaps. */
#include <ruby.h>
#include <ruby/encoding.h>
#include <ruby/thread.h>
#include <ruby/util.h>

static VALUE registry;
static long freed, counter;

typedef struct { VALUE item; } box;
static void mark_box(void *data) { rb_gc_mark(((box *)data)->item); }
static void free_box(void *data) { freed++, xfree(data); }
static const rb_data_type_t plain_type = {"plain", {mark_box, free_box}};
static const rb_data_type_t guarded_type = {"guarded", {mark_box, free_box}, &plain_type, 0, RUBY_TYPED_WB_PROTECTED | RUBY_TYPED_FREE_IMMEDIATELY};

static box *unbox(VALUE self) { return rb_check_typeddata(self, &plain_type); }
static VALUE allocate_plain(VALUE klass) { box *it; return TypedData_Make_Struct(klass, box, &plain_type, it); }
static VALUE allocate_guarded(VALUE klass) { box *it; return TypedData_Make_Struct(klass, box, &guarded_type, it); }
static VALUE get(VALUE self) { return ((box *)DATA_PTR(self))->item; }
static VALUE put_plainly(VALUE self, VALUE item) { return unbox(self)->item = item; }
static VALUE put_guarded(VALUE self, VALUE item) { return RB_OBJ_WRITE(self, &unbox(self)->item, item); }
static VALUE count_freed(VALUE self) { return LONG2NUM(freed); }

/* Only C's stack and registers hold the Strings while the block runs. */
static VALUE hold(VALUE self) {
    VALUE first = rb_sprintf("%0200d", 1), rest[3];
    for (int at = 0; at < 3; at++) rest[at] = rb_sprintf("held %d", at);
    rb_yield(Qnil);
    return rb_ary_new_from_args(4, first, rest[0], rest[1], rest[2]);
}

static VALUE churn(VALUE self, VALUE count) {
    VALUE last = Qnil;
    for (long at = 0; at < NUM2LONG(count); at++) last = rb_str_new(NULL, 1000);
    return last;
}

static VALUE fill_in_two_steps(VALUE self) {
    VALUE text = rb_str_buf_new(6);
    memcpy(RSTRING_PTR(text), "abc", 3);
    memcpy(RSTRING_PTR(text) + 3, "d\xc3\xa9", 3);
    rb_str_set_len(text, 6);
    return rb_enc_associate(text, rb_utf8_encoding());
}

static VALUE c_length(VALUE self, VALUE text) { return SIZET2NUM(strlen(StringValuePtr(text))); }

static VALUE negate_all(VALUE self, VALUE flags) {
    VALUE *slots = RARRAY_PTR(flags);
    for (long at = 0; at < RARRAY_LEN(flags); at++) slots[at] = slots[at] == Qfalse ? Qtrue : Qfalse;
    return flags;
}

static VALUE count_false(VALUE self, VALUE flags) {
    long count = 0;
    for (long at = 0; at < RARRAY_LEN(flags); at++) count += RARRAY_CONST_PTR(flags)[at] == Qfalse;
    return LONG2NUM(count);
}

static VALUE note_end(VALUE log) { return rb_ary_push(log, ID2SYM(rb_intern("ensured"))); }
static VALUE ensuring(VALUE self, VALUE log) { return rb_ensure(rb_yield, Qnil, note_end, log); }

static VALUE stop_at_negative(RB_BLOCK_CALL_FUNC_ARGLIST(item, unused)) {
    if (NUM2INT(item) < 0) rb_iter_break_value(item);
    return rb_yield(item);
}
static VALUE until_negative(VALUE self, VALUE items) { return rb_block_call(items, rb_intern("each"), 0, NULL, stop_at_negative, Qnil); }

static void *yield_nothing(void *unused) { return (void *)rb_yield(Qnil); }
static void *call_back(void *unused) { return rb_thread_call_with_gvl(yield_nothing, NULL); }
static VALUE yield_from_pool(VALUE self) { return (VALUE)rb_thread_call_without_gvl(call_back, NULL, RUBY_UBF_IO, NULL); }
static void *doze(void *unused) { return pause(), NULL; }
static VALUE block(VALUE self) { return rb_thread_call_without_gvl(doze, NULL, RUBY_UBF_IO, NULL), Qnil; }

static VALUE recurse(VALUE self) { return rb_ary_new_from_args(1, rb_funcall(self, rb_intern("recurse"), 0)); }
static VALUE next(VALUE self) { return LONG2NUM(++counter); }
static VALUE registered(VALUE self) { return registry; }
static VALUE greeting(VALUE self) { return rb_str_new_cstr("from C"); }

void Init_probe(void) {
    VALUE probe = rb_define_module("Probe");
    VALUE plain = rb_define_class_under(probe, "Plain", rb_cObject), guarded = rb_define_class_under(probe, "Guarded", plain);
    rb_global_variable(&registry);
    registry = rb_ary_new_from_args(1, rb_str_new_cstr("registered"));
    rb_define_alloc_func(plain, allocate_plain);
    rb_define_alloc_func(guarded, allocate_guarded);
    rb_define_method(plain, "item", get, 0);
    rb_define_method(plain, "item=", put_plainly, 1);
    rb_define_method(guarded, "item=", put_guarded, 1);
    rb_define_const(probe, "SAMPLE", allocate_plain(plain));
#define OFFER(name, arity) rb_define_module_function(probe, #name, name, arity)
    OFFER(count_freed, 0), OFFER(hold, 0), OFFER(churn, 1), OFFER(fill_in_two_steps, 0), OFFER(c_length, 1);
    OFFER(negate_all, 1), OFFER(count_false, 1), OFFER(ensuring, 1), OFFER(until_negative, 1), OFFER(yield_from_pool, 0);
    OFFER(block, 0), OFFER(recurse, 0), OFFER(next, 0), OFFER(registered, 0), OFFER(greeting, 0);
}
