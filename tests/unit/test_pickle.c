#include "io/pickle.h"
#include "support.h"

#define BYTES(literal) ((slice){literal, sizeof(literal) - 1})

typedef struct {
    arena *arena;
    slice bytes;
    pickle_options options;
    const pickle *result;
} reading;

static void read_bytes(void *context)
{
    reading *r = context;
    if (!r->options.texts)
        r->options.texts = names_new(r->arena);
    r->result =
        pickle_read(r->arena, source_open(r->arena, temporary_file(r->arena, r->bytes), (progress){0}), r->options);
}

static void assert_refused(arena *scratch, slice bytes, const char *reason)
{
    failure caught;
    assert_false(attempt(read_bytes, &(reading){.arena = scratch, .bytes = bytes}, &caught));
    assert_non_null(strstr(caught.message, reason));
}

/* {"a": [1, -2, 2**60, 1.5, None, True, 2**64], "b": the same list, "c": ("x", "x")} */
static const char sample[] = "\x80\x04}\x94(\x8c\x01"
                             "a\x94]\x94(K\x01J\xfe\xff\xff\xff\x8a\x08\0\0\0\0\0\0\0\x10"
                             "G\x3f\xf8\0\0\0\0\0\0N\x88\x8a\x09\0\0\0\0\0\0\0\0\x01"
                             "e\x8c\x01"
                             "bh\x02\x8c\x01"
                             "cX\x01\0\0\0xq\x03j\x03\0\0\0\x86u.";

static void values_and_references_are_read(arena *scratch)
{
    reading r = {.arena = scratch, .bytes = BYTES(sample)};
    read_bytes(&r);
    pickle_items root = pickle_dict(r.result, pickle_root(r.result));
    assert_int_equal(root.count, 6);
    assert_int_equal(root.at[1], root.at[3]);
    pickle_items list = pickle_list(r.result, pickle_get(root, names_find(r.options.texts, slice_of("b"))));
    assert_int_equal(list.count, 7);
    assert_int_equal(pickle_integer(list.at[0], 0), 1);
    assert_int_equal(pickle_integer(list.at[1], 0), -2);
    assert_int_equal(pickle_integer(list.at[2], 0), (int64_t)1 << 60);
    assert_true(pickle_real(list.at[3], 0) == 1.5);
    assert_int_equal(pickle_kind_of(list.at[4]), PICKLE_NONE);
    assert_true(pickle_is_true(list.at[5]));
    assert_true(pickle_real(list.at[6], 0) == 0x1p64);
    assert_string_equal(name_text(r.options.texts, pickle_text(pickle_list(r.result, root.at[5]).at[1])), "x");
}

static void every_prefix_is_cut_off(arena *scratch)
{
    for (size_t length = 0; length < sizeof sample - 1; length++) {
        reading r = {.arena = scratch, .bytes = {sample, length}};
        read_bytes(&r);
        assert_true(pickle_was_cut_off(r.result));
    }
}

static uint32_t take_first_value(void *context, const pickle *from, pickle_items pairs)
{
    (void)context, (void)from;
    return (uint32_t)pickle_integer(pairs.at[1], NONE);
}

static void batches_of_taken_dicts_span_windows(arena *scratch)
{
    text bytes = {.arena = scratch};
    text_add(&bytes, "\x80\x04]\x94");
    for (int batch = 0; batch < 50; batch++) {
        text_add(&bytes, "(");
        for (int i = 0; i < 999; i++)
            text_printf(&bytes, "}\x94\x8c\x01kK%cs", 1 + batch);
        text_add(&bytes, "h\x01"
                         "e");
    }
    text_add(&bytes, ".");
    reading r = {.arena = scratch, .bytes = text_slice(&bytes), .options.take = take_first_value};
    read_bytes(&r);
    pickle_items list = pickle_list(r.result, pickle_root(r.result));
    assert_int_equal(list.count, 50000);
    for (size_t i = 0; i < list.count; i++)
        assert_int_equal(pickle_taken(list.at[i]), i % 1000 == 999 ? 1 : 1 + i / 1000);
}

static void code_depth_expansion_and_cycles_are_refused(arena *scratch)
{
    assert_refused(scratch,
                   BYTES("\x80\x02"
                         "cos\nsystem\nX\x04\0\0\0true\x85R."),
                   "names a class or a function");
    text deep = {.arena = scratch}, wide = {.arena = scratch};
    text_repeat(&deep, "]", 1000000);
    text_repeat(&deep, "a", 999999);
    assert_refused(scratch, text_slice(&deep), "nested");
    text_add(&wide, "K\x01");
    text_repeat(&wide, "q\x01h\x01\x86", 60);
    assert_refused(scratch, text_slice(&wide), "expands");
    assert_refused(scratch,
                   BYTES("]q\x01NaNah\x01"
                         "a."),
                   "holds itself");
}

static void damage_is_refused_or_read(arena *scratch)
{
    for (int round = 0; round < 500; round++) {
        char *bytes = arena_copy(scratch, sample, sizeof sample);
        bytes[random_below(sizeof sample)] = RANDOM_OF(sample);
        arena *one = arena_child(scratch);
        failure caught;
        if (!attempt(read_bytes, &(reading){.arena = one, .bytes = {bytes, sizeof sample}}, &caught))
            assert_non_null(strstr(caught.message, "near byte"));
        arena_clear(one);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(values_and_references_are_read), TEST(every_prefix_is_cut_off), TEST(batches_of_taken_dicts_span_windows),
        TEST(code_depth_expansion_and_cycles_are_refused), TEST(damage_is_refused_or_read)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
