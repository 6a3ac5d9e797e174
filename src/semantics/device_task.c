#include "semantics/device_task.h"

#include "semantics/rule.h"

/* CUDA's A is an array, which lies on the device. XPU's M is host memory that came from malloc(). */
FIRST_MATCH_RULES(copy_directions,
                  {COPY_H2D, NAME_HOLDS_ANY_CASE, "htod|htoa|hosttodevice|host_to_device|host to device|h2d|m2d",
                   "Memcpy HtoD (Pinned -> Device)", "Memcpy DtoH"},
                  {COPY_D2H, NAME_HOLDS_ANY_CASE, "dtoh|atoh|devicetohost|device_to_host|device to host|d2h|d2m",
                   "Memcpy D2M", "Memcpy HtoD"},
                  {COPY_D2D, NAME_HOLDS_ANY_CASE,
                   "dtod|atod|dtoa|atoa|devicetodevice|device_to_device|device to device|d2d", "CopyDeviceToDevice",
                   "Memcpy DtoH"},
                  {COPY_H2H, NAME_HOLDS_ANY_CASE, "htoh|hosttohost|host_to_host|host to host|h2h|m2m|m2h|h2m",
                   "Memcpy HtoH", "Memcpy HtoD"},
                  {COPY_PEER, NAME_HOLDS_ANY_CASE, "ptop|peer|p2p", "Memcpy PtoP (Device -> Device)",
                   "Memcpy DtoD (Device -> Device)"},
                  {COPY_FILL, NAME_HOLDS_ANY_CASE, "memset|fill", "Memset (Device)", "Memcpy"});

FIRST_MATCH_RULES(host_memories,
                  {HOST_MEMORY_PAGEABLE, NAME_HOLDS_ANY_CASE, "pageable|m2d|d2m", "Memcpy HtoD (Pageable -> Device)",
                   "Memcpy H2D"},
                  {HOST_MEMORY_PINNED, NAME_HOLDS_ANY_CASE, "pinned", "Memcpy DtoH (Device -> Pinned)",
                   "Memcpy DtoD (Device -> Device)"});

enum { ON_HOST = 1, ON_DEVICE };

/* Managed memory moves between the two, so it tells nothing. */
FIRST_MATCH_RULES(memory_places, {ON_HOST, NAME_IS_ANY_CASE, "pageable|pinned|host", "Pinned", "managed"},
                  {ON_DEVICE, NAME_IS_ANY_CASE, "device|array|device static|device_static", "device",
                   "managed static"});

FIRST_MATCH_RULES(mtia_tasks, {TASK_NOT_WORK, NAME_STARTS, "event_", "event_record", "pe_exe"},
                  {TASK_NOT_WORK, NAME_HOLDS_ANY_CASE, "wait|sync", "stream_sync", "merge"},
                  {TASK_COPY, NAME_STARTS, "dma", "dma_request", "fc-dtype_Float"});

/* Each meaning is one more than its kind, since 0 stands for no match. */
FIRST_MATCH_RULES(kineto_waits,
                  {1 + WAIT_STREAM_FOR_EVENT, NAME_IS, "Stream Wait Event", "Stream Wait Event", "Stream Sync"},
                  {1 + WAIT_HOST_FOR_EVENT, NAME_IS, "Event Sync", "Event Sync", "Stream Wait Event"},
                  {1 + WAIT_HOST_FOR_STREAM, NAME_IS, "Stream Sync", "Stream Sync", "Context Sync"},
                  {1 + WAIT_HOST_FOR_DEVICE, NAME_IS, "Context Sync", "Context Sync", "Unknown Sync"});

copy_direction copy_direction_in(slice name)
{
    return meaning_of(&copy_directions, name);
}

host_memory host_memory_in(slice name)
{
    return meaning_of(&host_memories, name);
}

copy_direction copy_direction_between(slice from, slice to)
{
    static const copy_direction directions[ON_DEVICE + 1][ON_DEVICE + 1] = {
        [ON_HOST] = {[ON_HOST] = COPY_H2H, [ON_DEVICE] = COPY_H2D},
        [ON_DEVICE] = {[ON_HOST] = COPY_D2H, [ON_DEVICE] = COPY_D2D}};
    return directions[meaning_of(&memory_places, from)][meaning_of(&memory_places, to)];
}

/* One pageable end is enough to make the driver stage the copy. */
host_memory host_memory_between(slice from, slice to)
{
    host_memory source = host_memory_in(from), target = host_memory_in(to);
    return !source || target == HOST_MEMORY_PAGEABLE ? target : source;
}

task_kind mtia_task_of(slice name)
{
    return meaning_of(&mtia_tasks, name);
}

const char *kineto_wait_name(wait_kind kind)
{
    static const char *const words[] = {[WAIT_STREAM_FOR_EVENT] = "Stream Wait Event",
                                        [WAIT_HOST_FOR_EVENT] = "Event Sync",
                                        [WAIT_HOST_FOR_STREAM] = "Stream Sync",
                                        [WAIT_HOST_FOR_DEVICE] = "Context Sync"};
    return words[kind];
}

bool kineto_wait_kind(slice name, wait_kind *kind)
{
    unsigned meaning = meaning_of(&kineto_waits, name);
    if (meaning)
        *kind = meaning - 1;
    return meaning;
}
