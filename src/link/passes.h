/* The passes of link_trace(), in the order in which they run. */
#ifndef OPL_LINK_PASSES_H
#define OPL_LINK_PASSES_H

#include "link/links.h"

#define LONGEST_PATH_BYTES 32768

typedef struct {
    uint32_t parent;
    name_id name;
} path_key;

typedef struct {
    path_key key;
    uint32_t bytes;
    name_id text;         /* 0 until it is asked for */
    uint8_t phase;        /* what a path of the user's ranges says of itself */
    bool has_both_passes; /* It is a trainer's range around forward and backward work. */
} scope_path;

/* The first scope of a name outside any backward node. */
typedef struct {
    name_id name;
    uint32_t span, path;
} first_scope;

/* A range in which FSDP works for a layer; see sharding.c. */
typedef struct {
    uint32_t span;
    name_id layer;
    bool is_backward;
} layer_hook;

typedef struct {
    name_id layer;
    uint32_t span; /* A hook that runs inside the layer's module. */
    bool is_path;  /* The layer's name is its dotted path. */
} layer_home;

typedef struct {
    links *links;
    arena *scratch;
    const link_options *options;
    unsigned traits_seen;         /* of ops and ranges */
    name_id forward_not_recorded; /* 0 until it is first needed. */
    unsigned kinds_seen;          /* A bit for each kind of span. */
    MAP(struct { uint32_t span; }) never_scopes;
    MAP(scope_path) paths;
    MAP(first_scope) first_scopes;
    VEC(span) user_scopes; /* copies, each with its `path` */
    MAP(layer_hook) layer_hooks;
    MAP(layer_home) layer_homes;
} linker;

void add_generation_steps(trace *whole);
void find_sharded_layers(linker *state);
void mend_missing_pops(linker *state);
void find_launches(linker *state);
void find_parents(linker *state);
void settle_unmatched_launches(linker *state);
void find_steps(linker *state);
void suggest_step_range(linker *state);
void find_surroundings(linker *state);
void follow_stated_ops(linker *state);
void borrow_scopes(linker *state);
void find_forward_ops(linker *state);
void resolve_owners(linker *state);
void link_events(linker *state);
void label_graph_nodes(linker *state);

name_id path_text(linker *state, uint32_t path);
name_id module_of_layer(linker *state, name_id layer);

#endif
