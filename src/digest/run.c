/* Copies a digest into a run. Each file numbers its names, labels and sites in its own way, so every row that refers
 * to them is renumbered on the way in. */
#include "digest/run.h"

#include "base/number.h"
#include "base/system.h"
#include "digest/sections.h"

typedef struct {
    run *into;
    const lone_digest *from;
    name_id *names;           /* The run's id for each of the digest's, plus one; 0 until it is first used. */
    uint32_t *labels, *sites; /* The run's row for each of the digest's. */
} adoption;

run *run_new(arena *owner, unsigned needs)
{
    run *made = NEW(owner, run);
    *made = (run){.arena = owner, .needs = needs, .names = names_new(owner)};
    map_intern(owner, &made->labels, &((call_labels){0}));
    return made;
}

static void rename_row(const adoption *state, const digest_section *section, void *row)
{
    for (uint64_t words = section->name_words | section->label_words | section->site_words; words; words &= words - 1) {
        int word = __builtin_ctzll(words);
        char *field = (char *)row + (size_t)word * sizeof(uint32_t);
        uint32_t id = load_u32(field);
        bool is_name = section->name_words >> word & 1;
        if (is_name && !state->names[id])
            state->names[id] = 1 + names_add(state->into->names, name_slice(state->from->names, id));
        id = is_name ? state->names[id] - 1 : section->label_words >> word & 1 ? state->labels[id] : state->sites[id];
        memcpy(field, &id, sizeof id);
    }
}

static void check_totals(run *into, const lone_digest *from)
{
    int64_t total_ns = into->total_ns;
    EACH(each, &from->digest.cells)
        total_ns = add_capped(add_capped(total_ns, each->total_ns), each->own_ns < 0 ? -each->own_ns : each->own_ns);
    EACH(step, &from->digest.steps)
        total_ns = add_capped(total_ns, step->host_ns);
    if (total_ns == INT64_MAX)
        fail(FAIL_INPUT, "%s: its times add up to more than 292 years; the file is damaged, so record it again",
             name_text(from->names, from->digest.header.file));
    into->total_ns = total_ns;
}

digest *run_admit(run *into, const lone_digest *from)
{
    check_totals(into, from);
    return NEW(into->arena, digest);
}

/* Only large blocks can be spilled under a limit of memory. So once a run has grown, as one of many ranks does, rows
 * are cut from such blocks. */
static char *room_for_rows(run *into, size_t bytes)
{
    enum { BLOCK_BYTES = 16 << 20, ALIGNMENT = 16 };
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    into->room.taken_bytes += bytes;
    if (into->room.taken_bytes < BLOCK_BYTES || bytes > BLOCK_BYTES / 16)
        return arena_alloc(into->arena, bytes, 1);
    if (bytes > into->room.unused_bytes) {
        into->room.unused = arena_resize(into->arena, NULL, BLOCK_BYTES);
        into->room.unused_bytes = BLOCK_BYTES;
    }
    into->room.unused_bytes -= bytes;
    into->room.unused += bytes;
    return into->room.unused - bytes;
}

/* A long capture's rows would be held twice at the peak, so each piece is given back to the system once it is copied.
 */
static void move_bytes(char *to, char *from, size_t bytes)
{
    enum { PIECE = 4 << 20 }; /* It is a multiple of every system's page. */
    for (size_t done = 0, length; done < bytes; done += length) {
        length = MIN(PIECE - (uintptr_t)(from + done) % PIECE, bytes - done);
        memcpy(to + done, from + done, length);
        if (length == PIECE)
            system_evict(from + done, PIECE);
    }
}

static void fill_digest(run *into, digest *copy, const lone_digest *from, bool uses_rows_up)
{
    arena *scratch = arena_child(into->arena);
    adoption state = {into, from, NEW_ARRAY(scratch, name_id, names_count(from->names)),
                      NEW_ARRAY(scratch, uint32_t, from->labels.count),
                      NEW_ARRAY(scratch, uint32_t, from->sites.count)};
    for (size_t at = 0; at < from->labels.count; at++) {
        call_labels renamed = from->labels.at[at];
        rename_row(&state, &label_section, &renamed);
        state.labels[at] = map_intern(into->arena, &into->labels, &renamed);
    }
    for (size_t at = 0; at < from->sites.count; at++) {
        site renamed = from->sites.at[at];
        rename_row(&state, &site_section, &renamed);
        state.sites[at] = map_intern(into->arena, &into->sites, &renamed);
    }
    copy->header = from->digest.header;
    copy->is_stored = from->digest.is_stored;
    EACH(each, &from->digest.cells) {
        bool is_work = from->sites.at[each->key.site].role == (copy->header.has_events ? SITE_DEVICE : SITE_HOST);
        copy->work_count += is_work ? each->count : 0;
        copy->work_ns += is_work ? each->total_ns : 0;
    }
    rename_row(&state, &header_section, &copy->header);
    EACH_SECTION(section)
    {
        section_rows rows = section_get(&from->digest, section);
        if (!rows.count)
            continue;
        char *kept = room_for_rows(into, rows.count * section->row_size);
        if (uses_rows_up)
            move_bytes(kept, rows.at, rows.count * section->row_size);
        else
            memcpy(kept, rows.at, rows.count * section->row_size);
        rows.at = kept;
        for (size_t row = 0; (section->name_words | section->site_words) && row < rows.count; row++)
            rename_row(&state, section, rows.at + row * section->row_size);
        section_set(copy, section, rows);
    }
    /* An older digest has only the names of its steps. */
    EACH(step, &copy->steps)
        if (copy->is_stored && !step->batch.kind)
            step->batch = server_step_batch(name_slice(into->names, step->name));
    arena_clear(scratch);
}

void run_take_rows(run *into, digest *admitted, const lone_digest *from)
{
    fill_digest(into, admitted, from, true);
}

digest *run_adopt(run *into, const lone_digest *from)
{
    digest *copy = run_admit(into, from);
    fill_digest(into, copy, from, false);
    return copy;
}
