/* Loads a table of strings once, and makes a name of a string only when a row asks for it. */
#include "read/string_ids.h"

string_ids *string_ids_new(arena *owner)
{
    string_ids *table = NEW(owner, string_ids);
    table->arena = owner;
    return table;
}

void take_string_id(void *context, database_row row)
{
    string_ids *table = context;
    int64_t id = row_integer(row, 0, UNKNOWN);
    slice value = row_text(row, 1);
    if (id == UNKNOWN || !value.at)
        return;
    value.at = arena_copy(table->arena, value.at, value.length);
    map_row(table->arena, &table->strings, &id)->text = value;
}

string_ids *load_string_ids(arena *owner, database *file, const char *table_name)
{
    string_ids *table = string_ids_new(owner);
    database_scan(file, table_name, "id,value", take_string_id, table);
    return table;
}

slice string_at(const string_ids *table, database_row row, int at)
{
    int64_t id = row_integer(row, at, UNKNOWN);
    uint32_t found = map_find(&table->strings, &id);
    return found == NONE ? (slice){0} : table->strings.at[found].text;
}

name_id string_name_at(string_ids *table, trace *to, database_row row, int at)
{
    int64_t id = row_integer(row, at, UNKNOWN);
    if (id == UNKNOWN)
        return 0;
    uint32_t found = map_find(&table->strings, &id);
    if (found == NONE) {
        trace_note(to, ANOMALY_MISSING_NAME);
        return trace_name(to, slice_of("(name not recorded)"));
    }
    stored_string *stored = &table->strings.at[found];
    if (!stored->name_plus_one)
        stored->name_plus_one = 1 + trace_name(to, stored->text);
    return stored->name_plus_one - 1;
}
