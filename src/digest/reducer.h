/* The state that the parts of digest_ledger() share. */
#ifndef OPL_DIGEST_REDUCER_H
#define OPL_DIGEST_REDUCER_H

#include "digest/digest.h"
#include "link/host_collectives.h"

typedef struct {
    const ledger *ledger;
    const links *links;
    const source_map *sources; /* NULL unless the sites are to have them. */
    trace *trace;
    arena *arena;
    unsigned needs;
    lone_digest *out;
    MAP(cell) cells;
    MAP(measure) measures;
    name_id *kernel_lists;           /* The kernels that each span launched; NULL unless needed. */
    bool *kernels_are_gradient_sync; /* For each span, as in `site`. It comes with `kernel_lists`. */
    uint32_t *event_cells;
    bool *has_small_grid; /* For each event; NULL unless needed. */
    uint32_t *op_cells;   /* The cell of each span; NULL unless ops have counts, shapes or host collectives. */
    MAP(struct known_class {
        struct class_key {
            name_id kernel, op;
            uint32_t kind;
        } key;
        uint8_t class_plus_one;
    }) classes;

    /* Neighbours in time mostly share a cell. */
    bool has_last;
    site last_site;
    cell_key last_key;
    uint32_t last_cell;
} reducer;

uint32_t reducer_cell(reducer *state, const site *where, uint32_t step);

/* A pass whose sites differ in few fields can pack those and the step into two words, and find the cell by them. That
 * is several times as quick as making a site and looking it up. A zeroed memo is empty. */
typedef struct {
    struct memo_slot {
        uint64_t key[2];
        uint32_t cell_plus_one;
    } slots[256];
} cell_memo;

/* Where the key's cell is kept, plus one. It holds 0 if the caller has to fill it in. */
static inline uint32_t *memo_cell(cell_memo *memo, name_id module, uint32_t step, uint64_t rest)
{
    uint64_t first = (uint64_t)step << 32 | module;
    struct memo_slot *slot = &memo->slots[hash_mix(first, rest) % COUNT_OF(memo->slots)];
    if (slot->key[0] != first || slot->key[1] != rest)
        *slot = (struct memo_slot){{first, rest}, 0};
    return &slot->cell_plus_one;
}

/* Adds the source to the site's labels. */
void reducer_label_source(reducer *state, site *where, code_source source);
void reducer_measure(reducer *state, uint32_t cell_at, name_id name, int64_t amount);

/* A part is an empty reducer like `state`, with an arena of its own, for another thread to fill. */
reducer reducer_part(const reducer *state, arena *owner);

/* Adds a part's cells and measures to the state's. Returns the row that each cell has there, in the part's arena. */
uint32_t *adopt_part(reducer *state, const reducer *part);

/* The same for its sites alone. */
uint32_t *adopt_sites(reducer *state, const reducer *part);

typedef VEC(reducer) reducer_list;

/* reduce_gaps() fills the parts, and writes to nothing that the rest uses. adopt_gaps() takes them over, after
 * which no cell can be looked up. */
reducer_list gap_reducers(const reducer *state, arena *owner);
void reduce_gaps(const reducer_list *parts);
void adopt_gaps(reducer *state, const reducer_list *parts);

/* Those on the host take their cells from `op_cells`. */
host_collective_map host_collectives_to_reduce(const reducer *state);
void reduce_collectives(reducer *state, const host_collective_map *on_host);
void reduce_micro_batches(reducer *state, const host_collective_map *on_host);

void reduce_ranges(reducer *state);
void reduce_syncs(reducer *state);
void reduce_replays(reducer *state);
void reduce_serving(reducer *reducing);
void reduce_metrics(reducer *state);
void reduce_memory(reducer *state);
void reduce_fingerprint(reducer *state);
void reduce_grids(reducer *state);
void reduce_costs(reducer *state);
void reduce_host_activity(reducer *reducing);

#endif
