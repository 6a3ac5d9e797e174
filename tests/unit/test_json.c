/* The fast scans, blocks and threads are only shortcuts, so each must give what the slow way gives. */
#include <inttypes.h>

#include "io/json_stream.h"
#include "support.h"

static const json_key keys[] = {
    {"name", false, 0}, {"ts", false, 1}, {"id", false, 2}, {"id", true, 3}, {"dims", true, 4}};
static const json_schema schema = {keys, COUNT_OF(keys), "args"};

static void add_value(text *to)
{
    static const char *const values[] = {"0",
                                         "-12",
                                         "1712345678901234.567",
                                         "1e-3",
                                         "2.5E+10",
                                         "true",
                                         "false",
                                         "null",
                                         "[]",
                                         "{}",
                                         "[[1, 2], [\"]\"]]",
                                         "[{\"name\": 1}, {\"name\": 2}]"};
    static const char *const pieces[] = {
        "a", "aten::convolution_backward", "\\\"", "\\\\", "\\u00e9", "\xC3\xA9", "}, {", ":"};
    if (random_below(2)) {
        text_add(to, RANDOM_OF(values));
        return;
    }
    text_add_char(to, '"');
    for (unsigned count = random_below(8); count; count--)
        text_add(to, RANDOM_OF(pieces));
    text_add_char(to, '"');
}

static void add_object(text *to, bool nested)
{
    static const char *const words[] = {"name",
                                        "ts",
                                        "id",
                                        "dims",
                                        "args",
                                        "other",
                                        "a key so long that no remembered lead can hold it together with its quotes"};
    static const char *const spaces[] = {"", "", " ", "\n    "};
    const char *space = RANDOM_OF(spaces);
    text_add_char(to, '{');
    for (unsigned i = 0, count = 1 + random_below(5); i < count; i++) {
        const char *key = RANDOM_OF(words);
        text_printf(to, "%s%s\"%s\":%s", i ? "," : "", space, key, space);
        if (!nested && !strcmp(key, "args") && random_below(4))
            add_object(to, true);
        else
            add_value(to);
    }
    text_printf(to, "%s}", space);
}

static void mutate(text *bytes, size_t from)
{
    static const char alphabet[] = "\"\\{}[],: \n0.e-x\xFF";
    size_t at = from + random_below(bytes->count - from);
    if (random_below(3))
        bytes->at[at] = RANDOM_OF(alphabet);
    else
        memmove(bytes->at + at, bytes->at + at + 1, --bytes->count - at);
}

static void log_record(void *log, const json_record *record)
{
    for (unsigned field = 0; field < COUNT_OF(keys); field++) {
        if (!record_has(record, field))
            continue;
        json_token token = record->fields[field];
        /* The fast scans leave it to parse_scaled() to refuse `1.2.3`, which the careful one reads as null. */
        int64_t ignored;
        if (token.type == JSON_NUMBER && parse_scaled(json_slice(token), 0, &ignored) == NUMBER_INVALID)
            token = (json_token){"", 0, JSON_NULL};
        text_printf(log, "%u:%u:", field, token.type);
        text_add_valid(log, json_slice(token));
        text_add_char(log, '|');
    }
    text_add_char(log, '\n');
}

static bool has_container(const json_record *record)
{
    for (unsigned field = 0; field <= JSON_MOST_FIELDS; field++)
        if (record_get(record, field).type >= JSON_ARRAY)
            return true;
    return false;
}

static void compare_with_careful_scan(arena *scratch, plain_scan scan)
{
    text bytes = {.arena = scratch}, fast_log = bytes, other_log = bytes;
    json_scanner *fast = json_scanner_new(scratch, &schema, log_record, &fast_log);
    json_scanner *portable = json_scanner_new(scratch, &schema, log_record, &other_log);
    json_scanner *careful = json_scanner_new(scratch, &schema, NULL, NULL);
    enum { ROUNDS = 30000 };
    int taken = 0;
    for (int round = 0; round < ROUNDS; round++) {
        bytes.count = fast_log.count = other_log.count = 0;
        add_object(&bytes, false);
        bool mutated = round % 2, has_array = memchr(bytes.at, '[', bytes.count);
        if (mutated)
            mutate(&bytes, 1);
        text_add(&bytes, "]");
        vec_reserve(scratch, &bytes, JSON_PADDING);
        const char *end = memset(bytes.at + bytes.count, 0, JSON_PADDING), *stop = scan(fast, bytes.at, end);
        assert_ptr_equal(stop, json_scan_portable(portable, bytes.at, end));
        assert_string_equal(text_string(&fast_log), text_string(&other_log));
        taken += !mutated && stop == end - 1;
        /* The fast scans only count brackets to skip an array or object, so they miss damage inside it. */
        if (mutated && (has_array || has_container(&fast->record)))
            continue;

        other_log.count = 0;
        json_cursor cursor = {.at = bytes.at, .end = end};
        while (cursor.at < stop && cursor.status == JSON_OK) {
            cursor.at = strchr(cursor.at, '{');
            assert_non_null(cursor.at);
            json_scan_carefully(careful, &cursor);
            log_record(&other_log, &careful->record);
        }
        if (cursor.status != JSON_OK || strcmp(text_string(&fast_log), text_string(&other_log)) != 0)
            print_error("scanning %s\n", bytes.at);
        assert_int_equal(cursor.status, JSON_OK);
        assert_string_equal(text_string(&fast_log), text_string(&other_log));
    }
    /* A fast scan may leave any record to the careful one, but leaving them all would prove nothing. */
    assert_in_range(taken, ROUNDS / 4, ROUNDS / 2);
}

