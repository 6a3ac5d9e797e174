/* One pass over the signature keeps the function's name and its first few template arguments that are not plumbing. */
#include "semantics/kernel_name.h"

#include "base/alike.h"
#include "semantics/rule.h"

enum { MOST_ARGUMENTS = 4 };

/* Words that nearly every kernel's template arguments have, so that they tell no two kernels apart. */
FIRST_MATCH_RULES(
    plumbing_words,
    {true, NAME_IS,
     "void|const|std|anonymous|unnamed|instance|namespace|lambda|operator|array|char|int|unsigned|long|bool|true|false|"
     "tuple|auto|type",
     "unsigned", "float"},
    {true, NAME_IS,
     "at|native|c10|detail|Array|TensorIteratorBase|TensorIterator|gpu_kernel_impl|gpu_kernel_impl_nocast|"
     "OffsetCalculator|TrivialOffsetCalculator|LoadWithCast|StoreWithCast|LoadWithoutCast|StoreWithoutCast|memory|"
     "func_wrapper_t|ReduceOp|BinaryFunctor|AUnaryFunctor|BUnaryFunctor|binary_internal|TensorListMetadata|Scalar",
     "BinaryFunctor", "MulFunctor"},
    {true, NAME_IS, "cutlass|cute", "cute", "bfloat16_t"});

static bool is_word_character(char c)
{
    return is_letter(c) || is_digit(c) || c == '_';
}

/* The next word before `end`; its `at` is NULL if there is none. */
static slice next_word(const char *at, const char *end)
{
    while (at < end && !is_word_character(*at))
        at++;
    const char *start = at;
    while (at < end && is_word_character(*at))
        at++;
    return at > start ? slice_between(start, at) : (slice){0};
}

static const char *end_of_template(const char *at)
{
    for (int depth = 0; *at; at++)
        if (!(depth += (*at == '<') - (*at == '>')))
            break;
    return at;
}

/* The length of the anonymous namespace that begins here, in either demangler's spelling, or 0. */
static size_t anonymous_length(const char *at)
{
    static const char *const spellings[] = {"(anonymous namespace)", "<unnamed>"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (starts_with(at, spellings[i]))
            return strlen(spellings[i]);
    return 0;
}

const char *short_kernel_name(arena *owner, const char *name)
{
    const char *at = name;
    /* Some kernels' return types are templates too. */
    if (starts_with(at, "std::enable_if<") && strstr(at, ">::type "))
        at = strstr(at, ">::type ");
    const char *start = at;
    for (; *at && (!strchr("<(", *at) || anonymous_length(at)); at += MAX(anonymous_length(at), 1))
        if (*at == ':' || *at == ' ')
            start = at + 1;
    if (!*at || start >= at || !is_word_character(*start))
        return name;

    text out = {.arena = owner};
    text_add_slice(&out, slice_between(start, at));
    const char *end = *at == '<' ? end_of_template(at) : at;
    slice kept[MOST_ARGUMENTS];
    size_t count = 0;
    for (slice word = next_word(at, end); word.at && count < MOST_ARGUMENTS;
         word = next_word(word.at + word.length, end)) {
        bool wanted = !is_digit(word.at[0]) && !meaning_of(&plumbing_words, word);
        for (size_t i = 0; wanted && i < count; i++)
            wanted = kept[i].length != word.length || memcmp(kept[i].at, word.at, word.length) != 0;
        if (!wanted)
            continue;
        text_add(&out, count ? ", " : "<");
        text_add_slice(&out, kept[count++] = word);
    }
    text_add(&out, count ? ">" : "");
    return text_string(&out);
}

/* The word that holds this byte or, between words, the byte after its word. A mangled name is one long word, so only a
 * stretch of it is taken. */
static slice word_around(const char *name, size_t at)
{
    enum { REACH = 16 };
    size_t start = at, end = at + (name[at] != '\0');
    while (start && (is_word_character(name[start - 1]) ? at - start < REACH : (name[start] & 0xC0) == 0x80))
        start--;
    while ((name[end] & 0xC0) == 0x80 ||
           (is_word_character(name[at]) && is_word_character(name[end]) && end - at < REACH))
        end++;
    return (slice){name + start, end - start};
}

const char **short_kernel_names(arena *owner, const char *const *full_names, size_t count)
{
    const char **labels = NEW_ARRAY(owner, const char *, count);
    bool *has_words = NEW_ARRAY(owner, bool, count);
    for (size_t at = 0; at < count; at++)
        labels[at] = short_kernel_name(owner, full_names[at]);
    /* Each round splits every group of equal labels. After a few, the full name is no harder to read. */
    const uint32_t *shared;
    for (int round = 0; round <= 2 * MOST_ARGUMENTS && (shared = shared_beginnings(owner, labels, full_names, count));
         round++) {
        for (size_t at = 0; at < count; at++) {
            if (shared[at] == NONE)
                continue;
            slice word = word_around(full_names[at], shared[at]);
            labels[at] = round == 2 * MOST_ARGUMENTS
                             ? full_names[at]
                             : arena_printf(owner, "%.*s%s%.*s]", (int)strlen(labels[at]) - has_words[at], labels[at],
                                            has_words[at] ? ", " : " [", (int)word.length, word.at);
            has_words[at] = true;
        }
    }
    return labels;
}
