#include "analysis/replay/selector.h"

#include "base/sort.h"
#include "semantics/kernel_class.h"

typedef enum {
    TERM_MODULE,
    TERM_OP,
    TERM_KERNEL,
    TERM_SOURCE,
    TERM_CLASS,
    TERM_PHASE,
    TERM_KIND,
    TERM_RANK,
    TERM_COUNT
} term_kind;

static const char *const term_prefixes[TERM_COUNT] = {
    "module:", "op:", "kernel:", "source:", "class:", "phase:", "kind:", "rank:"};

enum { NAME_UNTESTED, NAME_MATCHES, NAME_DIFFERS };
enum { NEAR_NAMES = 5, LONGEST_SHOWN = 100 };

typedef struct {
    term_kind kind;
    const char *glob; /* What follows the prefix. */
    unsigned code;    /* Of a class, phase or kind. */
    number_set ranks;
    uint8_t *verdicts; /* For each name of the run. */
} term;

struct selector {
    arena *arena;
    const char *words;
    const names *names;
    VEC(term) terms;
};

static term_kind term_at(const char *words)
{
    term_kind kind = 0;
    while (kind < TERM_COUNT && !starts_with(words, term_prefixes[kind]))
        kind++;
    return kind;
}

static unsigned parse_code(arena *owner, const term *one, const char *const *known, unsigned count)
{
    text listed = {.arena = owner};
    for (unsigned code = 0; code < count; code++) {
        if (slice_is_any_case(slice_of(one->glob), known[code]))
            return code;
        text_printf(&listed, "%s%s", !code ? "" : code + 1 < count ? ", " : " or ", known[code]);
    }
    fail(FAIL_USAGE, "%s takes %s; not '%s'", term_prefixes[one->kind], text_string(&listed), one->glob);
}

static term parse_term(arena *owner, term_kind kind, const char *rest)
{
    term one = {.kind = kind, .glob = kind == TERM_MODULE ? parse_module(owner, rest) : rest};
    if (!*rest)
        fail(FAIL_USAGE, "nothing follows '%s' in a selector; see `opledger whatif --help`", term_prefixes[kind]);
    switch (kind) {
    case TERM_CLASS:
        one.code = parse_code(owner, &one, class_names, CLASS_COUNT);
        break;
    case TERM_PHASE:
        one.code = parse_code(owner, &one, phase_names, PHASE_COUNT);
        break;
    case TERM_KIND:
        one.code = parse_code(owner, &one, kind_names, KIND_COUNT);
        break;
    case TERM_RANK:
        one.ranks = parse_number_set(owner, "rank:", rest);
        break;
    default:
        break;
    }
    return one;
}

selector *parse_selector(arena *owner, const char *words)
{
    selector *made = NEW(owner, selector);
    *made = (selector){.arena = owner, .words = words};
    if (term_at(words) == TERM_COUNT)
        fail(FAIL_USAGE,
             "a selector starts with module:, op:, kernel:, source:, class:, phase:, kind: or rank:; not '%s'", words);
    for (const char *start = words, *end;; start = end + 1) {
        term_kind kind = term_at(start);
        const char *rest = start + strlen(term_prefixes[kind]);
        /* A name may hold a plus too, so one joins terms only where another term follows. */
        for (end = rest; *end && (*end != '+' || term_at(end + 1) == TERM_COUNT);)
            end++;
        term one = parse_term(owner, kind, arena_printf(owner, "%.*s", (int)(end - rest), rest));
        vec_push(owner, &made->terms, one);
        if (!*end)
            return made;
    }
}

unsigned selector_needs(const selector *chosen)
{
    EACH(one, &chosen->terms)
        if (one->kind == TERM_SOURCE || one->kind == TERM_OP)
            return NEED_GRAPH_DETAIL;
    return 0;
}

void note_if_frames_are_missing(table *to, const selector *chosen, const replay *model)
{
    bool lacks_frames = false;
    EACH(member, &model->members)
        lacks_frames |= !member->graph->facts.at->has_detail;
    EACH(one, &chosen->terms)
        if (to && lacks_frames && one->kind == TERM_SOURCE)
            table_note(to,
                       "in a digest, 'source:%s' misses the work of the user's other functions that it calls; give the "
                       "trace itself",
                       one->glob);
}

void bind_selector(selector *chosen, const run *whole)
{
    chosen->names = whole->names;
    EACH(one, &chosen->terms)
        one->verdicts = one->kind <= TERM_SOURCE ? NEW_ARRAY(chosen->arena, uint8_t, names_count(whole->names)) : NULL;
}

/* A module is changed with all that is inside it, so the path of any module around it may match. */
static bool module_or_outer_matches(const selector *chosen, const char *glob, slice path)
{
    char *outer = arena_copy(chosen->arena, path.at, path.length);
    for (size_t end = path.length; end; end--) {
        if (end < path.length && path.at[end] != '.' && (path.at[end] != '/' || path.at[end - 1] == '\\'))
            continue;
        outer[end] = '\0';
        if (selects_owner(&(selection){.module = glob}, outer, PHASE_FORWARD))
            return true;
    }
    return false;
}

static bool name_matches(const selector *chosen, const term *one, name_id name)
{
    if (name && one->verdicts[name] == NAME_UNTESTED) {
        bool matches = one->kind == TERM_MODULE
                           ? module_or_outer_matches(chosen, one->glob, name_slice(chosen->names, name))
                           : glob_matches(one->glob, name_text(chosen->names, name));
        one->verdicts[name] = matches ? NAME_MATCHES : NAME_DIFFERS;
    }
    return one->verdicts[name] == NAME_MATCHES;
}

