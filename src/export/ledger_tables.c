#include "export/ledger_tables.h"

#include <math.h>

#include "base/text.h"
#include "link/geometry.h"
#include "views/views.h"

#define SCHEMA_VERSION "1"

const char *const ledger_table_names[TABLE_COUNT] = {"meta", "events", "gaps", "spans", "steps", "ledger"};

static const char *const table_columns[TABLE_COUNT] = {
    "key TEXT, value TEXT",
    "rank INTEGER, device INTEGER, stream INTEGER, step INTEGER, name TEXT, kind TEXT, start_ns INTEGER, end_ns "
    "INTEGER, device_ns INTEGER, "
    "exposed_ns INTEGER, module TEXT, phase TEXT, op TEXT, evidence TEXT, direction TEXT, bytes INTEGER, launch_id "
    "INTEGER, op_id INTEGER, forward_op_id INTEGER, source TEXT, library_source TEXT, "
    "grid TEXT, block TEXT, registers INTEGER, shared_bytes INTEGER, occupancy REAL",
    "rank INTEGER, device INTEGER, step INTEGER, start_ns INTEGER, end_ns INTEGER, idle_ns INTEGER, cause TEXT, detail "
    "TEXT, module TEXT, phase TEXT",
    "id INTEGER PRIMARY KEY, parent_id INTEGER, rank INTEGER, thread INTEGER, step INTEGER, kind TEXT, name TEXT, "
    "start_ns INTEGER, end_ns INTEGER, "
    "host_ns INTEGER, module TEXT, phase TEXT, shapes TEXT, source TEXT, library_source TEXT",
    "rank INTEGER, step INTEGER, name TEXT, start_ns INTEGER, end_ns INTEGER, host_ns INTEGER",
    "rank INTEGER, step INTEGER, module TEXT, phase TEXT, events INTEGER, device_ns INTEGER, exposed_ns INTEGER, "
    "idle_ns INTEGER, wall_ns INTEGER, host_ns INTEGER",
};

typedef struct {
    ledger_database *database;
    const question *question;
    unsigned tables;
    const ledger *ledger;
    int64_t rank, first_span_id;
} filler;

static void check(const ledger_database *database, int status)
{
    if (status == SQLITE_NOMEM)
        fail_out_of_memory();
    if (status != SQLITE_OK && status != SQLITE_DONE)
        fail(FAIL_INPUT, "the tables could not be made: %s; select fewer ranks or steps",
             sqlite3_errmsg(database->handle));
}

static void close_database(void *context)
{
    ledger_database *database = context;
    for (size_t at = 0; at < TABLE_COUNT; at++)
        sqlite3_finalize(database->inserts[at]);
    sqlite3_finalize(database->query);
    sqlite3_close(database->handle);
}

