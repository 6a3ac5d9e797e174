/* The rows of `check`: everything that was odd about the inputs. The other commands tell of the same things in
 * notes, unless they are mere notices. */
#include <inttypes.h>

#include "analysis/findings/diagnosis.h"
#include "base/sort.h"
#include "views/views.h"

/* Of the files that were left out, and of the subjects of one code, how many other commands name. */
enum { MOST_NAMED = 5 };

typedef struct {
    anomaly total;
    const digest *first;
    size_t files;
} run_anomaly;

typedef MAP(run_anomaly) anomaly_map;

static int compare_anomalies(const void *a, const void *b, const void *context)
{
    const anomaly_key *x = a, *y = b;
    int order = COMPARE(anomaly_infos[x->code].severity, anomaly_infos[y->code].severity);
    order = order ? order : COMPARE(x->code, y->code);
    return order ? order : compare_naturally(name_text(context, x->subject), name_text(context, y->subject));
}

static anomaly_map gather(const question *question, const run *whole)
{
    anomaly_map found = {0};
    EACH(one, &whole->digests) {
        if (!selects_digest(&question->chosen, *one))
            continue;
        EACH(each, &(*one)->anomalies) {
            run_anomaly *row = map_row(question->scratch, &found, &each->key);
            if (!row->first) {
                row->first = *one;
                row->total.first_byte = each->first_byte;
            }
            row->files += !row->files || (*one)->header.file != row->first->header.file;
            row->total.count = add_capped(row->total.count, each->count);
        }
    }
    vec_sort(question->scratch, &found, compare_anomalies, whole->names);
    return found;
}

static const char *describe(const question *question, const run *whole, const run_anomaly *found)
{
    text message = {.arena = question->scratch};
    text_add(&message, name_text(whole->names, found->first->header.file));
    if (found->total.first_byte >= 0)
        text_printf(&message, ", byte %" PRId64, found->total.first_byte);
    if (found->files > 1)
        text_printf(&message, " (and %zu more)", found->files - 1);
    text_printf(&message, ": %s", anomaly_infos[found->total.key.code].message);
    if (found->total.key.subject)
        text_printf(&message, ": %s", name_text(whole->names, found->total.key.subject));
    return text_string(&message);
}

static void put_anomaly(table *out, anomaly_code code, int64_t count, const char *message)
{
    static const char *const severity_names[] = {"loss", "repair", "warning", "notice"};
    put_text(out, anomaly_infos[code].code);
    put_integer(out, count);
    put_text(out, message);
    put_text(out, severity_names[anomaly_infos[code].severity]);
}

static table *tabulate(const question *question)
{
    const run *whole = question_run(question, 0);
    table *out = table_new(question->answer, "check");
    TABLE_COLUMNS(out, {"code", COLUMN_TEXT}, {"count", COLUMN_COUNT}, {"message", COLUMN_TEXT},
                  {"severity", COLUMN_TEXT});
    anomaly_map found = gather(question, whole);
    EACH(each, &found)
        put_anomaly(out, each->total.key.code, each->total.count, describe(question, whole, each));
    EACH(file, &whole->file_notes)
        put_anomaly(out, file->code, 1, file->message);
    int64_t count;
    const char *evidence = missing_kernels_evidence(question, &count);
    if (evidence)
        put_anomaly(
            out, ANOMALY_MISSING_KERNELS, count,
            arena_printf(question->scratch, "%s; %s", evidence, anomaly_infos[ANOMALY_MISSING_KERNELS].message));
    if ((evidence = inflated_host_evidence(question, &count)))
        put_anomaly(
            out, ANOMALY_INFLATED_HOST_TIME, count,
            arena_printf(question->scratch, "%s; %s", evidence, anomaly_infos[ANOMALY_INFLATED_HOST_TIME].message));
    return out;
}

void add_run_notes(table *to, const question *question)
{
    const run *whole = question_run(question, 0);
    anomaly_map found = gather(question, whole);
    size_t named[ANOMALY_COUNT] = {0};
    EACH(each, &found) {
        if (anomaly_infos[each->total.key.code].severity == SEVERITY_NOTICE ||
            ++named[each->total.key.code] > MOST_NAMED)
            continue;
        const char *message = describe(question, whole, each);
        if (each->total.count > 1)
            table_note(to, "%s (%" PRId64 " times)", message, each->total.count);
        else
            table_note(to, "%s", message);
    }
    EACH(file, &whole->file_notes)
        if (++named[file->code] <= MOST_NAMED && file->code != ANOMALY_SKIPPED_FILE)
            table_note(to, "%s%s", file->code == ANOMALY_UNREADABLE_FILE ? "left out: " : "", file->message);
    if (named[ANOMALY_SKIPPED_FILE])
        table_note(to, "ignored %zu file%s that no reader knows; `opledger check` lists them",
                   named[ANOMALY_SKIPPED_FILE], named[ANOMALY_SKIPPED_FILE] == 1 ? "" : "s");
    for (unsigned code = 0; code < ANOMALY_COUNT; code++)
        if (named[code] > MOST_NAMED && code != ANOMALY_SKIPPED_FILE)
            table_note(to, "%zu more of the kind %s; `opledger check` lists them", named[code] - MOST_NAMED,
                       anomaly_infos[code].code);
    if (selection_is_empty(question))
        table_note(to, "nothing matches the selection; `opledger steps` and `opledger layers` show what there is");
}

const view check_view = {
    .name = "check",
    .grouped_by = BY_OP | BY_CAUSE,
    .takes_untimed = true,
    .tabulate = tabulate,
};