static bool chain_matches(const selector *chosen, const term *one, const graph *whole, uint32_t chain)
{
    for (; chain; chain = whole->enclosures.at[chain - 1].outer)
        if (name_matches(chosen, one, whole->enclosures.at[chain - 1].name))
            return true;
    return false;
}

static bool term_matches(const selector *chosen, const term *one, const replay_member *member, const node_label *label)
{
    /* Without a device, the ops themselves are the work that has a class and a kind. */
    bool is_work = label->role == NODE_EVENT || label->kernel || (label->op && !member->graph->facts.at->has_events);
    switch (one->kind) {
    case TERM_MODULE:
        return name_matches(chosen, one, label->module);
    case TERM_OP:
        return chain_matches(chosen, one, member->graph, label->ops) ||
               ((label->role == NODE_EVENT || !label->ops) && name_matches(chosen, one, label->op));
    case TERM_KERNEL:
        return name_matches(chosen, one, label->kernel);
    case TERM_SOURCE:
        return chain_matches(chosen, one, member->graph, label->frames) ||
               chain_matches(chosen, one, member->graph, label->forward_frames) ||
               name_matches(chosen, one, label->source);
    case TERM_CLASS:
        return is_work && label->work_class == one->code;
    case TERM_PHASE:
        return label->phase == one->code;
    case TERM_KIND:
        return is_work && label->kind == one->code;
    default:
        return number_set_has(&one->ranks, member->rank);
    }
}

bool selects_label(const selector *chosen, const replay_member *member, const node_label *label)
{
    EACH(one, &chosen->terms)
        if (!term_matches(chosen, one, member, label))
            return false;
    return true;
}

bool selects_any(const selector *chosen, const replay *model, node_role role)
{
    EACH(member, &model->members) {
        const graph *whole = member->graph;
        EACH(row, &member->steps)
            for (uint32_t node = whole->steps.at[*row].first_node; node < whole->steps.at[*row].end_node; node++)
                if (node_label_of(whole, node)->role == role &&
                    selects_label(chosen, member, node_label_of(whole, node)))
                    return true;
    }
    return false;
}

static void add_chain_names(names *to, const selector *chosen, const graph *whole, uint32_t chain)
{
    for (; chain; chain = whole->enclosures.at[chain - 1].outer)
        names_add(to, name_slice(chosen->names, whole->enclosures.at[chain - 1].name));
}

static void add_candidates(names *to, const selector *chosen, term_kind kind, const replay_member *member,
                           const node_label *label)
{
    if (kind == TERM_OP || kind == TERM_SOURCE)
        add_chain_names(to, chosen, member->graph, kind == TERM_OP ? label->ops : label->frames);
    name_id own[] = {[TERM_MODULE] = label->module,
                     [TERM_OP] = label->op,
                     [TERM_KERNEL] = label->kernel,
                     [TERM_SOURCE] = label->source};
    if (kind <= TERM_SOURCE)
        names_add(to, name_slice(chosen->names, own[kind]));
    else if (kind == TERM_RANK && label == member->graph->labels.at)
        names_add(to, slice_of(arena_printf(chosen->arena, "%lld", (long long)member->rank)));
    else if (kind == TERM_PHASE)
        names_add(to, slice_of(phase_names[label->phase]));
    else if (kind != TERM_RANK && (label->kernel || label->op))
        names_add(to, slice_of(kind == TERM_CLASS ? class_names[label->work_class] : kind_names[label->kind]));
}

typedef struct {
    const char *name;
    size_t shared; /* How many of the glob's pairs of neighbouring letters it has, which a slip of the hand hardly
                      changes. */
} near_name;

static int compare_nearness(const void *a, const void *b, const void *context)
{
    (void)context;
    const near_name *x = a, *y = b;
    return x->shared != y->shared ? COMPARE(y->shared, x->shared) : COMPARE(strlen(x->name), strlen(y->name));
}

static const char *list_near_names(const selector *chosen, const term *one, const replay *model)
{
    names *candidates = names_new(chosen->arena);
    EACH(member, &model->members)
        EACH(label, &member->graph->labels)
            add_candidates(candidates, chosen, one->kind, member, label);
    VEC(near_name) near = {0};
    for (name_id id = 1; id < names_count(candidates); id++) {
        near_name each = {name_text(candidates, id), 0};
        for (const char *at = one->glob; at[0] && at[1]; at++)
            each.shared += strcasestr(each.name, (char[]){at[0], at[1], '\0'}) != NULL;
        vec_push(chosen->arena, &near, each);
    }
    vec_sort(chosen->arena, &near, compare_nearness, NULL);
    text listed = {.arena = chosen->arena};
    for (size_t at = 0; at < MIN(near.count, NEAR_NAMES); at++)
        text_printf(&listed, "%s'%.*s'", at ? ", " : "the nearest names are ", LONGEST_SHOWN, near.at[at].name);
    if (near.count)
        return text_string(&listed);
    return one->kind == TERM_SOURCE
               ? "there are no Python frames: record with with_stack=True, and give the trace, not a digest"
               : "the steps have no such names";
}

_Noreturn void fail_unmatched(const selector *chosen, const replay *model)
{
    EACH(one, &chosen->terms) {
        selector alone = *chosen;
        alone.terms.at = one;
        alone.terms.count = 1;
        if (!selects_any(&alone, model, NODE_EVENT) && !selects_any(&alone, model, NODE_HOST))
            fail(FAIL_USAGE, "'%s%s' matches nothing in the steps; %s", term_prefixes[one->kind], one->glob,
                 list_near_names(chosen, one, model));
    }
    fail(FAIL_USAGE, "'%s' matches nothing in the steps: each of its parts does, but no work has them all",
         chosen->words);
}
