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

static inline const char *find_string_stop(const char *at)
{
    for (;; at += 32) {
        __m256i bytes = load(at);
        uint32_t stops = bits(equal(bytes, '"') | equal(bytes, '\\') | at_most(bytes, 0x1F));
        if (stops)
            return at + __builtin_ctz(stops);
    }
}

static inline const char *find_digits_end(const char *at)
{
    for (;; at += 32) {
        __m256i bytes = load(at);
        uint32_t stops = ~bits(at_most(_mm256_sub_epi8(bytes, _mm256_set1_epi8('0')), 9) | equal(bytes, '.'));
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

#define SCAN_FUNCTION json_scan_avx2
#include "io/json_scan_loop.h"
#endif
