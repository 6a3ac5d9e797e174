/* Gives each device event its op, module, phase, class and work, from its own stats and from its instruction. Each
 * distinct pair of those is worked out once. */
#include "base/number.h"
#include "read/xplane/capture.h"
#include "semantics/collective.h"
#include "semantics/xla.h"
#include "semantics/xla_path.h"

typedef struct {
    struct labelling_key {
        uint32_t label, instruction;
    } key;
    uint32_t attributes, further_attributes; /* The second is for the further events of one call. */
    name_id op;
    bool communicates;
    copy_direction transfer; /* COPY_UNKNOWN unless it is a TPU's op that starts or awaits a copy. */
} labelling;

static name_id fixed_name(trace *whole, const char *word)
{
    return names_add(whole->names, slice_of(word));
}

static void describe_geometry(trace *whole, slice details, attributes *set)
{
    if (!details.length)
        return;
    set->grid = trace_name(whole, detail_of(details, "grid:"));
    set->block = trace_name(whole, detail_of(details, "block:"));
    set->registers = trace_name(whole, detail_of(details, "regs:"));
    int64_t fixed, dynamic;
    if (parse_integer(detail_of(details, "static_shared:"), &fixed) &&
        parse_integer(detail_of(details, "dynamic_shared:"), &dynamic))
        set->shared_bytes = number_as_name(whole, add_capped(fixed, dynamic));
    /* ROCm's tracer writes 0 for every kernel. */
    if (!slice_is(detail_of(details, "occ_pct:"), "0"))
        set->occupancy = trace_name(whole, detail_of(details, "occ_pct:"));
}

/* A TPU states each op's work. Elsewhere it follows from the shapes. */
static void describe_work(capture *into, const work_label *label, const hlo_instruction *instruction, attributes *set)
{
    trace *whole = into->trace;
    int64_t flops = label->flops != UNKNOWN ? label->flops : instruction->flops;
    int64_t bytes = label->bytes != UNKNOWN ? label->bytes : instruction->bytes;
    set->flops = flops > 0 ? number_as_name(whole, flops) : 0;
    set->moved_bytes = bytes > 0 ? number_as_name(whole, bytes) : 0;
    set->element_type = word_in_trace(into, instruction->type);
}

static void describe_collective(capture *into, slice opcode, const hlo_instruction *instruction, attributes *set)
{
    into->scratch.count = 0;
    text_add_slice(&into->scratch, opcode);
    EACH(each, &into->scratch)
        *each = (char)(*each == '-' ? '_' : *each);
    collective_type type =
        slice_find(opcode, "permute") ? COLLECTIVE_SEND_RECV : collective_type_of(text_slice(&into->scratch));
    set->collective = type == COLLECTIVE_UNKNOWN ? 0 : fixed_name(into->trace, collective_names[type]);
    /* An all-reduce's operands and results are the same buffers. */
    if (type == COLLECTIVE_ALL_REDUCE && instruction->bytes > 0 && !is_asynchronous_hlo(opcode))
        set->bytes = number_as_name(into->trace, instruction->bytes / 2);
}

/* A TPU's op is named by its whole instruction. Its first shape is the destination's, and S(5) marks the host's memory.
 */
static copy_direction direction_of_transfer(slice instruction)
{
    const char *on_host = slice_find(instruction, "S(5)"), *first_end = slice_find(instruction, "}");
    return !on_host ? COPY_D2D : first_end && on_host < first_end ? COPY_D2H : COPY_H2D;
}

