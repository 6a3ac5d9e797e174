/* Writes a timeline as the JSON that web/timeline-data.js reads, and makes it fit.
 *
 * A row of bars is one string of packed numbers. Each bar has: its start after the end of the bar before it (signed),
 * its length, its subject, its owner and its flags. A merged bar then has its count and busy time, and a single
 * launched event its lead (signed). An outline's bars have only the first two. */
#include <inttypes.h>

#include "analysis/tree.h"
#include "io/rows.h"
#include "report/page.h"
#include "semantics/kernel_name.h"

/* The rest of a bar's flags is the number of its set of lights. */
enum { FLAG_MERGED = 1 << 0, FLAG_ASIDE = 1 << 1, FLAG_BITS = 2 };

/* C++ kernels' names and the shapes of a fused optimizer run to pages. */
enum { LONGEST_SHOWN_NAME = 700 };

/* A bar takes at least this, whatever its names. A step of one rank with fewer than the second shows nothing. */
enum { LEAST_BAR_BYTES = 8, FEWEST_BARS = 50 };

typedef struct {
    arena *arena;
    const timeline *timeline;
    text *out;
    names *names;
    MAP(bar_subject) subjects;
    VEC(const char *) kernels; /* The uncut name of each subject that is a device event. */
    MAP(bar_owner) owners;
    MAP(light_set) light_sets;
    /* For each process, and each of its excerpt's subjects and owners: the page's row plus one, or 0. */
    uint32_t **subject_rows, **owner_rows;
} timeline_writer;

/* Five bits to a character, lowest first. The 32 characters from ']' end a number. Those from '(' go on, and skip '<',
 * so that none needs an escape in JSON or could end a script element. */
static void pack(text *out, uint64_t number)
{
    for (; number >= 32; number >>= 5)
        text_add_char(out, (char)('(' + (number & 31) + ((number & 31) >= '<' - '(')));
    text_add_char(out, (char)(']' + number));
}

static void pack_signed(text *out, int64_t number)
{
    pack(out, number < 0 ? 2 * (uint64_t) - (number + 1) + 1 : 2 * (uint64_t)number);
}

static name_id page_name(const timeline_writer *writer, slice name)
{
    if (name.length <= LONGEST_SHOWN_NAME)
        return names_add(writer->names, name);
    slice rest = name;
    while (name.length - rest.length < LONGEST_SHOWN_NAME)
        utf8_next(&rest);
    return names_add(writer->names, slice_of(arena_printf(writer->arena, "%.*s…", (int)(rest.at - name.at), name.at)));
}

static void rename_fields(const timeline_writer *writer, const excerpt *from, name_id *const *fields, size_t count)
{
    for (size_t at = 0; at < count; at++)
        *fields[at] = page_name(writer, name_slice(from->names, *fields[at]));
}

static uint32_t subject_row(timeline_writer *writer, const shown_process *process, uint32_t at)
{
    uint32_t *known = &writer->subject_rows[process - writer->timeline->processes.at][at];
    if (!*known) {
        bar_subject own = process->excerpt->subjects.at[at];
        name_id *fields[] = {&own.name, &own.op, &own.shapes, &own.remark, &own.launch};
        const char *full_name = name_text(process->excerpt->names, own.name);
        size_t before = writer->subjects.count;
        rename_fields(writer, process->excerpt, fields, COUNT_OF(fields));
        *known = 1 + map_intern(writer->arena, &writer->subjects, &own);
        if (writer->subjects.count > before && own.shape <= SHAPE_COPY)
            vec_push(writer->arena, &writer->kernels, full_name);
    }
    return *known - 1;
}

static uint32_t owner_row(timeline_writer *writer, const shown_process *process, uint32_t at)
{
    uint32_t *known = &writer->owner_rows[process - writer->timeline->processes.at][at];
    if (!*known) {
        bar_owner own = process->excerpt->owners.at[at];
        name_id *fields[] = {&own.module, &own.source, &own.library_source};
        rename_fields(writer, process->excerpt, fields, COUNT_OF(fields));
        *known = 1 + map_intern(writer->arena, &writer->owners, &own);
    }
    return *known - 1;
}

static void add_row(timeline_writer *writer, const shown_part *part, const track_key *track, const bar_row *row)
{
    text *out = writer->out;
    int64_t end_ns = -part->shift_ns;
    text_add_char(out, '"');
    EACH(one, row) {
        pack_signed(out, add_capped(one->start_ns, -end_ns));
        pack(out, (uint64_t)(one->end_ns - one->start_ns));
        end_ns = one->end_ns;
        if (is_outline(track->type))
            continue;
        light_set lights = lights_of_bar(writer->timeline, part, track, one);
        pack(out, subject_row(writer, part->process, one->subject));
        pack(out, owner_row(writer, part->process, one->owner));
        pack(out, (uint64_t)map_intern(writer->arena, &writer->light_sets, &lights) << FLAG_BITS |
                      (one->count > 1 ? FLAG_MERGED : 0u) | (one->is_aside ? FLAG_ASIDE : 0u));
        if (one->count > 1) {
            pack(out, one->count);
            pack(out, (uint64_t)one->busy_ns);
        } else if (part->process->excerpt->subjects.at[one->subject].launch) {
            pack_signed(out, one->lead_ns);
        }
    }
    text_add_char(out, '"');
}

