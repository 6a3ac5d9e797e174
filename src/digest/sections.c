/* The one list of a digest's sections, with what makes a stored row of each safe to use. */
#include "digest/sections.h"

#include "link/memory/history.h"
#include "semantics/collective.h"
#include "semantics/kernel_class.h"

static bool is_time(int64_t amount)
{
    return amount >= 0 && amount < TIME_LIMIT_NS;
}

static bool is_amount_or_unknown(int64_t amount)
{
    return amount >= 0 || amount == UNKNOWN;
}

/* Defines sound_NAME() from a condition on `row`, which may also look at the `whole` digest. */
#define SOUND(name, type, ...)                                                                                         \
    static bool sound_##name(const digest *whole, const void *bytes)                                                   \
    {                                                                                                                  \
        const __typeof__(type) *row = bytes;                                                                           \
        (void)whole;                                                                                                   \
        return __VA_ARGS__;                                                                                            \
    }

// clang-format off
SOUND(header, digest_header, row->rank == UNKNOWN || (row->rank >= 0 && row->rank <= INT32_MAX))
SOUND(site, site, row->role <= SITE_IDLE && row->device >= -1)
SOUND(device, device_info, row->id >= 0)
SOUND(step, digest_step, row->number >= 0 && row->host_ns >= 0 && time_in_range(row->start_ns))
SOUND(cell, cell, row->count >= 0 && row->count <= UINT32_MAX && row->total_ns >= 0 && row->own_ns >= 0)
SOUND(duration, int64_t, is_time(*row))
SOUND(collective, collective, is_time(row->device_ns) && is_time(row->exposed_ns) &&
      is_amount_or_unknown(row->group_size) && is_amount_or_unknown(row->sequence) &&
      is_amount_or_unknown(row->peer_wait_ns))
SOUND(micro_batch, micro_batch, row->key.stage >= -1 && row->forward_ns >= 0 && row->backward_ns >= 0 && row->wait_ns >= 0)
SOUND(anomaly, anomaly, row->count >= 0)
SOUND(form, call_form, row->flops >= 0 && row->bytes >= 0)
SOUND(timed_calls, timed_calls, row->key.form < whole->forms.count && row->calls > 0 && row->time_ns > 0)
SOUND(stated_total, stated_total, is_time(row->total_ns))
SOUND(sync, sync_total, row->count > 0 && row->count <= UINT32_MAX && row->wait_ns >= 0)
SOUND(served_step, served_step, is_amount_or_unknown(row->gap_ns) && row->before_ns >= 0 && row->after_ns >= 0 &&
      row->stalled_ns >= 0)
SOUND(block_total, block_total, row->device_ns >= 0)

