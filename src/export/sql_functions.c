/* SQLite calls these, so they must not unwind through it: they take their memory from SQLite and report through it.
 * They mean what the functions of these names in SQLite's own extensions do, so a query also runs on an export. */
#include "export/sql_functions.h"

#include <math.h>
#include <regex.h>
#include <stdlib.h>

#include "base/fail.h"
#include "base/vec.h"

typedef struct {
    double *values;
    size_t count, capacity;
    double percent;
} sample;

static bool is_number(sqlite3_value *value)
{
    int type = sqlite3_value_numeric_type(value);
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static void add_to_sample(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    if (sqlite3_value_type(arguments[0]) == SQLITE_NULL)
        return;
    sample *seen = sqlite3_aggregate_context(context, sizeof *seen);
    if (!seen) {
        sqlite3_result_error_nomem(context);
        return;
    }
    double percent = count < 2 ? 50 : is_number(arguments[1]) ? sqlite3_value_double(arguments[1]) : -1;
    if (!is_number(arguments[0])) {
        sqlite3_result_error(context, "median and percentile take numbers", -1);
        return;
    }
    if (!(percent >= 0 && percent <= 100) || (seen->count && percent != seen->percent)) {
        sqlite3_result_error(context, "percentile takes one number from 0 to 100, as in percentile(device_ns, 99)", -1);
        return;
    }
    if (seen->count == seen->capacity) {
        size_t capacity = 2 * seen->capacity + 16;
        double *values = sqlite3_realloc64(seen->values, capacity * sizeof *values);
        if (!values) {
            sqlite3_result_error_nomem(context);
            return;
        }
        seen->values = values;
        seen->capacity = capacity;
    }
    seen->percent = percent;
    seen->values[seen->count++] = sqlite3_value_double(arguments[0]);
}

static int compare_reals(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* Between two values it interpolates, as NumPy does by default. */
static void give_percentile(sqlite3_context *context)
{
    sample *seen = sqlite3_aggregate_context(context, 0);
    if (seen && seen->count) {
        qsort(seen->values, seen->count, sizeof *seen->values, compare_reals);
        double place = seen->percent * (double)(seen->count - 1) / 100, beyond = place - floor(place);
        const double *below = &seen->values[(size_t)place];
        sqlite3_result_double(context, beyond > 0 ? below[0] + (below[1] - below[0]) * beyond : below[0]);
    }
    sqlite3_free(seen ? seen->values : NULL);
}

static void free_pattern(void *pattern)
{
    regfree(pattern);
    sqlite3_free(pattern);
}

/* People write \d, which POSIX would silently take for the letter. The result is SQLite's to free. */
static char *with_posix_digits(const char *pattern)
{
    sqlite3_str *out = sqlite3_str_new(NULL);
    bool in_brackets = false;
    for (const char *at = pattern; *at; at++) {
        if (at[0] == '\\' && (at[1] == 'd' || (at[1] == 'D' && !in_brackets))) {
            sqlite3_str_appendall(out, in_brackets ? "0-9" : at[1] == 'd' ? "[0-9]" : "[^0-9]");
            at++;
        } else if (at[0] == '\\' && at[1] && !in_brackets) {
            sqlite3_str_append(out, at++, 2);
        } else {
            in_brackets = *at == '[' || (in_brackets && *at != ']');
            sqlite3_str_append(out, at, 1);
        }
    }
    /* An empty group matches everything, and keeps the result from being NULL for an empty pattern. */
    sqlite3_str_appendall(out, *pattern ? "" : "()");
    return sqlite3_str_finish(out);
}

static regex_t *compile_pattern(sqlite3_context *context, const char *words)
{
    char *posix = with_posix_digits(words);
    regex_t *pattern = sqlite3_malloc(sizeof *pattern);
    int status = pattern && posix ? regcomp(pattern, posix, REG_EXTENDED | REG_NOSUB) : REG_ESPACE;
    sqlite3_free(posix);
    if (!status)
        return pattern;
    char reason[128], message[256];
    regerror(status, pattern, reason, sizeof reason);
    sqlite3_snprintf(sizeof message, message, "regexp takes an extended POSIX pattern, and '%.80s' is none: %s", words,
                     reason);
    sqlite3_result_error(context, message, -1);
    sqlite3_free(pattern);
    return NULL;
}

/* `name REGEXP pattern` calls this with the pattern first. SQLite keeps a constant pattern from row to row. */
static void match_pattern(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    const char *words = (const char *)sqlite3_value_text(arguments[0]);
    const char *subject = (const char *)sqlite3_value_text(arguments[1]);
    if (!words || !subject)
        return;
    regex_t *kept = sqlite3_get_auxdata(context, 0), *pattern = kept ? kept : compile_pattern(context, words);
    if (!pattern)
        return;
    sqlite3_result_int(context, !regexec(pattern, subject, 0, NULL, 0));
    if (!kept)
        sqlite3_set_auxdata(context, 0, pattern, free_pattern);
}

void add_sql_functions(sqlite3 *database)
{
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    if (sqlite3_create_function(database, "median", 1, flags, NULL, NULL, add_to_sample, give_percentile) ||
        sqlite3_create_function(database, "percentile", 2, flags, NULL, NULL, add_to_sample, give_percentile) ||
        sqlite3_create_function(database, "regexp", 2, flags, NULL, match_pattern, NULL, NULL))
        fail_out_of_memory();
}