static const char *device_name_of(const timeline *made, const digest *one, int32_t id)
{
    EACH(device, &one->devices)
        if (device->id == id)
            return name_text(made->found->real->run->names, device->name);
    return "";
}

static void add_part(timeline_writer *writer, const shown_part *part)
{
    static const char *const type_names[TRACK_TYPE_COUNT] = {"stream",  "idle", "thread",
                                                             "sources", "path", "transfers"};
    const step_excerpt *step = part->step;
    const digest *one = part->process->excerpt->digest;
    text *out = writer->out;
    text_printf(out,
                "{\"rank\": %" PRId64 ", \"start_ns\": %" PRId64 ", \"end_ns\": %" PRId64 ", \"time_ns\": %" PRId64
                ", \"left_out\": %zu, \"is_replayed\": %s, \"tracks\": [",
                one->header.rank, step->start_ns + part->shift_ns, add_capped(step->end_ns, part->shift_ns),
                step->time_ns, step->left_out, part->is_replayed ? "true" : "false");
    EACH(track, &step->tracks) {
        bool is_of_device =
            track->key.type == TRACK_STREAM || track->key.type == TRACK_IDLE || track->key.type == TRACK_TRANSFERS;
        text_printf(out, "%s\n{\"type\": \"%s\", \"id\": \"%" PRId64 "\", \"%s\": %d",
                    track > step->tracks.at ? "," : "", type_names[track->key.type], track->key.id,
                    is_of_device ? "device" : "thread", is_of_device ? track->key.device : -1 - track->key.device);
        if (is_of_device)
            add_member(out, "device_name", device_name_of(writer->timeline, one, track->key.device));
        text_add(out, ", \"rows\": [");
        EACH(row, &track->rows) {
            text_add(out, row > track->rows.at ? ",\n" : "");
            add_row(writer, part, &track->key, row);
        }
        text_add(out, "]}");
    }
    text_add(out, "]}");
}

static void add_step(timeline_writer *writer, const shown_step *step)
{
    static const char *const role_names[] = {"typical", "slowest", "other_kind", "asked_for", "spare"};
    text *out = writer->out;
    text_printf(out, step->key.number == UNKNOWN ? "{\"number\": null" : "{\"number\": %" PRId64, step->key.number);
    text_printf(
        out, ", \"capture\": %" PRId64 ", \"time_ns\": %" PRId64 ", \"length_ns\": %" PRId64 ", \"is_realigned\": %s",
        step->key.capture, step->time_ns, step->length_ns, step->is_realigned ? "true" : "false");
    add_member(out, "role", role_names[step->role]);
    add_member(out, "kind", step->kind ? step_kind_names[step->kind] : "");
    text_add(out, ", \"parts\": [");
    EACH(part, &step->parts) {
        text_add(out, part > step->parts.at ? ",\n" : "\n");
        add_part(writer, part);
    }
    text_add(out, "]}");
}

static void add_labels(timeline_writer *writer)
{
    static const char *const shape_names[SHAPE_COUNT] = {"compute", "comm", "copy", "idle",  "range",
                                                         "module",  "op",   "call", "source"};
    text *out = writer->out;
    const char **kernels = short_kernel_names(writer->arena, writer->kernels.at, writer->kernels.count);
    text_add(out, ",\n\"subjects\": [");
    EACH(each, &writer->subjects) {
        name_id label = each->shape <= SHAPE_COPY ? page_name(writer, slice_of(*kernels++)) : each->name;
        text_printf(out, "%s[\"%s\",%u,%u,%u,%u,%u,%u,%u]", each > writer->subjects.at ? "," : "",
                    shape_names[each->shape], label, each->name, each->op, each->shapes, each->remark, each->launch,
                    each->launch_thread);
    }
    text_add(out, "],\n\"owners\": [");
    EACH(each, &writer->owners)
        text_printf(out, "%s[%u,%u,%u,%u]", each > writer->owners.at ? "," : "",
                    names_add(writer->names, slice_of(phase_names[each->phase])), each->module, each->source,
                    each->library_source);
    text_add(out, "],\n\"names\": [");
    for (name_id id = 0; id < names_count(writer->names); id++) {
        text_add(out, id ? "," : "");
        add_json_string(out, name_text(writer->names, id));
    }
    text_add_char(out, ']');
}

