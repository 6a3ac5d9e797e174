/* The record scan 16 bytes at a time on aarch64, where NEON is always present. */
#include "io/json_record.h"

#if defined(__aarch64__)
#include <arm_neon.h>

static inline uint8x16_t load(const char *at)
{
    return vld1q_u8((const uint8_t *)at);
}

static inline uint8x16_t equal(uint8x16_t bytes, uint8_t c)
{
    return vceqq_u8(bytes, vdupq_n_u8(c));
}

/* NEON has no movemask, but a narrowing shift gives four bits for each byte. */
static inline uint64_t nibbles(uint8x16_t matches)
{
    return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(matches), 4)), 0);
}

static inline bool lead_matches(const lead *expected, const char *at)
{
    for (uint32_t offset = 0; offset < expected->length; offset += 16) {
        uint64_t differing = ~nibbles(vceqq_u8(load(at + offset), load(expected->bytes + offset)));
        if (differing)
            return offset + (uint32_t)__builtin_ctzll(differing) / 4 >= expected->length;
    }
    return true;
}

static inline const char *find_string_stop(const char *at)
{
    for (;; at += 16) {
        uint8x16_t bytes = load(at);
        uint64_t stops = nibbles(equal(bytes, '"') | equal(bytes, '\\') | vcltq_u8(bytes, vdupq_n_u8(0x20)));
        if (stops)
            return at + __builtin_ctzll(stops) / 4;
    }
}

static inline const char *find_digits_end(const char *at)
{
    for (;; at += 16) {
        uint8x16_t bytes = load(at);
        uint64_t stops = ~nibbles(vcleq_u8(vsubq_u8(bytes, vdupq_n_u8('0')), vdupq_n_u8(9)) | equal(bytes, '.'));
        if (stops)
            return at + __builtin_ctzll(stops) / 4;
    }
}

static inline const char *find_structure(const char *at)
{
    for (;; at += 16) {
        uint8x16_t bytes = load(at), folded = bytes | vdupq_n_u8(0x20); /* brackets become braces */
        uint64_t stops = nibbles(equal(bytes, '"') | equal(bytes, 0) | equal(folded, '{') | equal(folded, '}'));
        if (stops)
            return at + __builtin_ctzll(stops) / 4;
    }
}

#define SCAN_FUNCTION json_scan_neon
#include "io/json_scan_loop.h"
#endif
