/* Refuses each allocation in turn. The linker sends the library's calls here; see CMakeLists.txt. */
#include <errno.h>
#include <opledger/opledger.h>
#include <sys/mman.h>

#include "support.h"

static size_t allocations, refused; /* counted from 1; 0 refuses none */

void *__real_realloc(void *block, size_t bytes);
void *__real_calloc(size_t count, size_t size);
void *__real_mmap(void *at, size_t bytes, int protection, int flags, int fd, off_t offset);
void *__real_mremap(void *at, size_t old_bytes, size_t bytes, int flags, ...);

static bool refuses(void)
{
    if (++allocations != refused)
        return false;
    errno = ENOMEM;
    return true;
}

void *__wrap_realloc(void *block, size_t bytes)
{
    return refuses() ? NULL : __real_realloc(block, bytes);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return refuses() ? NULL : __real_calloc(count, size);
}

void *__wrap_mmap(void *at, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    return refuses() ? MAP_FAILED : __real_mmap(at, bytes, protection, flags, fd, offset);
}

void *__wrap_mremap(void *at, size_t old_bytes, size_t bytes, int flags, ...)
{
    return refuses() ? MAP_FAILED : __real_mremap(at, old_bytes, bytes, flags);
}

#define EVENT(category, name, ts, dur, args)                                                                           \
    "{\"ph\":\"X\",\"cat\":\"" category "\",\"name\":\"" name "\",\"pid\":1,\"tid\":1,\"ts\":" #ts ",\"dur\":" #dur    \
    ",\"args\":{" args "}}"
#define ON_DEVICE "\"device\":0,\"stream\":7,"

static const char *const events[] = {
    EVENT("user_annotation", "ProfilerStep#1", 10, 90, ""),
    EVENT("python_function", "nn.Module: Linear_0", 11, 20, ""),
    EVENT("cpu_op", "aten::mm", 12, 10, "\"Sequence number\":1,\"Input Dims\":[[2,3]],\"Input type\":[\"float\"]"),
    EVENT("cuda_runtime", "cudaLaunchKernel", 13, 2, "\"correlation\":1"),
    EVENT("kernel", "void gemm<float>(float*)", 16, 5, ON_DEVICE "\"correlation\":1"),
    EVENT("cpu_op", "MmBackward0", 40, 20, "\"Sequence number\":1"),
    EVENT("cuda_runtime", "cudaMemcpyAsync", 41, 2, "\"correlation\":2"),
    EVENT("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", 45, 5, ON_DEVICE "\"correlation\":2,\"bytes\":64"),
    EVENT("novel", "unknown", 70, 1, ""),
};

typedef struct {
    char bytes[16384];
    size_t length;
} output;

static int collect(void *payload, const char *bytes, size_t length)
{
    output *to = payload;
    if (to->length + length >= sizeof to->bytes)
        return 1;
    memcpy(to->bytes + to->length, bytes, length);
    to->length += length;
    return 0;
}

static opl_status answer(const char *path, const char *view, const opl_query *query, output *out)
{
    opl_run *run = NULL;
    opl_table *table = NULL;
    opl_status status =
        opl_open(&run, &path, 1, &(opl_open_options){.size = sizeof(opl_open_options), .threads = 1}, NULL);
    status = status ? status : opl_ask(&table, run, view, query, NULL);
    status = status ? status : opl_table_write(table, "json", collect, out, NULL);
    status = status ? status : opl_table_write(table, "table", collect, out, NULL);
    opl_table_free(table);
    opl_run_free(run);
    return status;
}

static void refuse_each(const char *path, const char *view, opl_query query)
{
    query.size = sizeof query;
    query.screen_width = 100;
    output expected = {0};
    allocations = 0;
    assert_int_equal(answer(path, view, &query, &expected), OPL_OK);
    size_t failures = 0;
    for (size_t turn = 1, total = allocations; turn <= total; turn++) {
        output given = {0};
        allocations = 0;
        refused = turn;
        opl_status status = answer(path, view, &query, &given);
        refused = 0;
        if (status == OPL_OK)
            assert_string_equal(given.bytes, expected.bytes);
        else
            assert_int_equal(status, OPL_ERROR_MEMORY);
        failures += status != OPL_OK;
    }
    assert_true(failures > 0);
}

static const char *tiny_trace(arena *owner, size_t padding)
{
    text document = {.arena = owner};
    text_add(&document, "{\"schemaVersion\":1,\"traceEvents\":[");
    for (size_t i = 0; i < COUNT_OF(events); i++)
        text_printf(&document, "%s%s", i ? "," : "", events[i]);
    text_printf(&document, "],\"padding\":\"%*s\"}", (int)padding, "");
    return temporary_file(owner, text_slice(&document));
}

static void every_view_fails_cleanly_or_is_right(arena *scratch)
{
    static const char *const views[] = {"summary", "layers", "ops", "kernels", "steps", "idle", "copies", "check"};
    const char *path = tiny_trace(scratch, 0);
    for (size_t i = 0; i < COUNT_OF(views); i++)
        refuse_each(path, views[i], (opl_query){0});
    refuse_each(path, "ops", (opl_query){.by = "module,shapes,kernels"});
    refuse_each(path, "kernels", (opl_query){.raw = 1});
    refuse_each(path, "copies", (opl_query){.raw = 1});
}

/* Only large blocks are mapped, and only growing ones remapped. */
static void a_long_value_fails_cleanly_or_is_right(arena *scratch)
{
    refuse_each(tiny_trace(scratch, 5 << 19), "layers", (opl_query){0});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_view_fails_cleanly_or_is_right),
        TEST(a_long_value_fails_cleanly_or_is_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