static void add_lights(const timeline_writer *writer)
{
    const timeline *made = writer->timeline;
    text *out = writer->out;
    text_add(out, ",\n\"lights\": [");
    EACH(each, &made->lights) {
        text_printf(out, "%s{\"of\": \"%s\"", each > made->lights.at ? ", " : "",
                    each->finding     ? "finding"
                    : each->fix.words ? "change"
                                      : "path");
        add_member(out, "title",
                   each->finding     ? each->finding->title
                   : each->fix.words ? each->fix.words
                                     : "Critical path");
        text_add_char(out, '}');
    }
    text_add(out, "],\n\"light_sets\": [");
    EACH(set, &writer->light_sets) {
        text_add(out, set > writer->light_sets.at ? ",[" : "[");
        for (light_set left = *set; left; left &= left - 1)
            text_printf(out, "%s%d", left != *set ? "," : "", __builtin_ctzll(left));
        text_add_char(out, ']');
    }
    text_add_char(out, ']');
}

static void write_timeline(text *out, const timeline *made)
{
    arena *scratch = arena_child(made->arena);
    timeline_writer writer = {.arena = scratch,
                              .timeline = made,
                              .out = out,
                              .names = names_new(scratch),
                              .subject_rows = NEW_ARRAY(scratch, uint32_t *, made->processes.count),
                              .owner_rows = NEW_ARRAY(scratch, uint32_t *, made->processes.count)};
    for (size_t at = 0; at < made->processes.count; at++) {
        writer.subject_rows[at] = NEW_ARRAY(scratch, uint32_t, made->processes.at[at].excerpt->subjects.count);
        writer.owner_rows[at] = NEW_ARRAY(scratch, uint32_t, made->processes.at[at].excerpt->owners.count);
    }
    text_add(out, "{\"steps\": [");
    EACH(step, &made->steps) {
        text_add(out, step > made->steps.at ? ",\n" : "");
        add_step(&writer, step);
    }
    text_printf(out, "], \"step_count\": %zu", made->found->basis.steps);
    add_member(out, "separator", (char[]){path_separator(made->found->real->run), '\0'});
    add_labels(&writer);
    add_lights(&writer);
    text_add(out, ",\n\"notes\": [");
    EACH(note, &made->notes) {
        text_add(out, note > made->notes.at ? ", " : "");
        add_json_string(out, *note);
    }
    text_add(out, "]}");
    arena_clear(scratch);
}

static size_t count_bars(const timeline *made, size_t at_most_each)
{
    size_t bars = 0;
    EACH(step, &made->steps)
        EACH(part, &step->parts)
            bars += MIN(part->step->bars, at_most_each);
    return bars;
}

static void drop_spare_steps(timeline *made, size_t most_bars)
{
    while (vec_last(&made->steps).role == STEP_IS_SPARE && count_bars(made, SIZE_MAX) > most_bars)
        made->steps.count--;
}

/* The largest parts are merged, so that a small one keeps all its detail. False if nothing more could be merged. */
static bool merge_parts(timeline *made, size_t most_bars)
{
    size_t before = count_bars(made, SIZE_MAX), most_each = most_bars;
    while (most_each > FEWEST_BARS && count_bars(made, most_each) > most_bars)
        most_each -= most_each / 20 + 1;
    EACH(step, &made->steps)
        EACH(part, &step->parts)
            merge_bars(part->step, MAX(most_each, FEWEST_BARS));
    return count_bars(made, SIZE_MAX) < before;
}

/* For a step that is too large even when merged, since each row keeps a bar and its names. False if nothing is left. */
static bool drop_some(timeline *made)
{
    if (made->steps.count > 1)
        return --made->steps.count;
    shown_step *step = made->steps.at;
    step_excerpt *last = vec_last(&step->parts).step;
    for (size_t kept = last->tracks.count / 2; last->tracks.count > kept; last->tracks.count--)
        last->left_out += vec_last(&last->tracks).events;
    step->parts.count -= !last->tracks.count;
    return step->parts.count;
}

void add_timeline(text *out, timeline *made, size_t most_bytes)
{
    size_t begin = out->count;
    for (size_t most_bars = most_bytes / LEAST_BAR_BYTES; !made->refusal;) {
        size_t before = count_bars(made, SIZE_MAX);
        drop_spare_steps(made, most_bars);
        size_t left = count_bars(made, SIZE_MAX);
        if (left > most_bars && !merge_parts(made, most_bars) && left == before && !drop_some(made)) {
            made->refusal = "its names alone are too large for the page; `opledger open` shows the events";
            break;
        }
        write_timeline(out, made);
        size_t bytes = out->count - begin;
        if (bytes <= most_bytes)
            return;
        out->count = begin;
        /* Names shrink more slowly than bars do, so this aims a little low. */
        most_bars = (size_t)(0.97 * (double)count_bars(made, SIZE_MAX) * (double)most_bytes / (double)bytes);
    }
    text_add(out, "{\"refusal\": ");
    add_json_string(out, made->refusal);
    text_add_char(out, '}');
}
