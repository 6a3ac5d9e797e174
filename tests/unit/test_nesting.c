/* A cursor must find the same open span whichever way it came to a time. */
#include "link/nesting.h"
#include "support.h"

enum { SPANS = 400, LENGTH_NS = 4000, QUESTIONS = 2000 };

static uint32_t open_by_search(const span_order *sorted, int64_t time_ns)
{
    uint32_t latest = NONE;
    for (size_t position = 0; position < sorted->count; position++) {
        const span *each = &sorted->spans[sorted->order[position]];
        if (each->start_ns <= time_ns && time_ns < each->end_ns && each->origin != SPAN_IS_ASYNCHRONOUS)
            latest = sorted->order[position];
    }
    return latest;
}

static int64_t below(uint64_t *state, int64_t limit)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (int64_t)(*state >> 33) % limit;
}

static void jumps_in_time_never_land_in_an_asynchronous_span(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 5; seed++) {
        uint64_t chance = seed;
        arena owner = {0};
        span *spans = NEW_ARRAY(&owner, span, SPANS);
        for (size_t at = 0; at < SPANS; at++) {
            int64_t start_ns = below(&chance, LENGTH_NS);
            spans[at] = (span){.start_ns = start_ns, .end_ns = start_ns + below(&chance, 60), .kind = SPAN_OP};
            spans[at].origin = below(&chance, 4) ? 0 : SPAN_IS_ASYNCHRONOUS;
        }
        span_order sorted = order_spans(&owner, spans, SPANS, 1);
        span_cursor cursor = span_cursor_new(&owner, &sorted);
        for (int question = 0; question < QUESTIONS; question++) {
            int64_t time_ns = below(&chance, LENGTH_NS), until_ns;
            assert_int_equal(span_open_at(&cursor, 0, time_ns, &until_ns), open_by_search(&sorted, time_ns));
        }
        arena_clear(&owner);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(jumps_in_time_never_land_in_an_asynchronous_span)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
