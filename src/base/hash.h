/* Hashing and comparing bytes, for the tables in memory. A hash costs one multiplication for every 16 bytes, and two
 * more. It is not made to resist an attacker and may change, so its values are never stored or shown. */
#ifndef OPL_BASE_HASH_H
#define OPL_BASE_HASH_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* For code that is fast only once a constant size or a comparison is known at its call. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* These two read from an address of any alignment. */
static inline uint64_t load_u64(const void *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint32_t load_u32(const void *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Most names are too short to be worth a call of memcmp(). */
static inline bool same_bytes(const char *a, const char *b, size_t length)
{
    if (length < 4 || length > 16)
        return !memcmp(a, b, length);
    if (length < 8)
        return load_u32(a) == load_u32(b) && load_u32(a + length - 4) == load_u32(b + length - 4);
    return load_u64(a) == load_u64(b) && load_u64(a + length - 8) == load_u64(b + length - 8);
}

static inline uint64_t hash_mix(uint64_t a, uint64_t b)
{
    __uint128_t product = (__uint128_t)(a ^ 0x9e3779b97f4a7c15u) * (b ^ 0xd6e8feb86659fd93u);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

ALWAYS_INLINE uint32_t hash_bytes(const void *bytes, size_t length)
{
    const unsigned char *at = bytes, *end = at + length;
    uint64_t state = length, first = 0, last = 0;
    if (length >= 8) {
        for (; end - at > 16; at += 16)
            state = hash_mix(load_u64(at), load_u64(at + 8) ^ state);
        first = load_u64(end - at >= 8 ? at : end - 8);
        last = load_u64(end - 8);
    } else if (length >= 4) {
        first = load_u32(at);
        last = load_u32(end - 4);
    } else if (length) {
        first = at[0] | (uint64_t)at[length / 2] << 8 | (uint64_t)end[-1] << 16;
    }
    return (uint32_t)hash_mix(hash_mix(first, last ^ state), state);
}

#endif
