/* A rule for each finding, which judges what ledger/memory/ has measured and puts it in words. */
#include "analysis/memory/findings.h"

#include "analysis/memory/failure.h"
#include "base/sort.h"
#include "base/units.h"

/* A smaller share of the peak seldom lets a batch grow. */
#define WORTHWHILE_SHARE 0.05
/* Any caching allocator loses a few percent between its blocks. */
#define UNUSUAL_FRAGMENTED_SHARE 0.10
/* A leak matters if it doubles the peak within the steps of a long training run. */
#define LONG_RUN_STEPS 100000

#define GIB ((int64_t)1 << 30)

typedef struct {
    arena *arena;
    const names *pool;
    int64_t rank;
    const device_digest *device;
    memory_findings found;
} diagnoser;

static memory_finding *add_finding(diagnoser *state, const char *code, const char *title, code_source source,
                                   int64_t saving_bytes)
{
    vec_push(state->arena, &state->found,
             (memory_finding){.code = code,
                              .title = title,
                              .command = "memory --by stack",
                              .rank = state->rank,
                              .device = state->device->id,
                              .source = source,
                              .saving_bytes = saving_bytes,
                              .peak_bytes = state->device->at_peak.allocated_bytes,
                              .growth_bytes = UNKNOWN,
                              .steps_until_full = UNKNOWN});
    return &vec_last(&state->found);
}

static void find_failure(diagnoser *state)
{
    const failed_allocation *failed = &state->device->failure;
    if (!failed->count)
        return;
    failure_verdict verdict = judge_failure(state->arena, state->device);
    memory_finding *added = add_finding(state, "out_of_memory", "Out of memory", failed->source, UNKNOWN);
    added->evidence = arena_printf(
        state->arena, "%s was asked for at %s, and failed because of %s: %s%s",
        as_bytes((double)failed->requested_bytes).text, source_in_words(state->arena, state->pool, failed->source),
        verdict.cause_name, verdict.explanation,
        failed->count > 1 ? arena_printf(state->arena, ". It is the last of %lld failures", (long long)failed->count)
                          : "");
    if (failed->was_survived)
        added->evidence = arena_printf(state->arena, "%s. The program went on after it", added->evidence);
    added->remedy = verdict.remedy;
}

/* What PyTorch can have of the card, or UNKNOWN. A failure shows it best, since that counts what others hold. */
static int64_t known_capacity(const diagnoser *state)
{
    const failed_allocation *failed = &state->device->failure;
    if (!failed->count || failed->device_free_bytes == UNKNOWN)
        return state->device->capacity_bytes;
    return failed->cache.reserved_bytes +
           (judge_failure(state->arena, state->device).is_limited ? 0 : failed->device_free_bytes);
}

static const char *steps_in_words(const diagnoser *state, int64_t steps)
{
    double step_ns = (double)state->device->growth.step_ns;
    return arena_printf(state->arena, "%s more step%s%s", as_count((double)steps).text, plural((double)steps),
                        step_ns > 0 ? arena_printf(state->arena, " (%s)", as_duration(step_ns * (double)steps).text)
                                    : "");
}

/* The card is full when the peak of a step reaches its size. `growth` is that of all the device's leaks. */
static const char *forecast(const diagnoser *state, int64_t growth, int64_t *steps_until_full)
{
    static const int64_t usual_cards_gib[] = {16, 24, 40, 80, 141, 192, 288};
    int64_t capacity = known_capacity(state), peak = state->device->at_peak.allocated_bytes;
    if (capacity != UNKNOWN) {
        *steps_until_full = MAX(capacity - peak, 0) / growth;
        return state->device->failure.count
                   ? "memory has run out already"
                   : arena_printf(state->arena, "the card's %s will be full in at most %s",
                                  as_bytes((double)capacity).text, steps_in_words(state, *steps_until_full));
    }
    text words = {.arena = state->arena};
    text_add(&words, "the snapshot does not state the card's size");
    for (size_t at = 0, shown = 0; at < COUNT_OF(usual_cards_gib) && shown < 2; at++) {
        int64_t size = usual_cards_gib[at];
        /* The smallest that fits, and the commonest in data centres. */
        if (size * GIB < MAX(peak, state->device->at_dump.most_reserved_bytes) || (shown && size < 80))
            continue;
        text_printf(&words, shown++ ? ", and one of %lld GiB in %s" : ", but one of %lld GiB would be full in %s",
                    (long long)size, steps_in_words(state, (size * GIB - peak) / growth));
    }
    return text_string(&words);
}