static void work_out(capture *into, labelling *out)
{
    static const hlo_instruction unknown = {0};
    trace *whole = into->trace;
    const work_label *label = &into->labels.at[out->key.label];
    const hlo_program *program = label->program == NONE ? NULL : into->programs.at[label->program].hlo;
    uint32_t row = !program || label->is_in_graph ? out->key.instruction : find_instruction(program, label->op);
    const hlo_instruction *instruction = program && row != NONE ? &program->instructions.at[row] : &unknown;
    slice path = word_slice(into, instruction->path ? instruction->path : label->path);

    attributes set = {.op = word_in_trace(into, label->op ? label->op : instruction->name)};
    set.op = set.op ? set.op : trace_name(whole, tensorflow_op_type(path));
    xla_owner owner = xla_owner_of(path, !instruction->path && label->path_is_shared, &into->scratch);
    set.module = trace_name(whole, owner.module);
    /* In a training step, what lies outside the gradient and outside every scope is most often the optimizer. */
    bool is_unclear = program && program->has_backward && !owner.is_differentiated && !set.module;
    if (is_unclear || set.module || owner.is_differentiated)
        set.phase = fixed_name(whole, is_unclear ? "unknown" : owner.phase);

    slice category = word_slice(into, label->category), op = name_slice(whole->names, set.op);
    kernel_class work = instruction->work_class ? instruction->work_class : class_of_hlo(category);
    work = class_in_scope(work || class_of_hlo(op) != CLASS_COMMUNICATION ? work : CLASS_COMMUNICATION, path);
    out->communicates = work == CLASS_COMMUNICATION;
    if (into->has_tpu && work == CLASS_COPY && is_asynchronous_hlo(op))
        out->transfer = direction_of_transfer(word_slice(into, label->name));
    if (out->communicates)
        describe_collective(into, category.length ? category : op, instruction, &set);
    /* One call of a library can run kernels of several classes, which their names tell better. */
    else if (work && (instruction->role != HLO_LIBRARY || work == CLASS_MATRIX))
        set.work_class = fixed_name(whole, class_names[work]);
    if (whole->needs & (NEED_SHAPES | NEED_COSTS))
        set.shapes = word_in_trace(into, instruction->operand_shapes);
    if (whole->needs & NEED_COSTS && !out->communicates && !is_asynchronous_hlo(op))
        describe_work(into, label, instruction, &set);
    describe_geometry(whole, word_slice(into, label->details), &set);
    out->op = set.op;
    out->attributes = trace_attributes(whole, &set);
    set.continues_call = set.op;
    out->further_attributes = trace_attributes(whole, &set);
}

void settle_labels(capture *into, const uint32_t *order)
{
    trace *whole = into->trace;
    const uint32_t *placed = place_graph_events(into, order);
    MAP(labelling) known = {0};
    MAP(struct open_call {
        struct stream_key {
            int64_t device, stream;
        } key;
        name_id op, first_kernel;
    }) calls = {0};
    int64_t by_order = 0, unplaced = 0;
    bool has_modules = false;
    for (size_t i = 0; i < whole->events.count; i++) {
        device_event *event = &whole->events.at[order[i]];
        size_t count = known.count;
        labelling *found = map_row(into->arena, &known, &((struct labelling_key){event->attributes, placed[order[i]]}));
        if (known.count > count) {
            work_out(into, found);
            has_modules |= whole->attributes.at[found->attributes].module != 0;
        }
        bool is_in_graph = into->labels.at[event->attributes].is_in_graph;
        by_order += is_in_graph && found->op;
        unplaced += is_in_graph && !found->op;
        /* A call of an op goes on until another op runs on its stream, or its first kernel does so again. */
        struct open_call *call = map_row(into->arena, &calls, &((struct stream_key){event->device, event->stream}));
        name_id kernel = event->kind == KIND_COPY && event->direction == COPY_FILL ? 0 : event->name;
        bool continues = call->op == found->op && (!kernel || call->first_kernel != kernel);
        *call = continues && call->first_kernel ? *call : (struct open_call){call->key, found->op, kernel};
        event->attributes = continues ? found->further_attributes : found->attributes;
        event->kind = found->communicates && event->kind == KIND_COMPUTE ? KIND_COMM : event->kind;
        if (found->transfer) {
            event->kind = KIND_COPY;
            event->direction = (uint8_t)found->transfer;
        }
    }
    trace_note_at(whole, ANOMALY_PLACED_BY_SCHEDULE, 0, by_order, -1);
    trace_note_at(whole, ANOMALY_NOT_IN_SCHEDULE, 0, unplaced, -1);
    whole->module_hint = has_modules ? "" : "use Flax's modules, or wrap the layers in `jax.named_scope`";
    whole->op_hint = "give the .xplane.pb, or record with XLA_FLAGS=--xla_gpu_enable_command_buffer=";
}
