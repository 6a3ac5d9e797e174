#include "semantics/kernel_name.h"
#include "support.h"

static void every_code_point_survives_utf8(arena *scratch)
{
    text out = {.arena = scratch};
    for (uint32_t point = 1; point <= 0x10FFFF; point = point == 0xD7FF ? 0xE000 : point + 1) {
        out.count = 0;
        text_add_code_point(&out, point);
        slice rest = text_slice(&out);
        assert_int_equal(rest.length, 1 + (point > 0x7F) + (point > 0x7FF) + (point > 0xFFFF));
        assert_true(utf8_is_valid(rest));
        assert_int_equal(utf8_next(&rest), point);
        assert_int_equal(rest.length, 0);
    }
}

static void malformed_utf8_is_refused(arena *scratch)
{
    static const char *const bad[] = {"\x80",         "\xC0\xAF",         "\xE0\x9F\xBF", "\xF0\x8F\xBF\xBF",
                                      "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82",     "12345678\xFF"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(utf8_is_valid(slice_of(bad[i])));
    assert_false(utf8_is_valid((slice){"a\0b", 3}));
    text out = {.arena = scratch};
    text_add_valid(&out, (slice){"x\0y\xFFz", 5});
    assert_string_equal(text_string(&out), "x\uFFFDy\uFFFDz");
}

static void mending_gives_valid_text_and_changes_only_invalid_text(arena *scratch)
{
    static const char alphabet[] = "aaaaaa\x80\x9F\xA0\xBF\xC2\xE0\xED\xF0\xF4\xFF";
    text out = {.arena = scratch};
    for (int round = 0; round < 50000; round++) {
        char bytes[20];
        slice given = {bytes, random_below(sizeof bytes)};
        for (size_t i = 0; i < given.length; i++)
            bytes[i] = RANDOM_OF(alphabet);
        out.count = 0;
        text_add_valid(&out, given);
        assert_true(utf8_is_valid(text_slice(&out)));
        assert_int_equal(slice_is(given, text_string(&out)), utf8_is_valid(given));
    }
}

static void kernel_names_keep_what_tells_them_apart(arena *scratch)
{
    static const char *const cases[][2] = {
        {"void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, std::array<char*, 3ul> "
         ">(int)",
         "vectorized_elementwise_kernel<CUDAFunctor_add, float>"},
        {"void at::native::(anonymous namespace)::softmax<float, float, 8>(float*)", "softmax<float>"},
        {"std::enable_if<!(false), void>::type internal::gemvx::kernel<int, double>(Params)", "kernel<double>"},
        {"ncclKernel_AllReduce(ncclWorkElem)", "ncclKernel_AllReduce"},
        {"void many<A, B, C, D, E>()", "many<A, B, C, D>"},
        {"ampere_sgemm_128x64_nn", "ampere_sgemm_128x64_nn"},
        {"Memcpy HtoD (Pinned -> Device)", "Memcpy HtoD (Pinned -> Device)"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(short_kernel_name(scratch, cases[i][0]), cases[i][1]);
}

static void no_kernel_name_is_shortened_to_nothing(arena *scratch)
{
    static const char *const parts[] = {
        "std::enable_if<", "(anonymous namespace)", "<", ">", "(", ")", "::", " ", ",", "void", "gemm", "4"};
    for (int round = 0; round < 20000; round++) {
        text name = {.arena = scratch};
        for (unsigned count = 1 + random_below(10); count; count--)
            text_add(&name, RANDOM_OF(parts));
        assert_true(*short_kernel_name(scratch, text_string(&name)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_code_point_survives_utf8),
        TEST(malformed_utf8_is_refused),
        TEST(mending_gives_valid_text_and_changes_only_invalid_text),
        TEST(kernel_names_keep_what_tells_them_apart),
        TEST(no_kernel_name_is_shortened_to_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
