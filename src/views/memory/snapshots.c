/* What only a snapshot tells: the state of the cache, a failed allocation, and findings priced in bytes. */
#include "analysis/memory/failure.h"
#include "analysis/memory/findings.h"
#include "base/units.h"
#include "views/memory/memory.h"

static void put_cache(table *out, int64_t rank, const device_digest *device, const char *moment,
                      const cache_state *cache)
{
    put_integer(out, rank);
    put_integer(out, device->id);
    put_text(out, moment);
    put_integer(out, cache->reserved_bytes);
    put_integer(out, cache->allocated_bytes);
    put_integer(out, cache->cached_bytes);
    put_integer(out, cache->fragmented_bytes);
    put_integer(out, cache->rounding_bytes);
    put_integer(out, cache->waiting_bytes);
    put_integer(out, cache->largest_free_bytes);
}

static void put_failure(table *out, const question *question, int64_t rank, const device_digest *device)
{
    const names *pool = question_run(question, 0)->names;
    failure_verdict verdict = judge_failure(question->scratch, device);
    put_integer(out, rank);
    put_integer(out, device->id);
    put_integer(out, device->failure.requested_bytes);
    put_source(out, pool, device->failure.source);
    put_text(out, name_or_null(pool, device->failure.stack));
    put_text(out, verdict.cause_name);
    put_integer(out, verdict.is_limited);
    put_known(out, device->failure.device_free_bytes);
    put_known(out, verdict.outside_bytes);
    put_integer(out, device->failure.count);
}

/* The columns of a trace's findings come first. Those that are about a step's time are null. */
static void put_memory_findings(table *out, const question *question)
{
    TABLE_COLUMNS(out, {"finding", COLUMN_TEXT}, {"title", COLUMN_TEXT}, {"saving_ns", COLUMN_NS},
                  {"share", COLUMN_SHARE}, {"evidence", COLUMN_TEXT}, {"remedy", COLUMN_TEXT}, {"command", COLUMN_TEXT},
                  {"is_guess", COLUMN_BOOLEAN}, {"low_ns", COLUMN_NS}, {"high_ns", COLUMN_NS}, {"source", COLUMN_TEXT},
                  {"is_bound", COLUMN_BOOLEAN}, {"once_ns", COLUMN_NS}, {"library_source", COLUMN_TEXT},
                  {"rank", COLUMN_ID}, {"device", COLUMN_ID}, {"saving_bytes", COLUMN_BYTES},
                  {"peak_share", COLUMN_SHARE}, {"growth_bytes", COLUMN_BYTES}, {"steps_until_full", COLUMN_COUNT});
    const names *pool = question_run(question, 0)->names;
    memory_findings found = diagnose_snapshots(question);
    EACH(each, &found) {
        put_text(out, each->code);
        put_text(out, each->title);
        put_null(out);
        put_null(out);
        put_text(out, each->evidence);
        put_text(out, each->remedy);
        put_text(out, arena_printf(question->scratch, "opledger %s", each->command));
        put_integer(out, false);
        put_null(out);
        put_null(out);
        put_text(out, name_or_null(pool, each->source.user ? each->source.user : each->source.library));
        put_integer(out, each->is_bound);
        put_null(out);
        put_text(out, name_or_null(pool, each->source.library));
        put_integer(out, each->rank);
        put_integer(out, each->device);
        put_known(out, each->saving_bytes);
        put_real_if(out, each->saving_bytes != UNKNOWN, ratio((double)each->saving_bytes, (double)each->peak_bytes));
        put_known(out, each->growth_bytes);
        put_known(out, each->steps_until_full);
    }
}

static void add_verdict(table *to, const question *question)
{
    const device_digest *fullest = NULL, *failed = NULL;
    int64_t devices = 0;
    EACH(one, &question_run(question, 0)->snapshots) {
        if (!selects_digest(&question->chosen, (*one)->digest))
            continue;
        EACH(device, &(*one)->devices) {
            devices++;
            fullest = fullest && fullest->at_peak.allocated_bytes >= device->at_peak.allocated_bytes ? fullest : device;
            failed = failed || !device->failure.count ? failed : device;
        }
    }
    const char *verdict = "No memory to show";
    if (failed)
        verdict = arena_printf(
            question->scratch, "Out of memory: a request for %s failed because of %s, with %s allocated.",
            as_bytes((double)failed->failure.requested_bytes).text, judge_failure(question->scratch, failed).cause_name,
            as_bytes((double)failed->failure.cache.allocated_bytes).text);
    else if (fullest)
        verdict = arena_printf(question->scratch, "Memory %s: %s allocated, of %s reserved%s.",
                               fullest->has_history ? "at the peak" : "at the dump",
                               as_bytes((double)fullest->at_peak.allocated_bytes).text,
                               as_bytes((double)fullest->at_peak.reserved_bytes).text,
                               devices > 1 ? ", on the fullest device" : "");
    headline_add_text(to, "verdict", verdict);
    headline_add_integer(to, "devices", COLUMN_COUNT, devices);
}

