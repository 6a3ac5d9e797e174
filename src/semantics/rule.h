/* A rule says what a name means: "a kernel whose name holds gemm is a matrix product". Each comes with a name that it
 * must match and a near miss that it must not, and tests/unit/test_rules.c checks both for every table.
 *
 * A look-up compares the name with each word of each rule, so callers that meet a name often keep the answer by id. */
#ifndef OPL_SEMANTICS_RULE_H
#define OPL_SEMANTICS_RULE_H

#include "base/slice.h"
#include "base/vec.h"

typedef enum {
    NAME_IS,
    NAME_IS_ANY_CASE,
    NAME_STARTS,
    NAME_ENDS,
    NAME_HOLDS,
    NAME_HOLDS_ANY_CASE,
    NAME_FITS, /* The word is a pattern for the whole name: `*` is any text, and `%` is a run of digits. */
} name_match;

typedef struct {
    unsigned meaning; /* A value of the table's own enum, or `true`. Never 0, which stands for no match. */
    name_match match;
    const char *words; /* One of them must match. `|` separates them. */
    const char *example, *near_miss;
} name_rule;

typedef struct {
    const char *name;
    const name_rule *rules;
    size_t count;
    bool is_flags; /* Every matching rule adds its bits. Otherwise the first match wins. */
} rule_table;

/* These define a table, which is private to its file. The linker also gathers a pointer to each in one section, which
 * is how the test finds them all without a list that could be forgotten. */
#define FIRST_MATCH_RULES(table, ...) DEFINE_RULES(table, false, __VA_ARGS__)
#define FLAG_RULES(table, ...) DEFINE_RULES(table, true, __VA_ARGS__)

#ifdef __APPLE__
#define RULES_SECTION "__DATA,opl_rule_tables"
#else
#define RULES_SECTION "opl_rule_tables"
#endif

#define DEFINE_RULES(table, is_flags, ...)                                                                             \
    static const name_rule table##_rules[] = {__VA_ARGS__};                                                            \
    static const rule_table table = {#table, table##_rules, COUNT_OF(table##_rules), is_flags};                        \
    static const rule_table *const table##_entry __attribute__((used, section(RULES_SECTION))) = &table

bool rule_matches(const name_rule *rule, slice name);

/* The meaning of the first rule that matches or, in a table of flags, of all that do. 0 if none does. */
unsigned meaning_of(const rule_table *table, slice name);

#endif
