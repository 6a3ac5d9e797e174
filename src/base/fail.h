/* Errors unwind to the innermost attempt() of the thread. Nothing leaks on the way, because every allocation, file
 * and handle belongs to an arena. Never unwind through another library's frames or while holding a lock: put an
 * attempt() inside the callback or the critical section. */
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

_Noreturn void fail(failure_kind kind, const char *format, ...) PRINTF_LIKE(2);
_Noreturn void fail_again(const failure *caught);
_Noreturn void fail_out_of_memory(void);

/* strerror() for any thread; valid until that thread's next call. */
const char *errno_text(int number);

#endif
