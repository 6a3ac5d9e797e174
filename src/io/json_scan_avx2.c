/* The record scan 32 bytes at a time. Only this file is compiled for AVX2, and it is called only where that runs. */
#include "io/json_record.h"

#if defined(__x86_64__)
#include <immintrin.h>

static inline __m256i load(const char *at)
{
    return _mm256_loadu_si256((const __m256i *)at);
}

static inline __m256i equal(__m256i bytes, char c)
{
    return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(c));
}

static inline __m256i at_most(__m256i bytes, char c)
{
    return _mm256_cmpeq_epi8(_mm256_min_epu8(bytes, _mm256_set1_epi8(c)), bytes);
}

static inline uint32_t bits(__m256i matches)
{
    return (uint32_t)_mm256_movemask_epi8(matches);
}

static inline bool lead_matches(const lead *expected, const char *at)
{
    uint64_t low = bits(_mm256_cmpeq_epi8(load(at), load(expected->bytes)));
    uint64_t high = bits(_mm256_cmpeq_epi8(load(at + 32), load(expected->bytes + 32)));
    return !(~(low | high << 32) & expected->mask);
}

/* Flipping one bit moves the quote next to the control characters, so that one comparison finds them all. */
static inline uint32_t string_stops(__m256i bytes)
{
    return bits(at_most(bytes ^ _mm256_set1_epi8('"' ^ 0x20), 0x20) | equal(bytes, '\\'));
}

/* The table has each digit, and the point, in the place of its low four bits. */
static inline uint32_t digit_stops(__m256i bytes)
{
    __m128i table = _mm_setr_epi8('0', '1', '2', '3', '4', '5', '6', '7', '8', '9', 0, 0, 0, 0, '.', 0);
    return ~bits(_mm256_cmpeq_epi8(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), bytes), bytes));
}

static inline void mark_stops(const char *at, uint64_t *strings, uint64_t *digits)
{
    __m256i low = load(at), high = load(at + 32);
    *strings = string_stops(low) | (uint64_t)string_stops(high) << 32;
    *digits = digit_stops(low) | (uint64_t)digit_stops(high) << 32;
}

static inline const char *find_string_stop(const char *at)
{
    for (;; at += 32) {
        uint32_t stops = string_stops(load(at));
        if (stops)
            return at + __builtin_ctz(stops);
    }
}

static inline const char *find_digits_end(const char *at)
{
    for (;; at += 32) {
        uint32_t stops = digit_stops(load(at));
        if (stops)
            return at + __builtin_ctz(stops);
    }
}

static inline const char *find_structure(const char *at)
{
    for (;; at += 32) {
        __m256i bytes = load(at), folded = bytes | _mm256_set1_epi8(0x20); /* brackets become braces */
        uint32_t stops = bits(equal(bytes, '"') | equal(bytes, 0) | equal(folded, '{') | equal(folded, '}'));
        if (stops)
            return at + __builtin_ctz(stops);
    }
}

#define MARKS_STOPS
#define SCAN_FUNCTION json_scan_avx2
#include "io/json_scan_loop.h"
#endif
