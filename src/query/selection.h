/* Which ranks, steps, phases, modules, ops and kernels a question is about. Selecting never charges again. */
#ifndef OPL_QUERY_SELECTION_H
#define OPL_QUERY_SELECTION_H

#include "digest/run.h"

typedef VEC(struct number_range { int64_t first, last; }) number_set; /* empty means all */

typedef struct {
    number_set ranks, steps, captures;
    unsigned phases;    /* a bit for each; 0 means all */
    unsigned kinds;     /* Of steps; likewise. */
    const char *module; /* a glob, or NULL */
    const char *op;     /* Likewise. It leaves out idle time, which has no op. */
    const char *kernel; /* Likewise. It leaves out the host's time too. */
    bool in_steps_only;
} selection;

/* Each takes NULL for all, and fails with FAIL_USAGE. */
number_set parse_number_set(arena *owner, const char *option, const char *list);
unsigned parse_phases(const char *list);
unsigned parse_step_kinds(const char *list);

/* Reads a time with its unit, such as "1.5ms". Empty text is valid, and leaves *ns as it is. */
bool parse_duration(slice words, int64_t *ns);

/* The glob for a module as a user or a screen writes it. */
const char *parse_module(arena *owner, const char *shown);

/* The same for an op or a kernel. */
const char *parse_shown_name(arena *owner, const char *shown);

bool number_set_has(const number_set *set, int64_t number);

/* Whether only some steps are chosen, by their numbers or their kinds. */
static inline bool selects_some_steps(const selection *chosen)
{
    return chosen->steps.count || chosen->kinds;
}

/* Whether only a part of each step's work is chosen. */
static inline bool selects_some_work(const selection *chosen)
{
    return chosen->phases || chosen->module || chosen->op || chosen->kernel;
}

/* What the digests must hold to be selected from so. */
static inline unsigned selection_needs(const selection *chosen)
{
    return chosen->op || chosen->kernel ? NEED_OPS : 0;
}

/* `step` is a row of the steps, or NONE outside them. */
bool selects_digest_step(const selection *chosen, const digest *one, uint32_t step);
bool selects_linked_step(const selection *chosen, const links *linked, uint32_t step);
bool selects_owner(const selection *chosen, const char *module, phase in_phase);
bool selects_site(const selection *chosen, const run *whole, const site *where);
bool selects_cell(const selection *chosen, const run *whole, const digest *one, uint32_t cell_at);
bool selects_gap_piece(const selection *chosen, const ledger *ledger, const gap *found, const gap_piece *piece);
bool selects_event(const selection *chosen, const ledger *ledger, uint32_t event);

bool selects_span(const selection *chosen, const links *linked, uint32_t span_at, size_t *step_hint);

static inline bool selects_digest(const selection *chosen, const digest *one)
{
    return number_set_has(&chosen->ranks, one->header.rank) && number_set_has(&chosen->captures, one->capture);
}

static inline int64_t digest_step_number(const digest *one, uint32_t step)
{
    return step == NONE ? UNKNOWN : one->steps.at[step].number;
}

static inline int64_t linked_step_number(const links *linked, uint32_t step)
{
    return step == NONE ? UNKNOWN : linked->steps.at[step].number;
}

#endif
