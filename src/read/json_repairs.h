/* Reports what the JSON scanner mended or skipped as anomalies of a trace. */
#ifndef OPL_READ_JSON_REPAIRS_H
#define OPL_READ_JSON_REPAIRS_H

#include "io/json.h"
#include "trace/trace.h"

static inline void note_json_repair(trace *to, json_repair kind, int64_t count, int64_t first_byte)
{
    static const anomaly_code codes[JSON_REPAIR_KINDS] = {
        [JSON_BARE_QUOTE] = ANOMALY_BARE_QUOTE,
        [JSON_BARE_WORD] = ANOMALY_BARE_WORD,
        [JSON_MISSING_VALUE] = ANOMALY_MISSING_VALUE,
        [JSON_CONTROL_CHARACTER] = ANOMALY_CONTROL_CHARACTER,
        [JSON_BAD_ESCAPE] = ANOMALY_BAD_ESCAPE,
        [JSON_TRAILING_COMMA] = ANOMALY_TRAILING_COMMA,
        [JSON_CUT_OFF] = ANOMALY_CUT_OFF,
        [JSON_SKIPPED_EVENT] = ANOMALY_SKIPPED_EVENT,
        [JSON_SKIPPED_DATA] = ANOMALY_SKIPPED_DATA,
    };
    trace_note_at(to, codes[kind], 0, count, first_byte);
}

#endif
