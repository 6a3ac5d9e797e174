#include "digest/digest.h"

#define SECTION(field, type, name_words, site_words)                                                                   \
    {                                                                                                                  \
        offsetof(digest, field), sizeof(type), name_words, site_words                                                  \
    }

const digest_section digest_sections[] = {
    SECTION(devices, device_info, WORD_OF(device_info, name), 0),
    SECTION(steps, digest_step, WORD_OF(digest_step, name), 0),
    SECTION(cells, cell, 0, WORD_OF(cell, key.site)),
    SECTION(durations, int64_t, 0, 0),
    SECTION(measures, measure, WORD_OF(measure, key.name), 0),
    SECTION(hosts, step_host, WORD_OF(step_host, compiler), 0),
    SECTION(worst_gaps, worst_gap, WORD_OF(worst_gap, holder) | WORD_OF(worst_gap, source), 0),
    SECTION(collectives, collective, WORD_OF(collective, group) | WORD_OF(collective, members), 0),
    SECTION(replay_blocks, replay_kernel, WORD_OF(replay_kernel, name), 0),
    SECTION(anomalies, anomaly, WORD_OF(anomaly, key.subject), 0),
    SECTION(configuration, setting, WORD_OF(setting, key) | WORD_OF(setting, text), 0),
    SECTION(stated_totals, stated_total, WORD_OF(stated_total, device), 0),
};

const size_t digest_section_count = COUNT_OF(digest_sections);

const uint64_t site_name_words = WORD_OF(site, module) | WORD_OF(site, op) | WORD_OF(site, kernel) |
                                 WORD_OF(site, shapes) | WORD_OF(site, kernels) | WORD_OF(site, hash) |
                                 WORD_OF(site, place) | WORD_OF(site, notes);

const uint64_t header_name_words = WORD_OF(digest_header, file) | WORD_OF(digest_header, module_hint) |
                                   WORD_OF(digest_header, op_hint) | WORD_OF(digest_header, step_hint);