void explain_snapshots(table *to, const question *question)
{
    add_verdict(to, question);
    table *cache = table_add_detail(to, "cache"), *failures = table_add_detail(to, "failures");
    TABLE_COLUMNS(cache, {"rank", COLUMN_ID}, {"device", COLUMN_ID}, {"moment", COLUMN_TEXT},
                  {"reserved_bytes", COLUMN_BYTES}, {"allocated_bytes", COLUMN_BYTES}, {"cached_bytes", COLUMN_BYTES},
                  {"fragmented_bytes", COLUMN_BYTES}, {"rounding_bytes", COLUMN_BYTES}, {"waiting_bytes", COLUMN_BYTES},
                  {"largest_free_bytes", COLUMN_BYTES});
    TABLE_COLUMNS(failures, {"rank", COLUMN_ID}, {"device", COLUMN_ID}, {"requested_bytes", COLUMN_BYTES},
                  {"source", COLUMN_TEXT}, {"library_source", COLUMN_TEXT}, {"stack", COLUMN_TEXT},
                  {"cause", COLUMN_TEXT}, {"is_limited", COLUMN_BOOLEAN}, {"device_free_bytes", COLUMN_BYTES},
                  {"outside_bytes", COLUMN_BYTES}, {"failures", COLUMN_COUNT});
    EACH(one, &question_run(question, 0)->snapshots) {
        if (!selects_digest(&question->chosen, (*one)->digest))
            continue;
        int64_t rank = (*one)->digest->header.rank;
        EACH(device, &(*one)->devices) {
            if (device->has_history)
                put_cache(cache, rank, device, "peak", &device->at_peak);
            if (device->failure.count) {
                put_cache(cache, rank, device, "failure", &device->failure.cache);
                put_failure(failures, question, rank, device);
            }
            put_cache(cache, rank, device, "dump", &device->at_dump);
        }
    }
    put_memory_findings(table_add_detail(to, "findings"), question);
}

static void note_about_snapshot(table *to, const char *file, const snapshot_digest *one)
{
    bool has_history = false, has_stacks = false;
    EACH(device, &one->devices) {
        has_history |= device->has_history;
        has_stacks |= device->has_stacks;
    }
    if (one->skipped)
        table_note(to, "%s: left out %lld entries or blocks with a missing or impossible address or size", file,
                   (long long)one->skipped);
    if (!one->devices.count)
        table_note(to, "%s: the snapshot is empty; dump it from the process that uses the device", file);
    else if (!has_history)
        table_note(to,
                   "%s: the snapshot has no history, so the peak is unknown and this is the state at the dump; call "
                   "torch.cuda.memory._record_memory_history() first",
                   file);
    else if (!has_stacks)
        table_note(to, "%s: the snapshot has no Python stacks; record it with the default `context=\"all\"`", file);
}

void note_about_snapshots(table *to, const question *question)
{
    const run *whole = question_run(question, 0);
    EACH(one, &whole->snapshots)
        if (selects_digest(&question->chosen, (*one)->digest))
            note_about_snapshot(to, name_text(whole->names, (*one)->digest->header.file), *one);
    if (question->has_window || question->has_step_range)
        table_note(to, "--window and --step-range do not apply to a snapshot; --steps does");
}

static table *tabulate_findings(const question *question)
{
    table *out = table_new(question->answer, "findings");
    put_memory_findings(out, question);
    add_verdict(out, question);
    note_about_snapshots(out, question);
    const run *whole = question_run(question, 0);
    EACH(one, &whole->snapshots)
        EACH(device, &(*one)->devices)
            if (device->has_history && device->growth.compared_steps < 2 &&
                selects_digest(&question->chosen, (*one)->digest))
                table_note(out, "%s: a leak cannot be told from fewer than three steps; record a longer history",
                           name_text(whole->names, (*one)->digest->header.file));
    if (selects_some_steps(&question->chosen))
        table_note(out, "a snapshot's findings are about its whole history, whatever --steps says");
    return out;
}

const view snapshot_findings_view = {.name = "findings", .tabulate = tabulate_findings};