ledger_database *ledger_database_new(arena *owner)
{
    ledger_database *made = NEW(owner, ledger_database);
    arena_defer(owner, close_database, made);
    check(made, sqlite3_open_v2(":memory:", &made->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
    check(made, sqlite3_exec(made->handle, "PRAGMA user_version = " SCHEMA_VERSION "; PRAGMA journal_mode = OFF", NULL,
                             NULL, NULL));
    for (size_t at = 0; at < TABLE_COUNT; at++) {
        check(made, sqlite3_exec(made->handle,
                                 arena_printf(owner, "CREATE TABLE %s (%s)", ledger_table_names[at], table_columns[at]),
                                 NULL, NULL, NULL));
        text insert = {.arena = owner};
        text_printf(&insert, "INSERT INTO %s VALUES (?", ledger_table_names[at]);
        for (const char *comma = table_columns[at]; (comma = strchr(comma + 1, ','));)
            text_add(&insert, ", ?");
        text_add_char(&insert, ')');
        check(made, sqlite3_prepare_v2(made->handle, text_string(&insert), -1, &made->inserts[at], NULL));
    }
    return made;
}

static value number(int64_t integer)
{
    return (value){.type = integer == UNKNOWN ? VALUE_NULL : VALUE_INTEGER, .integer = integer};
}

static value real(double amount)
{
    return (value){.type = isnan(amount) ? VALUE_NULL : VALUE_REAL, .real = amount};
}

static value words(const char *string)
{
    return (value){.type = string ? VALUE_TEXT : VALUE_NULL, .text = string};
}

static value name_of(const filler *state, name_id name)
{
    return words(name_text(state->ledger->trace->names, name));
}

static value frame_of(const filler *state, name_id frame)
{
    return words(name_or_null(state->ledger->trace->names, frame));
}

static value span_id(const filler *state, uint32_t at)
{
    return number(at == NONE ? UNKNOWN : state->first_span_id + at);
}

/* Values are bound, never spliced, so a name is only ever text. */
static void insert(const filler *state, ledger_table into, const value *values)
{
    sqlite3_stmt *statement = state->database->inserts[into];
    for (int at = 0; at < sqlite3_bind_parameter_count(statement); at++)
        check(state->database,
              values[at].type == VALUE_TEXT ? sqlite3_bind_text(statement, at + 1, values[at].text, -1, SQLITE_STATIC)
              : values[at].type == VALUE_INTEGER ? sqlite3_bind_int64(statement, at + 1, values[at].integer)
              : values[at].type == VALUE_REAL    ? sqlite3_bind_double(statement, at + 1, values[at].real)
                                                 : sqlite3_bind_null(statement, at + 1));
    check(state->database, sqlite3_step(statement));
    sqlite3_reset(statement);
    state->database->has_spans |= into == TABLE_SPANS;
}

static void insert_event(const filler *state, uint32_t at)
{
    const links *linked = state->ledger->links;
    const device_event *event = &linked->trace->events.at[at];
    const event_links *found = &linked->events[at];
    code_source source = event_source(state->ledger->sources, at);
    launch_geometry geometry = event_geometry(linked, at);
    dimensions_text grid, block;
    insert(state, TABLE_EVENTS,
           (value[]){number(state->rank),
                     number(event->device),
                     number(event->stream),
                     number(linked_step_number(linked, found->step)),
                     name_of(state, event->name),
                     words(kind_names[event->kind]),
                     number(event->start_ns),
                     number(event->end_ns),
                     number(event->end_ns - event->start_ns),
                     number(state->ledger->exposed_ns[at]),
                     name_of(state, found->owner.module),
                     words(phase_names[found->owner.phase]),
                     name_of(state, found->op),
                     words(evidence_names[found->owner.evidence]),
                     words(event->kind == KIND_COPY ? direction_names[event->direction] : NULL),
                     number(event->bytes),
                     span_id(state, found->launch),
                     span_id(state, event_op(linked, at)),
                     span_id(state, event_forward_op(linked, at)),
                     frame_of(state, source.user),
                     frame_of(state, source.library),
                     words(spell_dimensions(&grid, geometry.grid)),
                     words(spell_dimensions(&block, geometry.block)),
                     number(geometry.registers),
                     number(geometry.shared_bytes),
                     real(geometry.occupancy)});
}

static void insert_gap(void *context, const gap *found)
{
    const filler *state = context;
    const links *linked = state->ledger->links;
    EACH(piece, &found->pieces)
        if (selects_gap_piece(&state->question->chosen, state->ledger, found, piece))
            insert(state, TABLE_GAPS,
                   (value[]){number(state->rank), number(linked->trace->events.at[found->event].device),
                             number(linked_step_number(linked, piece->step)), number(piece->start_ns),
                             number(piece->end_ns), number(piece->end_ns - piece->start_ns),
                             words(cause_names[found->cause]), words(detail_names[piece->detail]),
                             name_of(state, piece->module), words(phase_names[piece->phase])});
}

static void insert_spans(const filler *state)
{
    static const char *const kinds[] = {
        [SPAN_STEP] = "step",   [SPAN_REQUEST] = "request", [SPAN_RANGE] = "range", [SPAN_MODULE] = "module",
        [SPAN_FRAME] = "frame", [SPAN_OP] = "op",           [SPAN_CALL] = "call"};
    const links *linked = state->ledger->links;
    const trace *whole = linked->trace;
    size_t hint = 0;
    for (uint32_t at = 0; at < whole->spans.count; at++) {
        const span *one = &whole->spans.at[at];
        ownership owner = span_surroundings(linked, at)->owner;
        name_id shapes = whole->attributes.at[one->attributes].shapes;
        code_source source = span_source(state->ledger->sources, at);
        if (selects_span(&state->question->chosen, linked, at, &hint))
            insert(state, TABLE_SPANS,
                   (value[]){span_id(state, at), span_id(state, linked->parent[at]), number(state->rank),
                             number(whole->threads.at[one->thread].tid),
                             number(linked_step_number(linked, step_of(linked, one, &hint))), words(kinds[one->kind]),
                             name_of(state, one->name), number(one->start_ns), number(one->end_ns),
                             number(one->end_ns - one->start_ns), name_of(state, owner.module),
                             words(phase_names[owner.phase]), shapes ? name_of(state, shapes) : words(NULL),
                             frame_of(state, source.user), frame_of(state, source.library)});
    }
}

static void insert_process(void *context, const ledger *ledger, int64_t rank)
{
    filler *state = context;
    state->ledger = ledger;
    state->rank = rank;
    for (size_t i = 0; state->tables >> TABLE_EVENTS & 1 && i < ledger->trace->events.count; i++)
        if (selects_event(&state->question->chosen, ledger, ledger->order[i]))
            insert_event(state, ledger->order[i]);
    if (state->tables >> TABLE_GAPS & 1)
        visit_gaps(ledger, ledger->trace->arena, insert_gap, state);
    if (state->tables >> TABLE_SPANS & 1)
        insert_spans(state);
    state->first_span_id += (int64_t)ledger->trace->spans.count;
}

static void insert_totals(const filler *state)
{
    const question *question = state->question;
    rollup *rolled = question_rollup(question, 0, BY_RANK | BY_STEP | BY_MODULE | BY_PHASE, OF_ALL);
    rollup_sort(rolled, ORDER_BY_KEY);
    EACH(each, &rolled->groups)
        insert(state, TABLE_LEDGER,
               (value[]){number(each->key.rank), number(each->key.step),
                         words(rollup_text(rolled, each->key.site.module)), words(phase_names[each->key.site.phase]),
                         number(each->sum.events), number(each->sum.device_ns), number(each->sum.exposed_ns),
                         number(each->sum.idle_ns), number(wall_ns(&each->sum)), number(each->sum.self_ns)});
    EACH(one, &rolled->run->digests)
        EACH(step, &(*one)->steps)
            if (selects_digest(&question->chosen, *one) &&
                selects_digest_step(&question->chosen, *one, (uint32_t)(step - (*one)->steps.at)))
                insert(state, TABLE_STEPS,
                       (value[]){number((*one)->header.rank), number(step->number),
                                 words(rollup_text(rolled, step->name)), number(step->start_ns),
                                 number(add_capped(step->start_ns, step->host_ns)), number(step->host_ns)});
    insert(state, TABLE_META, (value[]){words("schema"), words(SCHEMA_VERSION)});
    insert(state, TABLE_META, (value[]){words("opledger"), words(OPL_VERSION)});
}

void ledger_database_fill(ledger_database *to, const question *question, unsigned tables)
{
    filler state = {.database = to, .question = question, .tables = tables, .first_span_id = 1};
    check(to, sqlite3_exec(to->handle, "BEGIN", NULL, NULL, NULL));
    if (tables & (1 << TABLE_EVENTS | 1 << TABLE_GAPS | 1 << TABLE_SPANS))
        question_visit(question,
                       (tables >> TABLE_GAPS & 1 ? NEED_ACTIVITIES | NEED_FRAMES : 0) |
                           (tables >> TABLE_SPANS & 1 ? NEED_SHAPES : 0) |
                           (tables & (1 << TABLE_EVENTS | 1 << TABLE_SPANS) ? NEED_SOURCES : 0) |
                           (tables >> TABLE_EVENTS & 1 ? NEED_GEOMETRY : 0),
                       insert_process, &state);
    require_timeline(question, "SQL");
    insert_totals(&state);
    check(to, sqlite3_exec(to->handle, "COMMIT", NULL, NULL, NULL));
}
