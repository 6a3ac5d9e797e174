#include "io/gzip_writer.h"

#ifdef OPL_HAVE_ISAL
#include <isa-l/igzip_lib.h>
typedef struct isal_zstream deflater;
#else
#include <zlib.h>
typedef z_stream deflater;
#endif

#include "base/vec.h"

enum { PACKED_BYTES = 64 << 10 };

struct gzip_writer {
    deflater stream;
    void (*deliver)(void *context, slice bytes);
    void *context;
    char packed[PACKED_BYTES];
};

#ifdef OPL_HAVE_ISAL
static void start_deflating(arena *owner, deflater *stream)
{
    isal_deflate_init(stream);
    stream->gzip_flag = IGZIP_GZIP;
    stream->level = 2;
    stream->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
    stream->level_buf = NEW_ARRAY(owner, uint8_t, stream->level_buf_size);
}

/* Returns whether the whole stream has come out. */
static bool deflate_more(deflater *stream, bool is_last)
{
    stream->end_of_stream = is_last;
    if (isal_deflate(stream) != COMP_OK)
        fail(FAIL_INPUT, "ISA-L could not compress the output; choose a name that does not end in .gz");
    return stream->internal_state.state == ZSTATE_END;
}
#else
static void stop_deflating(void *stream)
{
    deflateEnd(stream);
}

static void start_deflating(arena *owner, deflater *stream)
{
    arena_defer(owner, stop_deflating, stream);
    if (deflateInit2(stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        fail_out_of_memory();
}

static bool deflate_more(deflater *stream, bool is_last)
{
    return deflate(stream, is_last ? Z_FINISH : Z_NO_FLUSH) == Z_STREAM_END;
}
#endif

gzip_writer *gzip_writer_new(arena *owner, void (*deliver)(void *context, slice bytes), void *context)
{
    gzip_writer *writer = NEW(owner, gzip_writer);
    writer->deliver = deliver;
    writer->context = context;
    start_deflating(owner, &writer->stream);
    return writer;
}

static bool deliver_more(gzip_writer *writer, bool is_last)
{
    writer->stream.next_out = (uint8_t *)writer->packed;
    writer->stream.avail_out = PACKED_BYTES;
    bool has_ended = deflate_more(&writer->stream, is_last);
    writer->deliver(writer->context, (slice){writer->packed, PACKED_BYTES - writer->stream.avail_out});
    return has_ended;
}

void gzip_writer_add(gzip_writer *writer, slice bytes)
{
    while (bytes.length) {
        /* Both libraries count their input in 32 bits. */
        size_t offered = MIN(bytes.length, (size_t)INT32_MAX);
        writer->stream.next_in = (uint8_t *)bytes.at;
        writer->stream.avail_in = (uint32_t)offered;
        deliver_more(writer, false);
        bytes = slice_from(bytes, offered - writer->stream.avail_in);
    }
}

void gzip_writer_finish(gzip_writer *writer)
{
    while (!deliver_more(writer, true))
        continue;
}
