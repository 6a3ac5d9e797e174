/* Deals a document's blocks out to threads, and settles their results in the order of the file. */
#include "io/json_stream.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/workers.h"

enum {
    BLOCK_BYTES = 256 << 10,
    SMALLEST_BLOCK = 16,
    BLOCKS_PER_THREAD = 5, /* scanning goes on while the settling thread waits for a fresh huge page */
    MOST_BLOCKS = MAX_THREADS * BLOCKS_PER_THREAD
};

typedef struct {
    arena *arena;
    char *bytes;
    size_t length;
    uint64_t number;
    const char *guess, *scanned_to; /* guess is NULL if nothing was scanned */
    void *batch;
    json_scanner *scanner;
    repair_counts repairs;
} block;

typedef struct {
    source *input;
    const json_consumer *consumer;
    void *context;
    size_t block_bytes;
    unsigned threads;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    block *free_blocks[MOST_BLOCKS]; /* a stack, so that the warmest is reused */
    size_t free_count;
    block *filled[MOST_BLOCKS], *scanned[MOST_BLOCKS]; /* by number, round and round */
    uint64_t next_to_fill, next_to_scan, next_to_settle;
    bool filling, input_ended, settling, failed;

    /* Only the thread that is settling uses these. */
    block seam;
    text pending; /* read, and not yet walked */
    int64_t pending_offset;
    size_t retry_at; /* a value that spans blocks is tried again only when the text has doubled */
    bool finished;
    json_walk walk;
    repair_counts repairs;
} stream;

static size_t chosen_block_bytes(void)
{
    const char *wanted = getenv("OPLEDGER_BLOCK_BYTES");
    int64_t bytes;
    if (!wanted || !parse_integer(slice_of(wanted), &bytes))
        return BLOCK_BYTES;
    return (size_t)MIN(MAX(bytes, SMALLEST_BLOCK), 64 << 20);
}

static void prepare_scanner(const stream *s, block *b)
{
    b->batch = s->consumer->new_batch(s->context, b->arena);
    b->scanner = json_scanner_new(b->arena, &s->consumer->schema, s->consumer->on_record, b->batch);
}

static void finish_batch(const stream *s, const block *b)
{
    if (s->consumer->finish_batch)
        s->consumer->finish_batch(s->context, b->batch);
}

static void walk_pending(stream *s, slice more, bool last)
{
    text_add_slice(&s->pending, more);
    if (s->pending.count < s->retry_at && !last)
        return;
    vec_reserve(s->pending.arena, &s->pending, JSON_PADDING);
    memset(s->pending.at + s->pending.count, 0, JSON_PADDING);
    json_piece piece = {s->pending.at, s->pending.at + s->pending.count, s->pending_offset};
    const char *resume = json_walk_document(&s->walk, s->seam.scanner, piece, last, &s->repairs);
    s->consumer->keep_batch(s->context, s->seam.batch);
    finish_batch(s, &s->seam);
    s->pending_offset += resume - piece.at;
    s->pending.count = (size_t)(piece.end - resume);
    memmove(s->pending.at, resume, s->pending.count);
    s->retry_at = s->pending.count > s->block_bytes ? MIN(2 * s->pending.count, LONGEST_JSON_VALUE + 1) : 0;
    if (s->pending.count > LONGEST_JSON_VALUE)
        fail(s->walk.found_array ? FAIL_INPUT : FAIL_NOT_A_TRACE,
             "%s: the JSON value at byte %" PRId64 " is longer than 256 MiB; the file is damaged or is not a trace",
             s->input->path, s->pending_offset);
}

static bool is_between_records(const stream *s)
{
    return s->walk.place == AT_RECORDS && slice_is(slice_trim(text_slice(&s->pending)), ",");
}

/* Returns whether the block's batch was kept. */
static bool settle(stream *s, block *b)
{
    const char *rest = b->bytes, *end = b->bytes + b->length;
    bool guessed_right = false;
    if (b->guess && !s->finished) {
        walk_pending(s, slice_between(rest, b->guess), false);
        rest = b->guess;
        guessed_right = is_between_records(s) && b->scanned_to > b->guess;
    }
    if (guessed_right) {
        s->consumer->keep_batch(s->context, b->batch);
        for (unsigned kind = 0; kind < JSON_REPAIR_KINDS; kind++)
            repairs_add(&s->repairs, kind, b->repairs.kinds[kind].count, b->repairs.kinds[kind].first_byte);
        rest = b->scanned_to;
        s->pending.count = s->retry_at = 0;
        s->pending_offset = (int64_t)(b->number * s->block_bytes) + (rest - b->bytes);
    } else {
        s->consumer->drop_batch(b->batch);
    }
    if (s->finished)
        return guessed_right;
    s->finished = b->length < s->block_bytes;
    walk_pending(s, slice_between(rest, end), s->finished);
    return guessed_right;
}

static void prepare_block(const stream *s, block *b)
{
    if (b->bytes)
        return;
    b->bytes = arena_resize(b->arena, NULL, s->block_bytes + JSON_PADDING);
    prepare_scanner(s, b);
}