static void the_portable_scan_agrees_with_the_careful_one(arena *scratch)
{
    compare_with_careful_scan(scratch, json_scan_portable);
}

static void the_vector_scan_agrees_with_both(arena *scratch)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi")) {
        compare_with_careful_scan(scratch, json_scan_avx2);
        return;
    }
#elif defined(__aarch64__)
    compare_with_careful_scan(scratch, json_scan_neon);
    return;
#endif
    (void)scratch;
    skip();
}

static void *new_batch(void *log, arena *owner)
{
    (void)log;
    text *batch = NEW(owner, text);
    batch->arena = owner;
    return batch;
}

static void drop_batch(void *batch)
{
    ((text *)batch)->count = 0;
}

static void keep_batch(void *log, void *batch)
{
    text_add_slice(log, text_slice(batch));
    drop_batch(batch);
}

static void ignore_member(void *log, slice key, json_token member)
{
    (void)log, (void)key, (void)member;
}

/* The records and the repairs, as text. */
static const char *stream_file(arena *owner, const char *path, unsigned block_bytes, unsigned threads)
{
    setenv("OPLEDGER_BLOCK_BYTES", arena_printf(owner, "%u", block_bytes), 1);
    json_consumer consumer = {.schema = schema,
                              .array_key = "events",
                              .new_batch = new_batch,
                              .on_record = log_record,
                              .keep_batch = keep_batch,
                              .drop_batch = drop_batch,
                              .on_member = ignore_member};
    text log = {.arena = arena_child(owner)};
    json_outcome outcome = json_stream(owner, source_open(owner, path, (progress){0}), threads, &consumer, &log);
    assert_true(outcome.found_array);
    for (unsigned kind = 0; kind < JSON_REPAIR_KINDS; kind++)
        if (outcome.repairs.kinds[kind].count)
            text_printf(&log, "repair %u: %" PRId64 "\n", kind, outcome.repairs.kinds[kind].count);
    return text_string(&log);
}

static void compare_streams(arena *scratch, unsigned mutations)
{
    arena *own = arena_child(scratch);
    for (int round = 0; round < 100; round++) {
        text document = {.arena = own};
        text_add(&document, round % 2 ? "[" : "{\"devices\": [{\"id\": 0}, {\"id\": 1}], \"events\": [");
        size_t start = document.count, records = 5 + random_below(40), lines = 0;
        for (size_t i = 0; i < records; i++) {
            text_add(&document, i ? ",\n" : "");
            add_object(&document, false);
        }
        text_add(&document, round % 2 ? "]" : "], \"after\": [{\"id\": 2}, {\"id\": 3}]}");
        for (unsigned i = 0; i < mutations; i++)
            mutate(&document, start + 2);
        const char *path = temporary_file(own, text_slice(&document)), *whole = stream_file(own, path, 1 << 16, 1);
        for (const char *at = whole; *at; at++)
            lines += *at == '\n';
        if (!mutations)
            assert_int_equal(lines, records);
        for (unsigned threads = 1; threads <= 4; threads++) {
            unsigned block_bytes = 16 + random_below(random_below(2) ? 50 : 1000);
            const char *in_blocks = stream_file(own, path, block_bytes, threads);
            if (strcmp(in_blocks, whole) != 0)
                print_error("in blocks of %u: %s\n", block_bytes, text_string(&document));
            assert_string_equal(in_blocks, whole);
        }
        arena_clear(own);
    }
}

static void blocks_and_threads_do_not_change_a_sound_document(arena *scratch)
{
    compare_streams(scratch, 0);
}

static void blocks_and_threads_do_not_change_a_damaged_document(arena *scratch)
{
    compare_streams(scratch, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_portable_scan_agrees_with_the_careful_one),
        TEST(the_vector_scan_agrees_with_both),
        TEST(blocks_and_threads_do_not_change_a_sound_document),
        TEST(blocks_and_threads_do_not_change_a_damaged_document),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
