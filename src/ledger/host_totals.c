/* A block is the time from one span's start to the start of the span `size` places later. Its size is a power of
 * BRANCHES times SMALLEST_BLOCK, and divides its position, so that all gaps ask for the same few blocks. */
#include "ledger/host_totals.h"

#include <assert.h>

/* Walking fewer spans than a block has is as quick as looking one up. */
enum { SMALLEST_BLOCK = 16, BRANCHES = 4 };

/* Gaps on ever new terms share no blocks. Past this many kept pieces for each span, all are forgotten. */
enum { MOST_PIECES_PER_SPAN = 8 };

typedef struct {
    wait_terms terms;
    uint32_t position, size;
} block_key;

typedef struct {
    block_key key;
    size_t first_piece, piece_count;
    host_stay longest;
} block;

typedef struct {
    name_id module;
    uint32_t step, phase, detail;
} charge;

struct host_totals {
    arena *arena, *scratch;
    const span_order *sorted;
    host_walker *walk;
    void *context;
    MAP(block) blocks;
    piece_list kept;
    uint32_t near; /* The position that was sought last. */
};

host_totals *host_totals_new(arena *owner, const span_order *sorted, host_walker *walk, void *context)
{
    host_totals *made = NEW(owner, host_totals);
    *made = (host_totals){
        .arena = owner, .scratch = arena_child(owner), .sorted = sorted, .walk = walk, .context = context};
    return made;
}

static int64_t start_at(const host_totals *totals, size_t position)
{
    return totals->sorted->spans[totals->sorted->order[position]].start_ns;
}

/* The first and the last piece stay whole, because they may yet join a neighbour and so become the longest. */
static void keep_as_totals(host_totals *totals, const piece_list *pieces)
{
    if (pieces->count <= 3) {
        vec_append(totals->arena, &totals->kept, pieces->at, pieces->count);
        return;
    }
    const gap_piece *last = &vec_last(pieces), *longest = longest_piece(pieces->at + 1, pieces->count - 2);
    vec_push(totals->arena, &totals->kept, pieces->at[0]);
    vec_push(totals->arena, &totals->kept, *longest);
    MAP(charge) charges = {0};
    size_t first_total = totals->kept.count;
    for (const gap_piece *each = pieces->at + 1; each < last; each++) {
        if (each == longest)
            continue;
        size_t at = first_total + map_intern(totals->scratch, &charges,
                                             &((charge){each->module, each->step, each->phase, each->detail}));
        if (at == totals->kept.count)
            vec_push(totals->arena, &totals->kept,
                     (gap_piece){0, 0, each->module, each->step, each->phase, each->detail, .is_total = true});
        totals->kept.at[at].end_ns += each->end_ns - each->start_ns;
    }
    arena_clear(totals->scratch);
    vec_push(totals->arena, &totals->kept, *last);
}

static void append_block(host_totals *totals, block_key key, piece_list *pieces, host_stay *longest);

static uint32_t make_block(host_totals *totals, block_key key)
{
    piece_list pieces = {0};
    host_stay longest = {.span = NONE};
    if (key.size == SMALLEST_BLOCK)
        totals->walk(totals->context, &key.terms, start_at(totals, key.position),
                     start_at(totals, key.position + key.size), &pieces, &longest);
    for (uint32_t part = 0, size = key.size / BRANCHES; key.size > SMALLEST_BLOCK && part < BRANCHES; part++)
        append_block(totals, (block_key){key.terms, key.position + part * size, size}, &pieces, &longest);
    size_t first_piece = totals->kept.count;
    keep_as_totals(totals, &pieces);
    vec_free(totals->arena, &pieces);
    uint32_t at = map_intern(totals->arena, &totals->blocks, &key);
    totals->blocks.at[at] = (block){key, first_piece, totals->kept.count - first_piece, longest};
    return at;
}

static void append_block(host_totals *totals, block_key key, piece_list *pieces, host_stay *longest)
{
    uint32_t at = map_find(&totals->blocks, &key);
    at = at == NONE ? make_block(totals, key) : at;
    const block *found = &totals->blocks.at[at];
    if (!found->piece_count)
        return;
    const gap_piece *first = &totals->kept.at[found->first_piece];
    assert(!first->is_total && !first[found->piece_count - 1].is_total);
    append_piece(totals->arena, pieces, *first);
    vec_append(totals->arena, pieces, first + 1, found->piece_count - 1);
    if (found->longest.length_ns > longest->length_ns)
        *longest = found->longest;
}

static uint8_t turns_passed(const int64_t turns_ns[TURN_COUNT], int64_t time_ns)
{
    uint8_t passed = 0;
    for (unsigned turn = 0; turn < TURN_COUNT; turn++)
        passed |= (time_ns >= turns_ns[turn]) << turn;
    return passed;
}

void add_host_time(host_totals *totals, wait_terms terms, const int64_t turns_ns[TURN_COUNT], int64_t from_ns,
                   int64_t to_ns, piece_list *pieces, host_stay *longest)
{
    if (totals->kept.count + totals->blocks.count > MOST_PIECES_PER_SPAN * totals->sorted->count) {
        totals->kept.count = 0;
        map_clear(&totals->blocks);
    }
    size_t position = order_seek(totals->sorted, terms.thread, from_ns, totals->near);
    size_t end = totals->near = order_seek(totals->sorted, terms.thread, to_ns, (uint32_t)position);
    position += (SMALLEST_BLOCK - position % SMALLEST_BLOCK) % SMALLEST_BLOCK;
    while (position + SMALLEST_BLOCK < end) {
        terms.turns_passed = turns_passed(turns_ns, start_at(totals, position));
        size_t size = 0;
        for (size_t tried = SMALLEST_BLOCK;
             position % tried == 0 && position + tried < end &&
             turns_passed(turns_ns, start_at(totals, position + tried)) == terms.turns_passed;
             tried *= BRANCHES)
            size = tried;
        if (size) {
            totals->walk(totals->context, &terms, from_ns, start_at(totals, position), pieces, longest);
            append_block(totals, (block_key){terms, (uint32_t)position, (uint32_t)size}, pieces, longest);
            from_ns = start_at(totals, position + size);
        }
        position += MAX(size, SMALLEST_BLOCK);
    }
    totals->walk(totals->context, &terms, from_ns, to_ns, pieces, longest);
}
