/* The ways in which a rule's words can match a name. None allocates, and none costs more than the word's length
 * times the name's. */
#include "semantics/rule.h"

/* After a mismatch only the latest `*` needs to take more text, so no pattern costs more than its length times the
 * name's. */
static bool fits(slice name, slice pattern)
{
    size_t at = 0, next = 0, after_star = 0, star_end = 0;
    while (at < name.length) {
        char wanted = next < pattern.length ? pattern.at[next] : '\0';
        if (wanted == '*') {
            after_star = ++next;
            star_end = at;
        } else if (wanted == '%' && is_digit(name.at[at])) {
            while (at < name.length && is_digit(name.at[at]))
                at++;
            next++;
        } else if (wanted && wanted != '%' && wanted == name.at[at]) {
            at++;
            next++;
        } else if (after_star) {
            next = after_star;
            at = ++star_end;
        } else {
            return false;
        }
    }
    while (next < pattern.length && pattern.at[next] == '*')
        next++;
    return next == pattern.length;
}

static bool same_any_case(const char *at, slice word)
{
    for (size_t i = 0; i < word.length; i++)
        if (to_lower(at[i]) != to_lower(word.at[i]))
            return false;
    return true;
}

static bool word_matches(name_match match, slice word, slice name)
{
    if (match == NAME_FITS)
        return fits(name, word);
    if (name.length < word.length)
        return false;
    switch (match) {
    case NAME_IS:
        return name.length == word.length && !memcmp(name.at, word.at, word.length);
    case NAME_IS_ANY_CASE:
        return name.length == word.length && same_any_case(name.at, word);
    case NAME_STARTS:
        return !memcmp(name.at, word.at, word.length);
    case NAME_ENDS:
        return !memcmp(name.at + name.length - word.length, word.at, word.length);
    default:
        return memmem(name.at, name.length, word.at, word.length) != NULL;
    }
}

bool rule_matches(const name_rule *rule, slice name)
{
    if (rule->match == NAME_HOLDS_ANY_CASE)
        return holds_any(name, rule->words);
    for (slice rest = slice_of(rule->words), word; slice_split(&rest, '|', &word);)
        if (word_matches(rule->match, word, name))
            return true;
    return false;
}

unsigned meaning_of(const rule_table *table, slice name)
{
    unsigned meaning = 0;
    for (size_t i = 0; i < table->count && (table->is_flags || !meaning); i++)
        if (rule_matches(&table->rules[i], name))
            meaning |= table->rules[i].meaning;
    return meaning;
}
