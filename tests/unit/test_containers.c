#include "base/names.h"
#include "base/ranges.h"
#include "base/workers.h"
#include "support.h"

static bool key_before(const void *keys, uint32_t a, uint32_t b)
{
    return ((const unsigned *)keys)[a] < ((const unsigned *)keys)[b];
}

static void sort_rows_is_sorted_and_stable(arena *scratch)
{
    for (int round = 0; round < 600; round++) {
        unsigned count = random_below(round % 10 ? 40 : 3000), spread = 1 + random_below(50);
        unsigned *keys = NEW_ARRAY(scratch, unsigned, count);
        uint32_t *rows = NEW_ARRAY(scratch, uint32_t, count);
        for (unsigned i = 0; i < count; i++) {
            unsigned trends[] = {0, i / 3, count - i, i % 17};
            keys[i] = trends[round % 4] + random_below(spread);
            rows[i] = i;
        }
        sort_rows(rows, count, NEW_ARRAY(scratch, uint32_t, count), key_before, keys);
        /* Strictly rising (key, row) pairs also rule out a lost or doubled row. */
        for (unsigned i = 0; i < count; i++) {
            assert_true(rows[i] < count);
            assert_true(!i || keys[rows[i - 1]] < keys[rows[i]] ||
                        (keys[rows[i - 1]] == keys[rows[i]] && rows[i - 1] < rows[i]));
        }
    }
}

ROW_SORTER(by_key, key_before);

static void a_sort_in_ranges_gives_what_one_thread_would(arena *scratch)
{
    for (int round = 0; round < 12; round++) {
        unsigned count = 16384 + random_below(9000), spread = 1 + random_below(round % 3 ? 3 : count);
        unsigned *keys = NEW_ARRAY(scratch, unsigned, count);
        uint32_t *rows = NEW_ARRAY(scratch, uint32_t, count);
        for (unsigned i = 0; i < count; i++) {
            unsigned trends[] = {0, i / 3, count - i, i % 5000};
            keys[i] = trends[round % 4] + random_below(spread);
            rows[i] = i;
        }
        unsigned allowed = allow_threads(2 + random_below(15));
        assert_true(range_count(count) > 1);
        sort_in_ranges(scratch, rows, count, &by_key, keys);
        allow_threads(allowed);
        assert_memory_equal(rows, sorted_rows(scratch, count, key_before, keys), count * sizeof *rows);
    }
}

static void a_map_agrees_with_an_array(arena *scratch)
{
    enum { KEYS = 5000 };
    MAP(struct { uint64_t key, visits; }) map = {0};
    for (int pass = 0; pass < 2; pass++) {
        uint32_t *rows = NEW_ARRAY(scratch, uint32_t, KEYS), *visits = NEW_ARRAY(scratch, uint32_t, KEYS), count = 0;
        for (int round = 0; round < 4 * KEYS; round++) {
            unsigned at = random_below(KEYS);
            uint64_t key = (uint64_t)at << 40;
            assert_int_equal(map_find(&map, &key), visits[at] ? rows[at] : NONE);
            if (!visits[at])
                rows[at] = count++;
            uint32_t row = map_intern(scratch, &map, &key);
            assert_int_equal(row, rows[at]);
            assert_int_equal(map.at[row].visits++, visits[at]++);
        }
        assert_int_equal(map.count, count);
        map_clear(&map);
    }
}

static void equal_names_and_no_others_share_an_id(arena *scratch)
{
    names *pool = names_new(scratch);
    assert_int_equal(names_add(pool, slice_of("")), 0);
    for (int round = 0; round < 2000; round++) {
        char bytes[48] = {0};
        size_t length = random_below(sizeof bytes);
        memset(bytes, 'a', length);
        if (length)
            bytes[random_below(length)] = 'b';
        name_id known = NONE, count = (name_id)names_count(pool);
        for (name_id id = 0; id < count; id++)
            known = strcmp(name_text(pool, id), bytes) ? known : id;
        assert_int_equal(names_find(pool, slice_of(bytes)), known);
        name_id id = names_add(pool, slice_of(bytes));
        assert_int_equal(id, known == NONE ? count : known);
        assert_string_equal(name_text(pool, id), bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(sort_rows_is_sorted_and_stable),
        TEST(a_sort_in_ranges_gives_what_one_thread_would),
        TEST(a_map_agrees_with_an_array),
        TEST(equal_names_and_no_others_share_an_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
