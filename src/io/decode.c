/* The decoders. Each library is wrapped as one step that turns some input into some output, and one loop drives them
 * all. */
#include "io/decode.h"

#include <errno.h>
#include <inttypes.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>
#ifdef OPL_HAVE_ISAL
#include <isa-l/igzip_lib.h>
#else
#define ZLIB_CONST
#include <zlib.h>
#endif

#include "base/text.h"

enum { INPUT_BYTES = 64 << 10, MAGIC_BYTES = 6, ZSTD_LONGEST_WINDOW_LOG = 31 };

typedef enum { STEP_MORE, STEP_MEMBER_END, STEP_CORRUPT } step_result;

typedef struct decoder decoder;

typedef struct {
    const char *name, *magic;
    size_t magic_bytes;
    void (*start_member)(decoder *self);
    /* Decodes from self->input into the buffer, and sets *produced. */
    step_result (*step)(decoder *self, char *buffer, size_t capacity, size_t *produced);
} codec;

struct decoder {
    const codec *codec;
    arena *arena;
    const char *path;
    char *input_buffer;
    slice input;
    uint64_t taken;
    bool in_member, input_ended;
    union {
#ifdef OPL_HAVE_ISAL
        struct inflate_state *gzip;
#else
        z_stream *gzip;
#endif
        ZSTD_DCtx *zstd;
        lzma_stream *xz;
        struct converter *utf16;
    };
};

#ifdef OPL_HAVE_ISAL
static void gzip_start(decoder *self)
{
    if (!self->gzip)
        self->gzip = NEW(self->arena, struct inflate_state);
    isal_inflate_init(self->gzip);
    self->gzip->crc_flag = ISAL_GZIP;
}

static step_result gzip_step(decoder *self, char *buffer, size_t capacity, size_t *produced)
{
    struct inflate_state *state = self->gzip;
    state->next_in = (uint8_t *)self->input.at;
    state->avail_in = (uint32_t)self->input.length;
    state->next_out = (uint8_t *)buffer;
    state->avail_out = (uint32_t)capacity;
    int status = isal_inflate(state);
    self->input = (slice){(const char *)state->next_in, state->avail_in};
    *produced = capacity - state->avail_out;
    return status < 0 ? STEP_CORRUPT : state->block_state == ISAL_BLOCK_FINISH ? STEP_MEMBER_END : STEP_MORE;
}
#else
static void gzip_release(void *state)
{
    inflateEnd(state);
}

static void gzip_start(decoder *self)
{
    if (self->gzip) {
        inflateReset(self->gzip);
        return;
    }
    self->gzip = NEW(self->arena, z_stream);
    arena_defer(self->arena, gzip_release, self->gzip);
    if (inflateInit2(self->gzip, MAX_WBITS + 16) != Z_OK)
        fail_out_of_memory();
}

static step_result gzip_step(decoder *self, char *buffer, size_t capacity, size_t *produced)
{
    z_stream *state = self->gzip;
    state->next_in = (const Bytef *)self->input.at;
    state->avail_in = (uInt)self->input.length;
    state->next_out = (Bytef *)buffer;
    state->avail_out = (uInt)capacity;
    int status = inflate(state, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR)
        fail_out_of_memory();
    self->input = (slice){(const char *)state->next_in, state->avail_in};
    *produced = capacity - state->avail_out;
    return status == Z_STREAM_END ? STEP_MEMBER_END
           : status == Z_OK || status == Z_BUF_ERROR ? STEP_MORE
                                                     : STEP_CORRUPT;
}
#endif

static void zstd_release(void *holder)
{
    ZSTD_freeDCtx(((decoder *)holder)->zstd);
}

static void zstd_start(decoder *self)
{
    if (self->zstd)
        return;
    arena_defer(self->arena, zstd_release, self);
    self->zstd = ZSTD_createDCtx();
    if (!self->zstd)
        fail_out_of_memory();
    ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax, ZSTD_LONGEST_WINDOW_LOG);
}

static step_result zstd_step(decoder *self, char *buffer, size_t capacity, size_t *produced)
{
    ZSTD_inBuffer in = {self->input.at, self->input.length, 0};
    ZSTD_outBuffer out = {.size = capacity};
    out.dst = buffer;
    size_t status = ZSTD_decompressStream(self->zstd, &out, &in);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
        fail_out_of_memory();
    self->input = slice_from(self->input, in.pos);
    *produced = out.pos;
    return ZSTD_isError(status) ? STEP_CORRUPT : status ? STEP_MORE : STEP_MEMBER_END;
}

static void xz_release(void *state)
{
    lzma_end(state);
}

static void xz_start(decoder *self)
{
    if (!self->xz) {
        self->xz = NEW(self->arena, lzma_stream);
        arena_defer(self->arena, xz_release, self->xz);
    }
    if (lzma_stream_decoder(self->xz, UINT64_MAX, 0) != LZMA_OK)
        fail_out_of_memory();
}

static step_result xz_step(decoder *self, char *buffer, size_t capacity, size_t *produced)
{
    lzma_stream *state = self->xz;
    state->next_in = (const uint8_t *)self->input.at;
    state->avail_in = self->input.length;
    state->next_out = (uint8_t *)buffer;
    state->avail_out = capacity;
    lzma_ret status = lzma_code(state, LZMA_RUN);
    if (status == LZMA_MEM_ERROR)
        fail_out_of_memory();
    self->input = (slice){(const char *)state->next_in, state->avail_in};
    *produced = capacity - state->avail_out;
    return status == LZMA_STREAM_END                       ? STEP_MEMBER_END
           : status == LZMA_OK || status == LZMA_BUF_ERROR ? STEP_MORE
                                                           : STEP_CORRUPT;
}

