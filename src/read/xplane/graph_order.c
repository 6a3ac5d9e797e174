/* Finds the instruction of each event of a CUDA graph, which XLA labels only with the graph's name.
 *
 * A generated kernel bears its instruction's name, but instructions that do the same share the first one's kernel, and
 * a library's kernels have names of their own. So a device's events are walked beside the program's schedule. A named
 * kernel is the next instruction that could share it, and the events between two such belong to the library calls
 * between those. Where the counts do not settle that, the events are left without an instruction. */
#include "read/xplane/capture.h"
#include "semantics/xla.h"

/* How far ahead of its place in the schedule a kernel is sought, where a graph runs branches side by side. */
enum { LOOKAHEAD = 256 };

typedef struct {
    capture *capture;
    const hlo_program *program;
    uint32_t *placed;
    size_t next;     /* The position in the schedule after the last named kernel. */
    u32_vec pending; /* The events since then. */
    u32_vec calls;
} graph_walk;

static const hlo_instruction *scheduled(const graph_walk *walk, size_t position)
{
    return &walk->program->instructions.at[walk->program->schedule.at[position]];
}

static size_t position_of_kernel(const graph_walk *walk, const hlo_instruction *named)
{
    bool is_next = true;
    size_t end = MIN(walk->next + LOOKAHEAD, walk->program->schedule.count);
    for (size_t at = walk->next; named->position < walk->next && at < end; at++) {
        const hlo_instruction *each = scheduled(walk, at);
        /* A later computation's is not taken from afar, since a loop may just have begun again. */
        if (each->role == HLO_GENERATED && each->shape == named->shape && each->fused_count == named->fused_count &&
            each->work_class == named->work_class && (is_next || each->computation == named->computation))
            return at;
        is_next &= each->role != HLO_GENERATED;
    }
    return named->position;
}

/* Lists the instructions of a role from the walk's place up to `until`. If that lies behind, a loop or the program has
 * begun again, and those are the ones that follow the last generated kernel and those just before `until`. */
static void list_calls(graph_walk *walk, size_t until, hlo_role role)
{
    size_t count = walk->program->schedule.count, from = walk->next;
    arena *owner = walk->capture->arena;
    walk->calls.count = 0;
    if (until < from) {
        for (size_t at = from; at < MIN(count, from + LOOKAHEAD) && scheduled(walk, at)->role != HLO_GENERATED &&
                               scheduled(walk, at)->computation == scheduled(walk, from - 1)->computation;
             at++)
            if (scheduled(walk, at)->role == role)
                vec_push(owner, &walk->calls, walk->program->schedule.at[at]);
        for (from = until; from && until - from < LOOKAHEAD && scheduled(walk, from - 1)->role != HLO_GENERATED &&
                           scheduled(walk, from - 1)->computation == scheduled(walk, until)->computation;)
            from--;
    }
    for (size_t at = from; at < MIN(until, from + LOOKAHEAD); at++)
        if (scheduled(walk, at)->role == role)
            vec_push(owner, &walk->calls, walk->program->schedule.at[at]);
}

static hlo_role role_of_event(const graph_walk *walk, uint32_t at)
{
    const trace *whole = walk->capture->trace;
    const device_event *event = &whole->events.at[at];
    if (event->kind == KIND_COPY)
        return event->direction == COPY_FILL ? HLO_SILENT : HLO_COPY;
    slice name = name_slice(whole->names, event->name);
    return slice_starts(name, "nccl") || slice_starts(name, "rccl") ? HLO_COLLECTIVE : HLO_LIBRARY;
}

/* A product that was split along its inner dimension is followed by a kernel that adds the parts. */
static bool completes_call(const graph_walk *walk, uint32_t at)
{
    const trace *whole = walk->capture->trace;
    return holds_any(name_slice(whole->names, whole->events.at[at].name), "splitkreduce|reduce_kernel");
}

static void place_role(graph_walk *walk, size_t until, hlo_role role)
{
    size_t events = 0, leading = 0, taken = 0;
    EACH(at, &walk->pending) {
        if (role_of_event(walk, *at) == role) {
            leading += !events || !completes_call(walk, *at);
            events++;
        }
    }
    if (!events)
        return;
    list_calls(walk, until, role);
    size_t calls = walk->calls.count;
    if (calls != 1 && calls != events && calls != leading)
        return;
    EACH(at, &walk->pending) {
        if (role_of_event(walk, *at) == role) {
            taken += !taken || (calls > 1 && (calls == events || !completes_call(walk, *at)));
            walk->placed[*at] = walk->calls.at[taken - 1];
        }
    }
}

