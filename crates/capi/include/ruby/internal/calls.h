/* Defining methods, calling them, and waiting. */

#define UNLIMITED_ARGUMENTS (-1)
#define RB_NO_KEYWORDS 0
#define RB_PASS_KEYWORDS 1
#define RB_PASS_CALLED_KEYWORDS 3
#define RB_SCAN_ARGS_PASS_CALLED_KEYWORDS 0
#define RB_SCAN_ARGS_KEYWORDS 1
#define RB_SCAN_ARGS_LAST_HASH_KEYWORDS 3

#define RUBY_METHOD_FUNC(function) ((VALUE (*)(ANYARGS))(rutile_function)(function))
#define RUTILE_DEFINE(definer, owner, name, function, arity) (definer)((owner), (name), (rutile_function)(function), (arity))
#define rb_define_method(...) RUTILE_DEFINE(rb_define_method, __VA_ARGS__)
#define rb_define_method_id(...) RUTILE_DEFINE(rb_define_method_id, __VA_ARGS__)
#define rb_define_private_method(...) RUTILE_DEFINE(rb_define_private_method, __VA_ARGS__)
#define rb_define_protected_method(...) RUTILE_DEFINE(rb_define_protected_method, __VA_ARGS__)
#define rb_define_singleton_method(...) RUTILE_DEFINE(rb_define_singleton_method, __VA_ARGS__)
#define rb_define_module_function(...) RUTILE_DEFINE(rb_define_module_function, __VA_ARGS__)
#define rb_define_global_function(name, function, arity) (rb_define_global_function)((name), (rutile_function)(function), (arity))

RUTILE_INLINE int rb_check_arity(int given, int min, int max) {
    if (given < min || (max != UNLIMITED_ARGUMENTS && given > max)) rb_error_arity(given, min, max);
    return given;
}


#define rb_funcall2 rb_funcallv
#define rb_funcall3 rb_funcallv_public
#define rb_funcallv_public(...) rb_funcallv_public_kw(__VA_ARGS__, RB_NO_KEYWORDS)
#define rb_funcall_passing_block(...) rb_funcall_passing_block_kw(__VA_ARGS__, RB_NO_KEYWORDS)
#define rb_funcall_with_block(...) rb_funcall_with_block_kw(__VA_ARGS__, RB_NO_KEYWORDS)
#define rb_call_super(...) rb_call_super_kw(__VA_ARGS__, RB_NO_KEYWORDS)
#define rb_obj_call_init(...) rb_obj_call_init_kw(__VA_ARGS__, RB_NO_KEYWORDS)
#define rb_class_new_instance_pass_kw(...) rb_class_new_instance_kw(__VA_ARGS__, RB_PASS_CALLED_KEYWORDS)
#define rb_block_call(...) rb_block_call_kw(__VA_ARGS__, RB_NO_KEYWORDS)
#define rb_proc_call(...) rb_proc_call_kw(__VA_ARGS__, RB_NO_KEYWORDS)
#define rb_proc_call_with_block(...) rb_proc_call_with_block_kw(__VA_ARGS__, RB_NO_KEYWORDS)
#define rb_method_call(...) rb_method_call_kw(__VA_ARGS__, RB_NO_KEYWORDS)
#define rb_enumeratorize_with_size(...) rb_enumeratorize_with_size_kw(__VA_ARGS__, RB_PASS_CALLED_KEYWORDS)
#define rb_enumeratorize(...) rb_enumeratorize_with_size(__VA_ARGS__, NULL)
#define rb_exec_recursive(body, object, data) rb_exec_recursive_paired((body), (object), Qnil, (data))
#define rb_catch(tag, body, data) rb_catch_obj(ID2SYM((rb_intern)(tag)), (body), (data))
#define rb_throw(tag, result) rb_throw_obj(ID2SYM((rb_intern)(tag)), (result))

#define SIZED_ENUMERATOR(object, argc, argv, size) \
    rb_enumeratorize_with_size((object), ID2SYM(rb_frame_this_func()), (argc), (argv), (rb_enumerator_size_func *)(rutile_function)(size))
#define RETURN_SIZED_ENUMERATOR(...) do { if (!rb_block_given_p()) return SIZED_ENUMERATOR(__VA_ARGS__); } while (0)
#define RETURN_ENUMERATOR(object, argc, argv) RETURN_SIZED_ENUMERATOR(object, argc, argv, NULL)

#define RUBY_UBF_IO ((rb_unblock_function_t *)-1)
#define RUBY_UBF_PROCESS RUBY_UBF_IO
#define RB_NOGVL_INTR_FAIL 0x1
#define RB_NOGVL_UBF_ASYNC_SAFE 0x2
#define RB_NOGVL_OFFLOAD_SAFE 0x4

/* A set holds descriptors below FD_SETSIZE. */
static inline void rb_fd_set(int fd, rb_fdset_t *set) {
    if (fd >= FD_SETSIZE) rb_raise(rb_eArgError, "descriptor %d is too large for rb_fd_set", fd);
    FD_SET(fd, set);
}
#define rb_fd_init(set) FD_ZERO(set)
#define rb_fd_zero(set) FD_ZERO(set)
#define rb_fd_term(set) ((void)(set))
#define rb_fd_clr(fd, set) ((fd) < FD_SETSIZE ? (void)FD_CLR((fd), (set)) : (void)0)
#define rb_fd_isset(fd, set) ((fd) < FD_SETSIZE && FD_ISSET((fd), (set)))
#define rb_fd_dup(target, source) ((void)(*(target) = *(source)))
#define rb_fd_ptr(set) (set)
#define rb_fd_max(set) FD_SETSIZE
/* Rutile keeps no highest descriptor. */
#define rb_update_max_fd(fd) ((void)(fd))
#define rb_timespec_now(time) ((void)clock_gettime(CLOCK_REALTIME, (time)))

#define rb_tracearg_from_tracepoint(tracepoint) ((rb_trace_arg_t *)(tracepoint))
#define RUBY_EVENT_NONE 0x0000
#define RUBY_EVENT_LINE 0x0001
#define RUBY_EVENT_CLASS 0x0002
#define RUBY_EVENT_END 0x0004
#define RUBY_EVENT_CALL 0x0008
#define RUBY_EVENT_RETURN 0x0010
#define RUBY_EVENT_C_CALL 0x0020
#define RUBY_EVENT_C_RETURN 0x0040
#define RUBY_EVENT_RAISE 0x0080
#define RUBY_EVENT_ALL 0x00ff
#define RUBY_EVENT_B_CALL 0x0100
#define RUBY_EVENT_B_RETURN 0x0200
#define RUBY_EVENT_THREAD_BEGIN 0x0400
#define RUBY_EVENT_THREAD_END 0x0800
#define RUBY_EVENT_FIBER_SWITCH 0x1000
#define RUBY_EVENT_SCRIPT_COMPILED 0x2000
#define RUBY_EVENT_RESCUE 0x4000
