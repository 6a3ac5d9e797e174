/* The scan of plain records, compiled once for each instruction set. The including file defines SCAN_FUNCTION and:
 *
 *   bool lead_matches(const lead *, const char *at)
 *   const char *find_string_stop(const char *at)    the first quote, backslash or control character
 *   const char *find_digits_end(const char *at)     the first byte that is no digit or point
 *   const char *find_structure(const char *at)      the first quote, bracket, brace or zero byte
 *
 * It may also define MARKS_STOPS, and then:
 *
 *   void mark_stops(const char *at, uint64_t *strings, uint64_t *digits)    a bit for each such byte among 64
 */

#ifdef MARKS_STOPS

/* A value can be looked at only once the one before it has ended, so the scan runs at the pace at which ends are found.
 * A vector's answer takes twice as long to arrive as a word from the cache. So the bytes that can end a value are
 * marked ahead of the scan, a window at a time, where nothing waits for them. */
enum { WINDOW_BYTES = 4096, WINDOW_WORDS = WINDOW_BYTES / 64 + 1 };

typedef struct {
    uint64_t strings[WINDOW_WORDS], digits[WINDOW_WORDS];
} stop_marks;

typedef struct {
    const char *start;
    stop_marks *marks;
} scan_window;

/* The padding has stops of both kinds, so nothing asks about what lies beyond it. */
static __attribute__((noinline)) void mark_window(stop_marks *marks, const char *at, const char *end)
{
    size_t words = at > end ? 1 : MIN((size_t)(end - at) / 64 + 2, WINDOW_WORDS);
    for (size_t word = 0; word < words; word++)
        mark_stops(at + 64 * word, &marks->strings[word], &marks->digits[word]);
}

ALWAYS_INLINE void move_window(scan_window *window, const char *at, const char *end)
{
    if (__builtin_expect(at - window->start < WINDOW_BYTES, 1))
        return;
    window->start = at;
    mark_window(window->marks, at, end);
}

/* The marks of at least 57 bytes, from this one on. */
ALWAYS_INLINE uint64_t marks_from(const scan_window *window, const uint64_t *marks, const char *at)
{
    size_t offset = (size_t)(at - window->start);
    return load_u64((const char *)marks + offset / 8) >> offset % 8;
}

ALWAYS_INLINE const char *first_string_stop(const scan_window *window, const char *at)
{
    uint64_t stops = marks_from(window, window->marks->strings, at);
    return __builtin_expect(stops != 0, 1) ? at + __builtin_ctzll(stops) : find_string_stop(at);
}

ALWAYS_INLINE const char *first_digits_end(const scan_window *window, const char *at)
{
    uint64_t stops = marks_from(window, window->marks->digits, at);
    return __builtin_expect(stops != 0, 1) ? at + __builtin_ctzll(stops) : find_digits_end(at);
}

#else

typedef char stop_marks;

typedef struct {
    const char *start;
    stop_marks *marks;
} scan_window;

#define mark_window(marks, at, end) (void)0
#define move_window(window, at, end) (void)(window)
#define first_string_stop(window, at) find_string_stop(at)
#define first_digits_end(window, at) find_digits_end(at)

#endif

/* `at` is after the opening quote. Returns the closing one, or NULL if the string is not plain. */
static inline const char *plain_string_end(const char *at, const char *end, uint32_t *type)
{
    for (;;) {
        at = find_string_stop(at);
        if (__builtin_expect(*at == '"', 1))
            return at;
        size_t escape = *at == '\\' ? json_escape_length(at, end) : 0;
        if (!escape)
            return NULL;
        *type = JSON_ESCAPED;
        at += escape;
    }
}

static inline const char *plain_container_end(const char *at, const char *end)
{
    uint32_t ignored;
    for (size_t depth = 0;; at++) {
        at = find_structure(at);
        if (*at == '"')
            at = plain_string_end(at + 1, end, &ignored);
        else if (*at == '[' || *at == '{')
            depth++;
        else if (*at && !--depth)
            return at + 1;
        if (!at || !*at)
            return NULL;
    }
}

static const char *plain_rare_value(const char *at, const char *end, json_token *out)
{
    const char *after = NULL;
    if (*at == '[' || *at == '{') {
        after = plain_container_end(at, end);
        out->type = *at == '[' ? JSON_ARRAY : JSON_OBJECT;
    } else if (!memcmp(at, "null", 4)) {
        *out = (json_token){at, 0, JSON_NULL};
        return at + 4;
    } else if (!memcmp(at, "true", 4) || !memcmp(at, "false", 5)) {
        after = at + (*at == 't' ? 4 : 5);
        out->type = JSON_BOOLEAN;
    } else if (is_digit(at[*at == '-'])) {
        after = find_digits_end(at + 1);
        if (to_lower(*after) == 'e')
            after = find_digits_end(after + 1 + (after[1] == '+' || after[1] == '-'));
        out->type = JSON_NUMBER;
    }
    out->at = at;
    out->length = after ? (uint32_t)(after - at) : 0;
    return after;
}

ALWAYS_INLINE const char *plain_value(scan_window *window, const char *at, const char *end, json_token *out)
{
    /* A remembered lead also matches the same key with more space after it. */
    if (__builtin_expect(*at <= ' ', 0))
        at = json_skip_space(at, end);
    move_window(window, at, end);
    if (*at == '"') {
        uint32_t type = JSON_STRING;
        const char *quote = first_string_stop(window, at + 1);
        if (__builtin_expect(*quote != '"', 0) && !(quote = plain_string_end(quote, end, &type)))
            return NULL;
        *out = (json_token){at + 1, (uint32_t)(quote - at - 1), type};
        return quote + 1;
    }
    if (is_digit(*at)) {
        const char *after = first_digits_end(window, at);
        *out = (json_token){at, (uint32_t)(after - at), JSON_NUMBER};
        if (__builtin_expect((*after | 0x20) != 'e', 1))
            return after;
    }
    return plain_rare_value(at, end, out);
}

static inline lead *next_lead(json_scanner *scanner, lead *previous, const char *at, const char *end)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < LEAD_FOLLOWERS; i++)
        if (lead_matches(previous->followers[i], at))
            return previous->followers[i];
    return json_learn_lead(scanner, previous, at, end);
}

const char *SCAN_FUNCTION(json_scanner *scanner, const char *at, const char *end)
{
    json_record *record = &scanner->record;
    stop_marks marks;
    scan_window window = {at, &marks};
    mark_window(&marks, at, end);
    for (;;) {
        const char *done = at;
        uint64_t present = 0;
        lead *current = next_lead(scanner, &scanner->before_record, at, end);
        if (!current)
            return done;
        record->start = at + current->opening;
        while (at += current->length, current->depth) {
            present |= (uint64_t)1 << current->field;
            at = plain_value(&window, at, end, &record->fields[current->field]);
            current = at ? next_lead(scanner, current, at, end) : NULL;
            if (!current)
                return done;
        }
        record->present = present;
        record->end = at;
        scanner->handler(scanner->context, record);
    }
}
