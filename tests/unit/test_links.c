#include "link/links.h"
#include "support.h"

/* One kernel, whose file names its module and perhaps its phase. It is launched inside a range if `has_launch`. */
static void expect_owner(arena *scratch, bool has_launch, const char *stated_phase, phase expected)
{
    trace *whole = trace_new(scratch, NULL, 0);
    uint32_t thread = trace_thread(whole, 1, 1);
    name_id module = trace_name(whole, slice_of("encoder/dense")), other = trace_name(whole, slice_of("other"));
    device_event kernel = event_between(50, 60);
    kernel.name = other;
    kernel.attributes =
        trace_attributes(whole, &(attributes){.module = module, .phase = trace_name(whole, slice_of(stated_phase))});
    if (has_launch) {
        kernel.correlation = trace_link(whole, 1);
        trace_add_span(whole, (span){0, 40, other, .thread = thread, .kind = SPAN_RANGE});
        trace_add_span(whole,
                       (span){10, 20, other, .correlation = kernel.correlation, .thread = thread, .kind = SPAN_CALL});
    }
    trace_add_event(whole, kernel);
    ownership owner = link_trace(whole, &(link_options){0})->events[0].owner;
    assert_int_equal(owner.module, module);
    assert_int_equal(owner.phase, expected);
}

static void an_owner_that_the_file_states_wins(arena *scratch)
{
    expect_owner(scratch, true, "backward", PHASE_BACKWARD);
    expect_owner(scratch, false, "backward", PHASE_BACKWARD);
    expect_owner(scratch, true, "", PHASE_FORWARD);
    expect_owner(scratch, false, "no such phase", PHASE_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(an_owner_that_the_file_states_wins)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
