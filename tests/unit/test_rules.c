#include <fnmatch.h>

#include "semantics/rule.h"
#include "support.h"

/* The linker defines these two around the section that FIRST_MATCH_RULES and FLAG_RULES fill. */
extern const rule_table *const first_table[] __asm__("__start_opl_rule_tables");
extern const rule_table *const end_of_tables[] __asm__("__stop_opl_rule_tables");

static void check_rule(const rule_table *table, size_t at)
{
    const name_rule *rule = &table->rules[at];
    if (!rule->meaning || !*rule->near_miss)
        fail(FAIL_INPUT, "%s, rule %zu: it needs a meaning and a near miss", table->name, at);
    for (slice rest = slice_of(rule->words), word; slice_split(&rest, '|', &word);)
        if (!word.length)
            fail(FAIL_INPUT, "%s, rule %zu: an empty word would match every name", table->name, at);
    if (!rule_matches(rule, slice_of(rule->example)))
        fail(FAIL_INPUT, "%s, rule %zu: it misses %s", table->name, at, rule->example);
    if (rule_matches(rule, slice_of(rule->near_miss)))
        fail(FAIL_INPUT, "%s, rule %zu: it matches %s", table->name, at, rule->near_miss);
    for (size_t earlier = 0; !table->is_flags && earlier < at; earlier++)
        if (rule_matches(&table->rules[earlier], slice_of(rule->example)))
            fail(FAIL_INPUT, "%s, rule %zu: rule %zu takes %s first", table->name, at, earlier, rule->example);
    unsigned meaning = meaning_of(table, slice_of(rule->example));
    assert_int_equal(table->is_flags ? meaning & rule->meaning : meaning, rule->meaning);
}

static void every_rule_matches_its_example_and_not_its_near_miss(arena *scratch)
{
    (void)scratch;
    bool has_library_tables = false;
    for (const rule_table *const *table = first_table; table != end_of_tables; table++) {
        has_library_tables |= !strcmp((*table)->name, "collective_types");
        for (size_t at = 0; at < (*table)->count; at++)
            check_rule(*table, at);
    }
    assert_true(has_library_tables);
}

static bool matches(name_match match, const char *words, const char *name)
{
    return rule_matches(&(name_rule){true, match, words, "", ""}, slice_of(name));
}

static void each_way_of_matching_does_what_its_name_says(arena *scratch)
{
    (void)scratch;
    static const char *const names[] = {"ab", "AB", "abc", "cab", "cabc", "cABc", "a", ""};
    static const char *const expected[] = {
        [NAME_IS] = "10000000",   [NAME_IS_ANY_CASE] = "11000000", [NAME_STARTS] = "10100000",
        [NAME_ENDS] = "10010000", [NAME_HOLDS] = "10111000",       [NAME_HOLDS_ANY_CASE] = "11111100",
        [NAME_FITS] = "10000000"};
    for (name_match match = 0; match < COUNT_OF(expected); match++)
        for (size_t i = 0; i < COUNT_OF(names); i++)
            assert_int_equal(matches(match, "zz|ab", names[i]), expected[match][i] == '1');
    assert_true(matches(NAME_FITS, "*Step#%", "xStep#Step#120"));
    assert_false(matches(NAME_FITS, "Step#%", "Step#"));
    assert_false(matches(NAME_FITS, "Step#%", "Step#%"));
    assert_false(matches(NAME_FITS, "Step#%", "Step#1x"));
}

/* Writes `number` with the alphabet's letters as digits, so that counting up spells every word in turn. */
static void spell(char *to, unsigned number, const char *alphabet)
{
    for (; number; number = (number - 1) / strlen(alphabet))
        *to++ = alphabet[(number - 1) % strlen(alphabet)];
    *to = '\0';
}

static void a_star_means_what_it_means_to_the_shell(arena *scratch)
{
    (void)scratch;
    char pattern[16], name[16];
    for (unsigned i = 1; i < 364; i++)
        for (unsigned j = 0; j < 127; j++) {
            spell(pattern, i, "ab*");
            spell(name, j, "ab");
            assert_int_equal(matches(NAME_FITS, pattern, name), !fnmatch(pattern, name, 0));
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_rule_matches_its_example_and_not_its_near_miss),
        TEST(each_way_of_matching_does_what_its_name_says),
        TEST(a_star_means_what_it_means_to_the_shell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
