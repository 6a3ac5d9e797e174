/* Usage: cupti_cost LAUNCHES, under `opledger record`, linked with the tests' stand-in for libcupti.
 *
 * Prints the records, the nanoseconds that the module spent on them, and its calls of the allocator. The time is the
 * processor's, in the kernel too, for all that it takes to lend a buffer, read it, write the file and zero the buffer
 * again. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../tests/programs/stand_in_cupti.h"
#include "attach/cuda/cupti.h"

/* A large model's step has a few hundred different kernels, whose mangled names run to hundreds of bytes. */
enum { NAMES = 300, NAME_BYTES = 200, LAUNCH_ID = 211, KERNEL_BYTES = 216, CALL_BYTES = 40 };

int cuptiActivityFlushAll(uint32_t flags);
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static atomic_long allocations;

void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    allocations++;
    return __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    allocations++;
    return __libc_realloc(ptr, size);
}

static void launch(long count)
{
    static char names[NAMES][NAME_BYTES + 1];
    static uint32_t correlation;
    union {
        cupti_kernel kernel;
        cupti_call call;
        char bytes[KERNEL_BYTES];
    } one = {0};
    while (count--) {
        char *name = names[++correlation % NAMES];
        if (!*name)
            snprintf(name, sizeof *names, "kernel_%0*u", NAME_BYTES - (int)strlen("kernel_"), correlation);
        uint64_t now_ns = 10000 * (uint64_t)correlation;
        one.kernel = (cupti_kernel){.kind = ACTIVITY_KERNEL,
                                    .start = now_ns + 6000,
                                    .end = now_ns + 9000,
                                    .correlation = correlation,
                                    .name = name};
        stand_in.record(&one, KERNEL_BYTES);
        one.call = (cupti_call){ACTIVITY_RUNTIME_CALL, LAUNCH_ID, now_ns, now_ns + 4000, 0, 1, correlation};
        stand_in.record(&one, CALL_BYTES);
    }
    cuptiActivityFlushAll(0);
}

int main(int count, char **arguments)
{
    const char *module = getenv("CUDA_INJECTION64_PATH");
    if (count != 2 || !module)
        return 2;
    long launches = strtol(arguments[1], NULL, 10);
    stand_in.name_call(DOMAIN_RUNTIME, LAUNCH_ID, "cudaLaunchKernel_v7000");
    ((int (*)(void))dlsym(dlopen(module, RTLD_NOW), "InitializeInjection"))();
    launch(NAMES); /* Each name is copied once. */
    long allocations_before = allocations;
    int64_t before_ns = stand_in.client_ns();
    launch(launches - NAMES);
    long allocated = allocations - allocations_before;
    printf("%ld %lld %ld\n", 2 * (launches - NAMES), (long long)(stand_in.client_ns() - before_ns), allocated);
    return 0;
}