/* `follower` is the instruction of the kernel that comes next, or NONE. A fill prepares for what follows it. */
static void place_pending(graph_walk *walk, size_t until, uint32_t follower)
{
    if (!walk->pending.count)
        return;
    for (hlo_role role = HLO_LIBRARY; role <= HLO_COLLECTIVE; role++)
        place_role(walk, until, role);
    for (size_t i = walk->pending.count; i--;) {
        uint32_t at = walk->pending.at[i];
        follower = walk->placed[at] = role_of_event(walk, at) == HLO_SILENT ? follower : walk->placed[at];
    }
    walk->pending.count = 0;
}

/* At the end of a launch, the calls in question are those before the next generated kernel. */
static void end_launch(graph_walk *walk)
{
    if (!walk->pending.count)
        return;
    size_t until = walk->next;
    while (until < MIN(walk->program->schedule.count, walk->next + LOOKAHEAD) &&
           scheduled(walk, until)->role != HLO_GENERATED)
        until++;
    uint32_t last = vec_last(&walk->pending);
    place_pending(walk, until, NONE);
    if (walk->placed[last] != NONE)
        walk->next = (size_t)walk->program->instructions.at[walk->placed[last]].position + 1;
}

/* The kernel's instruction by name, or NULL. On ROCm a name ends in .kd. */
static const hlo_instruction *named_instruction(const capture *from, const hlo_program *program, name_id kernel)
{
    slice name = word_slice(from, kernel);
    if (slice_ends(name, ".kd"))
        kernel = names_find(from->words, (slice){name.at, name.length - strlen(".kd")});
    uint32_t row = find_instruction(program, kernel);
    const hlo_instruction *found = row == NONE ? NULL : &program->instructions.at[row];
    return found && found->role == HLO_GENERATED ? found : NULL;
}

/* Whether nothing is left of the program but what may have no event of its own. */
static bool has_ended(const graph_walk *walk)
{
    size_t at = walk->next;
    while (at < MIN(walk->program->schedule.count, walk->next + LOOKAHEAD) && scheduled(walk, at)->role >= HLO_COPY)
        at++;
    return at >= walk->program->schedule.count;
}

uint32_t *place_graph_events(capture *into, const uint32_t *order)
{
    const trace *whole = into->trace;
    graph_walk walk = {.capture = into, .placed = NEW_ARRAY(into->arena, uint32_t, whole->events.count)};
    const device_event *last = NULL;
    for (size_t i = 0; i < whole->events.count; i++) {
        const device_event *event = &whole->events.at[order[i]];
        const work_label *label = &into->labels.at[event->attributes];
        const hlo_program *program = label->program == NONE ? NULL : into->programs.at[label->program].hlo;
        walk.placed[order[i]] = NONE;
        if (!program)
            continue;
        if (!last || event->device != last->device || event->correlation != last->correlation ||
            program != walk.program) {
            end_launch(&walk);
            bool goes_on = last && event->device == last->device && program == walk.program && !has_ended(&walk);
            walk.next = goes_on ? walk.next : 0;
            walk.program = program;
        }
        last = event;
        /* A program can run partly outside graphs, and those events show how far it has come. */
        uint32_t stated = label->is_in_graph ? NONE : find_instruction(program, label->op);
        if (stated != NONE && program->instructions.at[stated].position != NONE)
            walk.next = (size_t)program->instructions.at[stated].position + 1;
        if (!label->is_in_graph)
            continue;
        const hlo_instruction *named = named_instruction(into, program, label->name);
        if (!named) {
            vec_push(into->arena, &walk.pending, order[i]);
        } else if (named->position == NONE) {
            walk.placed[order[i]] = (uint32_t)(named - program->instructions.at);
        } else {
            size_t position = position_of_kernel(&walk, named);
            walk.placed[order[i]] = program->schedule.at[position];
            place_pending(&walk, position, walk.placed[order[i]]);
            walk.next = position + 1;
        }
    }
    end_launch(&walk);
    return walk.placed;
}
