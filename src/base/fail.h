/* Errors. fail() does not return: like an exception, it jumps to the thread's innermost attempt(), which hands its
 * caller the message. Every entry to the library and every job of a thread runs inside an attempt().
 *
 * Nothing leaks on the way, because every allocation, file and handle belongs to an arena. Never jump through
 * another library's frames or past a held lock: put an attempt() inside the callback, or use with_lock(). An
 * attempt() costs one setjmp(), and code that succeeds pays nothing more. */
#ifndef OPL_BASE_FAIL_H
#define OPL_BASE_FAIL_H

#include <stdbool.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, (format_at), (format_at) + 1)))

typedef enum {
    FAIL_INPUT = 1,   /* a file could not be read or written, or lacks what was asked for */
    FAIL_USAGE,       /* the question itself is wrong */
    FAIL_NOT_A_TRACE, /* readable, but of no format that we know */
    FAIL_MEMORY,
    FAIL_CANCELLED,
} failure_kind;

typedef struct {
    failure_kind kind;
    char message[1024];
} failure;

/* Runs body(context). Returns false, with *out filled, if it failed. */
bool attempt(void (*body)(void *), void *context, failure *out);

/* The message is one line for the user: the file, the place, and what to do about it. */
_Noreturn void fail(failure_kind kind, const char *format, ...) PRINTF_LIKE(2);

/* Passes a failure that attempt() caught on to the next attempt() outwards. */
_Noreturn void fail_again(const failure *caught);

_Noreturn void fail_out_of_memory(void);

/* strerror() for any thread; valid until that thread's next call. */
const char *errno_text(int number);

#endif