static void find_leaks_of_device(diagnoser *state)
{
    int64_t all_growth = 0;
    EACH(leak, &state->device->growth.leaks)
        all_growth += leak->grown_bytes / leak->steps;
    EACH(leak, &state->device->growth.leaks) {
        int64_t growth = leak->grown_bytes / leak->steps;
        if (growth <= state->device->at_peak.allocated_bytes / LONG_RUN_STEPS)
            continue;
        memory_finding *added = add_finding(state, "leak", "A leak", leak->source, leak->live_bytes);
        added->growth_bytes = growth;
        added->evidence =
            arena_printf(state->arena, "what %s allocates grew by %s a step for %lld steps, to %s; %s",
                         source_in_words(state->arena, state->pool, leak->source), as_bytes((double)growth).text,
                         (long long)leak->steps, as_bytes((double)leak->live_bytes).text,
                         forecast(state, MAX(all_growth, 1), &added->steps_until_full));
        added->remedy = "Find the list, cache or hook that keeps these tensors, and keep .item() or .detach().cpu()";
    }
}

static void find_fragmentation(diagnoser *state)
{
    const device_digest *device = state->device;
    const cache_state *cache = device->failure.count ? &device->failure.cache : &device->at_peak;
    bool caused_failure = device->failure.count && judge_failure(state->arena, device).cause == FAILED_FOR_FRAGMENTS;
    double share = ratio((double)cache->fragmented_bytes, (double)cache->reserved_bytes);
    /* Without a history the peak is unknown, and blocks that are free at the dump may be those that it needs. */
    if (!device->has_history || !cache->fragmented_bytes || (!caused_failure && share < UNUSUAL_FRAGMENTED_SHARE))
        return;
    memory_finding *added =
        add_finding(state, "fragmentation", "Fragmentation", (code_source){0}, cache->fragmented_bytes);
    added->is_bound = true;
    added->command = "memory";
    added->evidence =
        arena_printf(state->arena,
                     "at the %s, %s of the %s reserved lay free between live blocks, and the largest free block was %s",
                     device->failure.count ? "failure" : "peak", as_percent(share).text,
                     as_bytes((double)cache->reserved_bytes).text, as_bytes((double)cache->largest_free_bytes).text);
    added->remedy = EXPANDABLE_REMEDY;
}

static bool is_worthwhile(const diagnoser *state, const memory_excess *excess)
{
    return ratio((double)excess->saving_bytes, (double)state->device->at_peak.allocated_bytes) >= WORTHWHILE_SHARE;
}

static void find_huge_temporary_of_device(diagnoser *state)
{
    const memory_excess *huge = &state->device->huge_temporary;
    if (!is_worthwhile(state, huge))
        return;
    memory_finding *added =
        add_finding(state, "huge_temporary", "One huge temporary", huge->source, huge->saving_bytes);
    added->is_bound = true;
    added->evidence =
        arena_printf(state->arena, "a tensor of %s is made at %s%s%s", as_bytes((double)huge->bytes).text,
                     source_in_words(state->arena, state->pool, huge->source),
                     !huge->is_in_loss  ? ""
                     : huge->is_widened ? ", probably the logits in float32"
                                        : ", probably the logits",
                     huge->count > 1 ? arena_printf(state->arena, ", and %lld of that size are live at the peak",
                                                    (long long)huge->count)
                                     : "");
    added->remedy = huge->is_in_loss
                        ? "Compute the loss in chunks of tokens, or with a fused linear cross-entropy"
                        : "Compute it in chunks or in a narrower type, or use a fused op that never stores it";
}

static void find_checkpointing(diagnoser *state)
{
    const memory_excess *layers = &state->device->activations;
    if (!is_worthwhile(state, layers))
        return;
    memory_finding *added = add_finding(state, "checkpointing", "Activations that checkpointing would free",
                                        layers->source, layers->saving_bytes);
    added->is_bound = true;
    added->evidence =
        arena_printf(state->arena, "repeated layers keep %s for the backward pass, most of all at %s",
                     as_bytes((double)layers->bytes).text, source_in_words(state->arena, state->pool, layers->source));
    added->remedy = "Wrap each layer in torch.utils.checkpoint, which costs a second forward pass";
}

static int urgency(const memory_finding *one)
{
    return one->saving_bytes == UNKNOWN ? 2 : one->growth_bytes != UNKNOWN;
}

static int compare_findings(const void *a, const void *b, const void *context)
{
    (void)context;
    const memory_finding *x = a, *y = b;
    return urgency(x) != urgency(y) ? COMPARE(urgency(y), urgency(x)) : COMPARE(y->saving_bytes, x->saving_bytes);
}

memory_findings diagnose_snapshots(const question *question)
{
    const run *whole = question_run(question, 0);
    diagnoser state = {.arena = question->scratch, .pool = whole->names};
    EACH(one, &whole->snapshots) {
        if (!selects_digest(&question->chosen, (*one)->digest))
            continue;
        state.rank = (*one)->digest->header.rank;
        EACH(device, &(*one)->devices) {
            state.device = device;
            find_failure(&state);
            find_leaks_of_device(&state);
            find_fragmentation(&state);
            find_huge_temporary_of_device(&state);
            find_checkpointing(&state);
        }
    }
    vec_sort(state.arena, &state.found, compare_findings, NULL);
    return state.found;
}
