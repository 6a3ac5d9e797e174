/* Compresses an output as gzip, piece by piece, with ISA-L or else zlib. It holds about half a megabyte. */
#ifndef OPL_IO_GZIP_WRITER_H
#define OPL_IO_GZIP_WRITER_H

#include "base/arena.h"
#include "base/slice.h"

typedef struct gzip_writer gzip_writer;

/* deliver() gets the compressed bytes, and may fail. */
gzip_writer *gzip_writer_new(arena *owner, void (*deliver)(void *context, slice bytes), void *context);
void gzip_writer_add(gzip_writer *writer, slice bytes);

/* Delivers the rest, with the checksum. Nothing may be added afterwards. */
void gzip_writer_finish(gzip_writer *writer);

#endif
