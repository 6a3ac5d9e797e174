/* Usage: plug_in OUTPUT.opl. One collector that counts joules, and one that declines. Prints what they are told. */
#undef NDEBUG
#include <assert.h>
#include <opledger/record.h>
#include <stdio.h>
#include <stdlib.h>

static int64_t meter;
static int skips;

static int initialise(void **state, void *context, opl_capture *capture, const char *const *devices, size_t count)
{
    if (!context) {
        opl_capture_note(capture, "there is no thermometer");
        return 1;
    }
    for (size_t at = 0; at < count; at++)
        printf("device %s\n", devices[at]);
    *state = context;
    return 0;
}

static void *start(void *state)
{
    int64_t *before = skips ? NULL : malloc(sizeof *before);
    if (before)
        *before = *(int64_t *)state;
    return before;
}

static size_t stop(void *state, void *token, opl_count *counts, size_t capacity)
{
    assert(capacity);
    counts[0] = (opl_count){opl_intern("joules"), *(int64_t *)state - *(int64_t *)token};
    free(token);
    return 1;
}

static void release(void *state)
{
    assert(state == &meter);
    puts("released");
}

static void op(const char *name, int joules)
{
    opl_begin(OPL_OP, opl_intern(name));
    meter += joules;
    opl_end();
}

int main(int argc, char **argv)
{
    assert(argc == 2 && opl_device_add("npu0", NULL) >= 0);
    opl_collector energy = {sizeof energy, &meter, initialise, start, stop, release}, declining = energy;
    declining.context = NULL;
    opl_capture_options options = {
        .size = sizeof options, .collectors = (const opl_collector *[]){&energy, &declining}, .collector_count = 2};
    opl_capture *capture;
    assert(!opl_capture_start(&capture, argv[1], &options));
    op("conv", 5);
    op("conv", 7);
    op("free", 0);
    skips = 1;
    op("skipped", 100);
    puts("stopping");
    assert(!opl_capture_stop(capture));
    op("conv", 1000);
    return 0;
}
