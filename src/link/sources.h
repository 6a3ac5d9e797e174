/* The source of work: the function of the user's own code that it came from. docs/definitions.md has the rules.
 * Finding them takes one sort of the Python frames, and one pass over the frames and the spans. */
#ifndef OPL_LINK_SOURCES_H
#define OPL_LINK_SOURCES_H

#include "link/links.h"

/* Both are names of frames, or 0. */
typedef struct {
    name_id user;    /* The nearest frame of the user's own code. */
    name_id library; /* The nearest frame of a library, among those inside that one. */
} code_source;

/* All are rows of the trace's frames, or NONE. */
typedef struct {
    uint32_t outer;
    uint32_t user, library; /* Each may be the frame itself. */
} frame_links;

typedef struct {
    const links *links;
    span_order sorted;     /* The frames. */
    frame_links *frames;   /* For each frame. */
    uint32_t *span_frames; /* For each span: the innermost frame around its start, else the backward() that it works
                              for, or NONE. */
    code_source *of_nodes; /* For each backward node. */
} source_map;

/* NULL for a trace without Python frames. The functions below take that too, and then give no source. */
const source_map *find_sources(const links *linked);

/* Of an instant in a frame and a span of one thread. Either may be NONE. */
code_source source_in(const source_map *map, uint32_t frame, uint32_t span_at);

static inline code_source span_source(const source_map *map, uint32_t span_at)
{
    return map && span_at != NONE ? source_in(map, map->span_frames[span_at], span_at) : (code_source){0};
}

static inline code_source event_source(const source_map *map, uint32_t event)
{
    return map ? span_source(map, map->links->events[event].launch) : (code_source){0};
}

/* For a span in a backward node, the innermost frame around that node's forward op; else NONE. */
uint32_t forward_frame(const source_map *map, uint32_t span_at);

static inline bool same_source(code_source a, code_source b)
{
    return a.user == b.user && a.library == b.library;
}

#endif