/* A reader may ask for a single byte, so converted text waits here. A static program cannot load iconv()'s modules. */
typedef struct converter {
    bool has_read_mark, is_big_endian;
    uint32_t high; /* a surrogate that awaits its partner, or 0 */
    slice ready;
    text utf8;
} converter;

enum { SURROGATE_KIND = 0xFC00, HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, SURROGATE_BITS = 0x3FF };

static void utf16_start(decoder *self)
{
    self->utf16 = NEW(self->arena, converter);
    self->utf16->utf8.arena = self->arena;
}

/* Converts the whole units of `input`. False if a surrogate has no partner. */
static bool convert_units(converter *utf16, slice *input)
{
    utf16->utf8.count = 0;
    for (; input->length >= 2; *input = slice_from(*input, 2)) {
        const unsigned char *bytes = (const unsigned char *)input->at;
        if (!utf16->has_read_mark) {
            utf16->has_read_mark = true;
            utf16->is_big_endian = bytes[0] == 0xFE;
            continue;
        }
        uint32_t unit = bytes[!utf16->is_big_endian] << 8 | bytes[utf16->is_big_endian], kind = unit & SURROGATE_KIND;
        if ((kind == LOW_SURROGATE) != (utf16->high != 0))
            return false;
        if (kind == LOW_SURROGATE)
            text_add_code_point(&utf16->utf8,
                                0x10000 + ((utf16->high & SURROGATE_BITS) << 10 | (unit & SURROGATE_BITS)));
        else if (kind != HIGH_SURROGATE)
            text_add_code_point(&utf16->utf8, unit);
        utf16->high = kind == HIGH_SURROGATE ? unit : 0;
    }
    utf16->ready = text_slice(&utf16->utf8);
    return true;
}

static step_result utf16_step(decoder *self, char *buffer, size_t capacity, size_t *produced)
{
    converter *utf16 = self->utf16;
    if (!utf16->ready.length && !convert_units(utf16, &self->input))
        return STEP_CORRUPT;
    *produced = MIN(capacity, utf16->ready.length);
    memcpy(buffer, utf16->ready.at, *produced);
    utf16->ready = slice_from(utf16->ready, *produced);
    bool has_rest = self->input.length || utf16->ready.length || utf16->high;
    return self->input_ended && !has_rest ? STEP_MEMBER_END : STEP_MORE;
}

static const codec codecs[] = {
    {"gzip", "\x1F\x8B", 2, gzip_start, gzip_step},
    {"zstd", "\x28\xB5\x2F\xFD", 4, zstd_start, zstd_step},
    {"zstd", "\x50\x2A\x4D\x18", 4, zstd_start, zstd_step}, /* pzstd begins with a skippable frame */
    {"xz",
     "\xFD"
     "7zXZ",
     5, xz_start, xz_step},
    {"UTF-16", "\xFF\xFE", 2, utf16_start, utf16_step},
    {"UTF-16", "\xFE\xFF", 2, utf16_start, utf16_step},
};

static const codec *codec_of(slice head)
{
    for (size_t i = 0; i < COUNT_OF(codecs); i++)
        if (head.length >= codecs[i].magic_bytes && !memcmp(head.at, codecs[i].magic, codecs[i].magic_bytes))
            return &codecs[i];
    return NULL;
}

static void refill(decoder *self, source *inner)
{
    size_t kept = self->input.length;
    memmove(self->input_buffer, self->input.at, kept);
    size_t got = source_read(inner, self->input_buffer + kept, INPUT_BYTES - kept);
    self->input = (slice){self->input_buffer, kept + got};
    self->input_ended = kept + got < INPUT_BYTES;
    self->taken += got;
}

/* False at the end. Zeros after the last member are padding; anything else there means that data was lost. */
static bool start_next_member(source *outer, decoder *self)
{
    const codec *next = codec_of(self->input);
    if (!next || next->step != self->codec->step) {
        outer->cut_off |= self->input.length && self->input.at[0];
        return false;
    }
    self->codec->start_member(self);
    self->in_member = true;
    return true;
}

static size_t pull_decoded(source *outer, char *buffer, size_t capacity)
{
    decoder *self = outer->state;
    for (;;) {
        if (self->input.length < MAGIC_BYTES && !self->input_ended)
            refill(self, outer->inner);
        if (!self->in_member && !start_next_member(outer, self))
            return 0;
        size_t produced = 0, offered = self->input.length;
        step_result result = self->codec->step(self, buffer, MIN(capacity, (size_t)INT32_MAX), &produced);
        bool stuck = result == STEP_MORE && !produced && self->input.length == offered;
        if (result == STEP_CORRUPT || (stuck && !self->input_ended))
            fail(FAIL_INPUT, "%s: the %s data is corrupt near byte %" PRIu64 "; copy or record the file again",
                 outer->path, self->codec->name, self->taken - self->input.length);
        self->in_member = result != STEP_MEMBER_END;
        outer->cut_off |= stuck;
        if (produced || stuck)
            return produced;
    }
}

source *decoder_for(source *inner)
{
    const codec *found = codec_of(source_head(inner));
    if (!found)
        return NULL;
    decoder *state = NEW(inner->arena, decoder);
    state->codec = found;
    state->arena = inner->arena;
    state->path = inner->path;
    state->input_buffer = arena_resize(inner->arena, NULL, INPUT_BYTES);
    state->input = (slice){state->input_buffer, 0};
    source *outer = NEW(inner->arena, source);
    *outer = (source){
        .arena = inner->arena, .path = inner->path, .pull = pull_decoded, .state = state, .inner = inner, .fd = -1};
    return outer;
}
