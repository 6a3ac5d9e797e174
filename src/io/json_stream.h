/* Scans a document of any size on several threads, in a few blocks of memory.
 *
 * Each thread takes the next block, guesses where its first record begins, and scans from there into a batch. Batches
 * are then settled in file order: the seam between two is walked with the true state of the document, and if that does
 * not end at the guess, the batch is thrown away and the block walked again. So a guess never changes a result. */
#ifndef OPL_IO_JSON_STREAM_H
#define OPL_IO_JSON_STREAM_H

#include "io/json_document.h"
#include "io/source.h"

#define LONGEST_JSON_VALUE ((size_t)256 << 20)

typedef struct {
    json_schema schema;
    const char *array_key;
    /* On any thread. A batch is used by one thread at a time, and alone uses its arena. */
    void *(*new_batch)(void *context, arena *owner);
    record_handler on_record; /* its context is the batch */
    /* One at a time, in file order. Both leave the batch empty. */
    void (*keep_batch)(void *context, void *batch);
    void (*drop_batch)(void *batch);
    void (*on_member)(void *context, slice key, json_token member);
    /* If it is set, it is called on any thread between a block's last record and keep_batch(). */
    void (*prepare_batch)(void *batch);
    /* If it is set, keep_batch() may leave work in the batch. This then follows on the same thread, while later batches
     * are kept, and leaves the batch empty. */
    void (*finish_batch)(void *context, void *batch);
} json_consumer;

typedef struct {
    bool found_array, is_bare_array;
    repair_counts repairs;
} json_outcome;

json_outcome json_stream(arena *scratch, source *input, unsigned threads, const json_consumer *consumer, void *context);

#endif
