#ifndef RUBY_IO_H
#define RUBY_IO_H 1

#include <fcntl.h>
#include <poll.h>
#include <ruby/ruby.h>

enum rb_io_event { RUBY_IO_READABLE = 1, RUBY_IO_PRIORITY = 2, RUBY_IO_WRITABLE = 4 };
typedef enum rb_io_event rb_io_event_t;
#define RB_WAITFD_IN 1
#define RB_WAITFD_PRI 2
#define RB_WAITFD_OUT 4

#define FMODE_READABLE 0x1
#define FMODE_WRITABLE 0x2
#define FMODE_READWRITE (FMODE_READABLE | FMODE_WRITABLE)
#define FMODE_BINMODE 0x4
#define FMODE_SYNC 0x8
#define FMODE_TEXTMODE 0x1000
#define FMODE_EXTERNAL 0x10000

/* How the stream stood when it was last asked for. To write a field changes nothing. */
struct rb_io {
    VALUE self, pathv;
    FILE *stdio_file;
    int fd, mode;
};
struct RFile { rb_io_t *fptr; };
#define RFILE(stream) (&(const struct RFile){rutile_describe_stream(stream)})
#define GetOpenFile(stream, described) rb_io_check_closed((described) = rutile_describe_stream(stream))
#define RB_IO_POINTER GetOpenFile

struct rb_io_encoding {
    rb_encoding *enc, *enc2;
    int ecflags;
    VALUE ecopts;
};

static inline VALUE rb_io_open_descriptor(VALUE klass, int fd, int mode, VALUE path, VALUE timeout, struct rb_io_encoding *given) {
    struct rb_io_encoding none = {NULL, NULL, 0, Qnil}, *encoding = given ? given : &none;
    return rutile_open_descriptor(klass, fd, mode, path, timeout, encoding->enc, encoding->enc2, encoding->ecflags, encoding->ecopts);
}

static inline void rb_io_set_nonblock(rb_io_t *described) {
    if (rb_fd_set_nonblock(described->fd) != 0) rb_sys_fail_str(described->pathv);
}

#define rb_thread_wait_for_single_fd rb_wait_for_single_fd

#endif
