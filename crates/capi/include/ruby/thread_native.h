/* A heap's threads share an OS thread, so none of these locks may be held while Ruby runs. */
#ifndef RUBY_THREAD_NATIVE_H
#define RUBY_THREAD_NATIVE_H 1

#include <pthread.h>
#include <ruby/ruby.h>

typedef pthread_t rb_nativethread_id_t;
typedef pthread_mutex_t rb_nativethread_lock_t;
typedef pthread_cond_t rb_nativethread_cond_t;

#define rb_nativethread_self pthread_self
#define rb_native_mutex_initialize(lock) ((void)pthread_mutex_init((lock), NULL))
#define rb_native_mutex_destroy(lock) ((void)pthread_mutex_destroy(lock))
#define rb_native_mutex_lock(lock) ((void)pthread_mutex_lock(lock))
#define rb_native_mutex_unlock(lock) ((void)pthread_mutex_unlock(lock))
#define rb_native_mutex_trylock pthread_mutex_trylock
#define rb_nativethread_lock_initialize rb_native_mutex_initialize
#define rb_nativethread_lock_destroy rb_native_mutex_destroy
#define rb_nativethread_lock_lock rb_native_mutex_lock
#define rb_nativethread_lock_unlock rb_native_mutex_unlock
#define rb_native_cond_initialize(condition) ((void)pthread_cond_init((condition), NULL))
#define rb_native_cond_destroy(condition) ((void)pthread_cond_destroy(condition))
#define rb_native_cond_signal(condition) ((void)pthread_cond_signal(condition))
#define rb_native_cond_broadcast(condition) ((void)pthread_cond_broadcast(condition))
#define rb_native_cond_wait(condition, lock) ((void)pthread_cond_wait((condition), (lock)))

#endif