#define SECTION(field, ...) \
    {.tag = #field, .offset = offsetof(digest, field), .row_size = sizeof *((digest *)0)->field.at, __VA_ARGS__}
#define CODE(type, field, count, fallback) {offsetof(type, field), sizeof ((type *)0)->field, count, fallback}

/* Version 1 stored the first twelve in this order, without tags, so new ones go at the end. */
const digest_section digest_sections[] = {
    SECTION(devices, .name_words = WORD_OF(device_info, name), .is_sound = sound_device),
    SECTION(steps, .name_words = WORD_OF(digest_step, name), .is_sound = sound_step,
            .codes = {CODE(digest_step, batch.kind, STEP_KIND_COUNT, STEP_PLAIN)}),
    SECTION(cells, .site_words = WORD_OF(cell, key.site), .step_words = WORD_OF(cell, key.step), .is_sound = sound_cell),
    SECTION(durations, .needs = NEED_DURATIONS, .is_sound = sound_duration),
    SECTION(measures, .name_words = WORD_OF(measure, key.name), .cell_words = WORD_OF(measure, key.cell)),
    SECTION(hosts, .name_words = WORD_OF(step_host, compiler)),
    SECTION(worst_gaps, .name_words = WORD_OF(worst_gap, holder) | WORD_OF(worst_gap, source) |
                                      WORD_OF(worst_gap, library_source),
            .cell_words = WORD_OF(worst_gap, cell)),
    SECTION(collectives, .name_words = WORD_OF(collective, group) | WORD_OF(collective, members),
            .cell_words = WORD_OF(collective, cell), .is_sound = sound_collective,
            .codes = {CODE(collective, type, COLLECTIVE_COUNT, COLLECTIVE_UNKNOWN),
                      CODE(collective, direction, TRANSFER_RECEIVE + 1, TRANSFER_BOTH_WAYS),
                      CODE(collective, role, GROUP_ROLE_COUNT, GROUP_UNTOLD)}),
    SECTION(replay_blocks, .name_words = WORD_OF(replay_kernel, name)),
    SECTION(anomalies, .name_words = WORD_OF(anomaly, key.subject), .is_sound = sound_anomaly,
            .codes = {CODE(anomaly, key.code, ANOMALY_COUNT, ANOMALY_NEWER_DIGEST)}),
    SECTION(configuration, .name_words = WORD_OF(setting, key) | WORD_OF(setting, text)),
    SECTION(stated_totals, .name_words = WORD_OF(stated_total, device), .is_sound = sound_stated_total),
    SECTION(metrics, .needs = NEED_METRICS, .name_words = WORD_OF(metric_curve, name)),
    SECTION(memory_curves, .needs = NEED_MEMORY),
    SECTION(memory_holders, .needs = NEED_MEMORY, .name_words = WORD_OF(memory_holder, module),
            .step_words = WORD_OF(memory_holder, step), .codes = {CODE(memory_holder, phase, PHASE_COUNT, PHASE_UNKNOWN)}),
    /* graph_is_sound() checks these together. */
    SECTION(graph.facts, .needs = NEED_GRAPH),
    SECTION(graph.lanes, .needs = NEED_GRAPH),
    SECTION(graph.steps, .needs = NEED_GRAPH),
    SECTION(graph.nodes, .needs = NEED_GRAPH),
    SECTION(graph.labels, .needs = NEED_GRAPH,
            .name_words = WORD_OF(node_label, module) | WORD_OF(node_label, op) | WORD_OF(node_label, kernel) |
                          WORD_OF(node_label, source) | WORD_OF(node_label, library_source),
            .codes = {CODE(node_label, phase, PHASE_COUNT, PHASE_UNKNOWN), CODE(node_label, kind, KIND_COUNT, KIND_COMPUTE),
                      CODE(node_label, work_class, CLASS_COUNT, CLASS_OTHER)}),
    SECTION(graph.intervals, .needs = NEED_GRAPH_TIMES),
    SECTION(graph.enclosures, .needs = NEED_GRAPH, .name_words = WORD_OF(enclosure, name)),
    SECTION(graph.collectives, .needs = NEED_GRAPH,
            .name_words = WORD_OF(graph_collective, group) | WORD_OF(graph_collective, members)),
    SECTION(forms, .needs = NEED_COSTS, .is_sound = sound_form,
            .name_words = WORD_OF(call_form, op) | WORD_OF(call_form, shapes) | WORD_OF(call_form, type),
            .codes = {CODE(call_form, precision, PRECISION_COUNT, PRECISION_16)}),
    SECTION(timed_calls, .needs = NEED_COSTS, .cell_words = WORD_OF(timed_calls, key.cell), .is_sound = sound_timed_calls),
    SECTION(syncs, .needs = NEED_SYNCS,
            .name_words = WORD_OF(sync_key, source) | WORD_OF(sync_key, library_source) | WORD_OF(sync_key, module) |
                          WORD_OF(sync_key, op) | WORD_OF(sync_key, outer_op) | WORD_OF(sync_key, call),
            .step_words = WORD_OF(sync_key, step), .codes = {CODE(sync_key, phase, PHASE_COUNT, PHASE_UNKNOWN)},
            .is_sound = sound_sync),
    SECTION(memory_owners, .needs = NEED_MEMORY,
            .name_words = WORD_OF(memory_owner, source) | WORD_OF(memory_owner, library_source) |
                          WORD_OF(memory_owner, stack) | WORD_OF(memory_owner, held.module),
            .step_words = WORD_OF(memory_owner, held.step),
            .codes = {CODE(memory_owner, held.phase, PHASE_COUNT, PHASE_UNKNOWN),
                      CODE(memory_owner, category, CATEGORY_COUNT, CATEGORY_UNKNOWN)}),
    SECTION(memory_lines, .needs = NEED_MEMORY,
            .name_words = WORD_OF(memory_line, source) | WORD_OF(memory_line, library_source)),
    SECTION(memory_moments, .needs = NEED_MEMORY, .step_words = WORD_OF(memory_moment, step)),
    SECTION(served_steps, .needs = NEED_REPLAYS, .is_sound = sound_served_step),
    SECTION(block_totals, .needs = NEED_REPLAYS, .step_words = WORD_OF(block_total, key.step), .is_sound = sound_block_total),
    SECTION(micro_batches, .step_words = WORD_OF(micro_batch, key.step), .is_sound = sound_micro_batch),
};
// clang-format on

const size_t digest_section_count = COUNT_OF(digest_sections);

const digest_section header_section = {
    .tag = "header",
    .row_size = sizeof(digest_header),
    .name_words = WORD_OF(digest_header, file) | WORD_OF(digest_header, module_hint) | WORD_OF(digest_header, op_hint) |
                  WORD_OF(digest_header, step_hint),
    .codes = {CODE(digest_header, scopes, SCOPES_COUNT, SCOPES_BEST)},
    .is_sound = sound_header,
};

const digest_section label_section = {
    .tag = "labels",
    .row_size = sizeof(call_labels),
    .name_words = WORD_OF(call_labels, shapes) | WORD_OF(call_labels, hash) | WORD_OF(call_labels, place) |
                  WORD_OF(call_labels, notes) | WORD_OF(call_labels, kernels) | WORD_OF(call_labels, source) |
                  WORD_OF(call_labels, library_source),
};

const digest_section site_section = {
    .tag = "sites",
    .row_size = sizeof(site),
    .name_words = WORD_OF(site, module) | WORD_OF(site, op) | WORD_OF(site, kernel),
    .label_words = WORD_OF(site, labels),
    .codes = {CODE(site, phase, PHASE_COUNT, PHASE_UNKNOWN), CODE(site, kind, KIND_COUNT, KIND_COMPUTE),
              CODE(site, evidence, EVIDENCE_COUNT, EVIDENCE_NONE), CODE(site, direction, COPY_COUNT, COPY_UNKNOWN),
              CODE(site, host_memory, HOST_MEMORY_COUNT, HOST_MEMORY_UNKNOWN),
              CODE(site, cause, CAUSE_COUNT, CAUSE_UNKNOWN), CODE(site, detail, DETAIL_COUNT, DETAIL_NONE),
              CODE(site, work_class, CLASS_COUNT, CLASS_OTHER)},
    .is_sound = sound_site,
};
