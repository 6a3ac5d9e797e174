/* cmocka, an arena and an attempt() around each test, and seeded random numbers. */
#ifndef OPL_TESTS_SUPPORT_H
#define OPL_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>
#undef fail /* the library has a function of that name */

#include "base/text.h"

static uint64_t random_state;

/* SplitMix64. */
static inline uint64_t random_bits(void)
{
    uint64_t bits = random_state += 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

static inline unsigned random_below(size_t bound)
{
    return (unsigned)(random_bits() % bound);
}

#define RANDOM_OF(array) ((array)[random_below(COUNT_OF(array))])

typedef struct {
    void (*body)(arena *scratch);
    arena scratch;
} test_run;

static inline void call_test(void *context)
{
    test_run *test = context;
    test->body(&test->scratch);
}

static inline void run_attempted(void **state)
{
    test_run *test = *state;
    failure caught;
    random_state = 1;
    bool succeeded = attempt(call_test, test, &caught);
    arena_clear(&test->scratch);
    if (!succeeded)
        print_error("%s\n", caught.message);
    assert_true(succeeded);
}

#define TEST(function)                                                                                                 \
    {                                                                                                                  \
        .name = #function, .test_func = run_attempted, .initial_state = &(test_run)                                    \
        {                                                                                                              \
            .body = function                                                                                           \
        }                                                                                                              \
    }

static inline void remove_file(void *path)
{
    unlink(path);
}

/* The path of a file that lasts as long as the arena. */
static inline const char *temporary_file(arena *owner, slice contents)
{
    const char *folder = getenv("TMPDIR");
    char *path = arena_printf(owner, "%s/opledger-test-XXXXXX", folder ? folder : "/tmp");
    arena_defer(owner, remove_file, path);
    int fd = mkstemp(path);
    assert_true(fd >= 0);
    assert_int_equal(write(fd, contents.at, contents.length), contents.length);
    close(fd);
    return path;
}

#endif
