/* The sound chunks of a file, which can hold the recordings of several processes end to end. */
#ifndef OPL_READ_OPL_CHUNKS_H
#define OPL_READ_OPL_CHUNKS_H

#include "read/read.h"
#include "record/format.h"

typedef struct {
    chunk_header header;
    slice payload;
    bool follows_damage;
} chunk;

typedef struct {
    VEC(chunk) chunks;
    int64_t bad_chunks, first_bad_byte;
} recording;

typedef VEC(recording) recording_list;

recording_list read_recordings(const reading *job, arena *owner);

#endif
