/* The page of a comparison. */
#include "analysis/tree.h"
#include "report/page.h"
#include "report/report.h"

/* Both runs must fit on a screen together. */
enum { MOST_DRAWN_PROCESSES = 2 };

/* Tables are cut to fit the page, so it gets copies. */
static table *copy_for_page(arena *owner, const table *rows)
{
    table *copy = NEW(owner, table);
    *copy = *rows;
    copy->notes = (__typeof__(copy->notes)){0};
    vec_append(copy->arena, &copy->notes, rows->notes.at, rows->notes.count);
    copy->details.count = 0;
    return copy;
}

static void begin_diff_page(export_target *to, const table *compared, const char *kind)
{
    arena *owner = compared->arena;
    table_list tables = {0};
    vec_push(owner, &tables, copy_for_page(owner, compared));
    EACH(detail, &compared->details) {
        table *copy = copy_for_page(owner, *detail);
        size_t kept = rows_that_fit(copy);
        if (kept < table_rows(copy))
            table_note(copy, "the first %zu of %zu rows; `opledger diff --format json` has them all", kept,
                       table_rows(copy));
        table_keep_first(copy, kept);
        vec_push(owner, &tables, copy);
    }
    begin_page(to, kind, headline_text(compared, "verdict"));
    add_tables(to, &tables);
}

void write_diff_report(export_target *to, const table *compared, const comparison *found,
                       const excerpts *const kept[SIDES])
{
    text *out = &to->out.text;
    begin_diff_page(to, compared, "diff");
    add_member(out, "separator", (char[]){path_separator(found->diagnoses[NEW]->real->run), '\0'});
    size_t room = room_for_timelines(to) / SIDES;
    for (int side = 0; side < SIDES; side++) {
        text_printf(out, ", \"%s_timeline\": ", side_name(side));
        add_timeline(
            out, make_timeline(&found->bases[side].in_steps, found->diagnoses[side], kept[side], MOST_DRAWN_PROCESSES),
            room);
    }
    end_page(to);
}

void write_snapshot_diff_report(export_target *to, const table *compared)
{
    begin_diff_page(to, compared, "snapshot_diff");
    end_page(to);
}