/* Called with the lock held. A plain file can be read anywhere, so the thread that scans a block reads it. */
static void fill_block(stream *s)
{
    block *b = s->free_blocks[--s->free_count];
    if (s->input->fd < 0) {
        s->filling = true;
        pthread_mutex_unlock(&s->lock);
        prepare_block(s, b);
        b->length = source_read(s->input, b->bytes, s->block_bytes);
        pthread_mutex_lock(&s->lock);
        s->filling = false;
        s->input_ended |= b->length < s->block_bytes;
        if (s->input_ended)
            pthread_cond_broadcast(&s->changed);
        else
            pthread_cond_signal(&s->changed);
    }
    b->number = s->next_to_fill++;
    s->filled[b->number % MOST_BLOCKS] = b;
}

/* NULL when there is nothing left to scan. Only one thread at a time can inflate, so that comes first, and runs ahead
 * by a block for each thread. The others then have something to scan, and need not queue for the input. */
static block *take_block(stream *s)
{
    block *b = NULL;
    uint64_t most_ahead = s->input->fd < 0 ? s->threads : 1;
    pthread_mutex_lock(&s->lock);
    while (!b && !s->failed) {
        uint64_t ahead = s->next_to_fill - s->next_to_scan;
        if (!s->filling && !s->input_ended && s->free_count && ahead < most_ahead)
            fill_block(s);
        else if (ahead)
            b = s->filled[s->next_to_scan++ % MOST_BLOCKS];
        else if (s->input_ended)
            break;
        else
            pthread_cond_wait(&s->changed, &s->lock);
    }
    pthread_mutex_unlock(&s->lock);
    return b;
}

static void read_and_scan(stream *s, block *b)
{
    prepare_block(s, b);
    uint64_t offset = b->number * s->block_bytes;
    if (s->input->fd >= 0)
        b->length = source_read_at(s->input, b->bytes, s->block_bytes, offset);
    const char *end = memset(b->bytes + b->length, 0, JSON_PADDING);
    b->repairs = (repair_counts){0};
    /* The first block is walked in order anyway: its guess would be in the metadata. */
    b->guess = b->number ? json_guess_next_object(b->bytes, end) : NULL;
    if (b->guess)
        b->scanned_to = json_walk_records(
            b->scanner, (json_piece){b->guess, end, (int64_t)offset + (b->guess - b->bytes)}, &b->repairs);
    if (s->consumer->prepare_batch)
        s->consumer->prepare_batch(b->batch);
}

/* Leaves the block to be settled in its turn, and settles all whose turn has come unless another thread is at it. */
static void hand_in(stream *s, block *b)
{
    pthread_mutex_lock(&s->lock);
    s->scanned[b->number % MOST_BLOCKS] = b;
    s->input_ended |= b->length < s->block_bytes;
    while (!s->settling && (b = s->scanned[s->next_to_settle % MOST_BLOCKS])) {
        s->scanned[s->next_to_settle++ % MOST_BLOCKS] = NULL;
        s->settling = true;
        pthread_mutex_unlock(&s->lock);
        bool was_kept = settle(s, b);
        pthread_mutex_lock(&s->lock);
        s->settling = false;
        pthread_mutex_unlock(&s->lock);
        if (was_kept)
            finish_batch(s, b);
        pthread_mutex_lock(&s->lock);
        s->free_blocks[s->free_count++] = b;
        pthread_cond_broadcast(&s->changed);
    }
    pthread_mutex_unlock(&s->lock);
}

static void scan_blocks(void *context)
{
    stream *s = context;
    for (block *b; (b = take_block(s));) {
        read_and_scan(s, b);
        hand_in(s, b);
    }
}

static void scan_job(void *context, size_t index)
{
    (void)index;
    stream *s = context;
    failure caught;
    if (attempt(scan_blocks, s, &caught))
        return;
    pthread_mutex_lock(&s->lock);
    s->failed = true;
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->lock);
    fail_again(&caught);
}

json_outcome json_stream(arena *scratch, source *input, unsigned threads, const json_consumer *consumer, void *context)
{
    threads = MIN(MAX(threads, 1), MAX_THREADS);
    arena *own = arena_child(scratch);
    stream *s = NEW(own, stream);
    *s = (stream){.input = input,
                  .consumer = consumer,
                  .context = context,
                  .block_bytes = chosen_block_bytes(),
                  .threads = threads,
                  .lock = PTHREAD_MUTEX_INITIALIZER,
                  .changed = PTHREAD_COND_INITIALIZER,
                  .seam = {.arena = own},
                  .pending = {.arena = own},
                  .walk = {.array_key = consumer->array_key, .on_member = consumer->on_member, .context = context}};
    prepare_scanner(s, &s->seam);
    while (s->free_count < (size_t)threads * BLOCKS_PER_THREAD) {
        block *b = s->free_blocks[s->free_count++] = NEW(own, block);
        b->arena = arena_child(own);
    }
    run_jobs(threads, threads, scan_job, s);
    json_outcome outcome = {s->walk.found_array, s->walk.is_bare_array, s->repairs};
    if (source_was_cut_off(input) && !outcome.repairs.kinds[JSON_CUT_OFF].count)
        repairs_add(&outcome.repairs, JSON_CUT_OFF, 1, s->pending_offset);
    arena_clear(own);
    return outcome;
}
