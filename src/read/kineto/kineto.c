/* The members of a Kineto file beside its events, and what is left to do once those are read. */
#include "read/kineto/kineto.h"

static void read_device_properties(trace *whole, json_token devices)
{
    json_cursor each = json_enter(devices);
    for (json_token device; json_next_element(&each, &device);) {
        int64_t id = json_integer_or(json_get(device, "id"), -1);
        if (id < 0 || id > INT32_MAX)
            continue;
        trace_name_device(whole, (int32_t)id, json_text(json_get(device, "name"), &whole->scratch));
        trace_describe_device(whole, (int32_t)id,
                              device_properties_of(json_integer_or(json_get(device, "totalGlobalMem"), 0),
                                                   json_integer_or(json_get(device, "numSms"), 0),
                                                   json_integer_or(json_get(device, "computeMajor"), 0),
                                                   json_integer_or(json_get(device, "computeMinor"), 0)));
    }
}

static int64_t count_or_unknown(json_token token)
{
    int64_t number = json_integer_or(token, -1);
    return number >= 0 && number <= INT32_MAX ? number : UNKNOWN;
}

static unsigned option_named(slice key)
{
    return slice_is(key, "record_shapes")    ? CAPTURED_SHAPES
           : slice_is(key, "with_stack")     ? CAPTURED_STACKS
           : slice_is(key, "profile_memory") ? CAPTURED_MEMORY
                                             : 0;
}

static taking take_member(trace *whole, slice key, json_token member)
{
    int64_t number = json_integer_or(member, 0);
    /* PaddlePaddle has this key too, with a string. */
    if (slice_is(key, "schemaVersion"))
        return member.type == JSON_NUMBER ? TAKEN_AS_PROOF : NOT_TAKEN;
    if (slice_is(key, "deviceProperties")) {
        read_device_properties(whole, member);
    } else if (slice_is(key, "distributedInfo")) {
        whole->rank = count_or_unknown(json_get(member, "rank"));
        whole->world_size = count_or_unknown(json_get(member, "world_size"));
    } else if (slice_is(key, "baseTimeNanoseconds")) {
        whole->epoch_ns = time_in_range(number) ? number : 0;
    } else if (slice_is(key, "opledger_step_ns")) {
        whole->measured_step_ns = number > 0 && number <= LONGEST_EVENT_NS ? number : 0;
    } else if (slice_is(key, "opledger_stacks")) {
        kineto_take_outline(whole, member);
    } else if (slice_is(key, "opledger_profiler")) {
        for (profiler_kind each = 0; each < PROFILER_COUNT; each++)
            whole->profiler = slice_is(json_slice(member), profiler_keys[each]) ? each : whole->profiler;
    } else if (option_named(key)) {
        whole->capture_options |= number || slice_is(json_slice(member), "true") ? option_named(key) : 0;
    } else {
        return NOT_TAKEN;
    }
    return TAKEN;
}

static bool recognise(const event_set *file, bool has_pytorch_events)
{
    (void)file;
    return has_pytorch_events;
}

static void finish(const reading *job, event_set *rank)
{
    (void)job;
    if (!rank->trace->profiler)
        rank->trace->profiler = PROFILER_KINETO;
    rank->trace->module_hint = "record with `with_stack=True`";
    rank->trace->op_hint = "add `ProfilerActivity.CPU` to the profiler's activities";
    note_unused_intervals(rank, 0);
    kineto_tie_calls_to_ops(rank);
    kineto_borrow_frames(rank->trace);
}

const dialect kineto_dialect = {
    .take_interval = kineto_take_interval, .take_member = take_member, .recognise = recognise, .finish = finish};
