/* Reads an HloProto in one pass. A computation comes before those that call it, and an instruction after its operands,
 * so a fusion finds the totals of its content ready. */
#include "read/xplane/hlo.h"

#include "base/number.h"
#include "read/xplane/hlo_shape.h"
#include "semantics/xla.h"

// clang-format off
enum { HLO_MODULE = BYTES_FIELD(1) };
enum { MODULE_COMPUTATION = BYTES_FIELD(3), MODULE_ENTRY = NUMBER_FIELD(6), MODULE_SCHEDULE = BYTES_FIELD(7) };
enum { COMPUTATION_INSTRUCTION = BYTES_FIELD(2), COMPUTATION_ID = NUMBER_FIELD(5) };
enum { INSTRUCTION_NAME = BYTES_FIELD(1), INSTRUCTION_OPCODE = BYTES_FIELD(2), INSTRUCTION_SHAPE = BYTES_FIELD(3),
       INSTRUCTION_METADATA = BYTES_FIELD(7), INSTRUCTION_TARGET = BYTES_FIELD(28), INSTRUCTION_ID = NUMBER_FIELD(35),
       INSTRUCTION_OPERANDS = BYTES_FIELD(36), INSTRUCTION_CALLEES = BYTES_FIELD(38) };
enum { METADATA_PATH = BYTES_FIELD(2) };
enum { SCHEDULE_ENTRY = BYTES_FIELD(1), ENTRY_COMPUTATION = NUMBER_FIELD(1), ENTRY_SEQUENCE = BYTES_FIELD(2),
       SEQUENCE_IDS = BYTES_FIELD(1) };
// clang-format on

/* Loops and calls that nest deeper than this are left out of the schedule. */
enum { DEEPEST_CALL = 64, MOST_SHOWN_OPERANDS = 8 };

/* What an instruction does, or all those of a computation. */
typedef struct {
    double flops;
    name_id path, type;
    unsigned classes; /* A bit for each. */
    uint32_t count;
    bool reads_part; /* It touches only some of an operand, so the operands' sizes are not what it moves. */
} work_summary;

typedef struct {
    int64_t id;
    work_summary work;
    slice sequence;
    bool is_scheduled;
} computation;

typedef struct {
    arena *owner, *arena;
    names *words;
    text scratch;
    hlo_program *program;
    MAP(computation) computations;
    MAP(struct {
        /* Some releases put the computation in an id's upper half, and do not do so everywhere. */
        struct instruction_key {
            uint32_t computation, id;
        } key;
        uint32_t row, shape;
        slice callees; /* Of a loop, a branch or a call. */
    }) ids;
    names *shape_messages; /* The id of each is its row of `shapes`. */
    VEC(hlo_shape) shapes;
} hlo_reader;

static uint32_t shape_row(hlo_reader *reader, slice message)
{
    name_id row = names_add(reader->shape_messages, message);
    if (row == reader->shapes.count) {
        hlo_shape shape = read_hlo_shape(message, reader->words, &reader->scratch);
        vec_push(reader->arena, &reader->shapes, shape);
    }
    return row;
}

static hlo_role role_of(slice opcode, slice target, slice message)
{
    if (class_of_hlo(opcode) == CLASS_COMMUNICATION)
        return HLO_COLLECTIVE;
    if (slice_is(opcode, "custom-call"))
        return is_one_of(target, "AllocateBuffer|NopReturnToken") ? HLO_SILENT : HLO_LIBRARY;
    if (slice_is(opcode, "fusion"))
        return slice_find(message, "__cudnn$fusion") || slice_find(message, "__custom_fusion") ? HLO_LIBRARY
                                                                                               : HLO_GENERATED;
    if (is_one_of(opcode, "copy|copy-start"))
        return HLO_COPY;
    return is_one_of(opcode, "sort|rng-get-and-update-state") ? HLO_GENERATED : HLO_SILENT;
}

/* A fusion is of the class of the heaviest work in it. */
static kernel_class heaviest_class(unsigned classes)
{
    static const kernel_class order[] = {CLASS_COMMUNICATION, CLASS_ATTENTION,     CLASS_CONVOLUTION,
                                         CLASS_MATRIX,        CLASS_NORMALISATION, CLASS_REDUCTION,
                                         CLASS_ELEMENTWISE,   CLASS_LAYOUT,        CLASS_COPY};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (classes >> order[i] & 1)
            return order[i];
    return CLASS_OTHER;
}

/* Returns the bytes of all operands, and leaves their shapes in the scratch text. */
static double read_operands(hlo_reader *reader, uint32_t within, slice ids, hlo_shape first[2])
{
    double bytes = 0;
    uint64_t id;
    reader->scratch.count = 0;
    proto_cursor cursor = proto_enter(ids);
    for (size_t at = 0; proto_varint(&cursor, &id); at++) {
        uint32_t row = map_find(&reader->ids, &((struct instruction_key){within, (uint32_t)id}));
        const hlo_shape *shape = &reader->shapes.at[row == NONE ? 0 : reader->ids.at[row].shape];
        bytes += shape->all_bytes;
        if (at < 2)
            first[at] = *shape;
        if (at < MOST_SHOWN_OPERANDS && shape->text) {
            text_add(&reader->scratch, reader->scratch.count ? ", " : "");
            text_add_slice(&reader->scratch, name_slice(reader->words, shape->text));
        }
    }
    return bytes;
}

static void add_names(hlo_reader *reader, name_id name, uint32_t row)
{
    map_row(reader->owner, &reader->program->by_name, &name)->instruction = row;
    if (reader->program->instructions.at[row].role != HLO_GENERATED)
        return;
    text *kernel = &reader->scratch;
    kernel->count = 0;
    text_add_slice(kernel, name_slice(reader->words, name));
    EACH(each, kernel)
        *each = (char)(*each == '.' || *each == '-' ? '_' : *each);
    name = names_add(reader->words, text_slice(kernel));
    map_row(reader->owner, &reader->program->by_name, &name)->instruction = row;
}

static work_summary read_instruction(hlo_reader *reader, uint32_t within, slice message)
{
    slice opcode = proto_get(message, INSTRUCTION_OPCODE).bytes, target = proto_get(message, INSTRUCTION_TARGET).bytes;
    slice path = proto_get(proto_get(message, INSTRUCTION_METADATA).bytes, METADATA_PATH).bytes;
    slice callees = proto_get(message, INSTRUCTION_CALLEES).bytes;
    target = target.length ? target : opcode;
    uint32_t shape = shape_row(reader, proto_get(message, INSTRUCTION_SHAPE).bytes);
    hlo_shape operands[2] = {0}, result = reader->shapes.at[shape];
    double bytes = read_operands(reader, within, proto_get(message, INSTRUCTION_OPERANDS).bytes, operands);
    /* A path of one part is the name of an argument. */
    work_summary work = {.flops = hlo_flops(message, target, &result, operands),
                         .path = slice_find(path, "/") ? names_add(reader->words, path) : 0,
                         .classes = 1u << class_of_hlo(target),
                         .count = 1,
                         .reads_part = is_one_of(opcode, "slice|dynamic-slice|dynamic-update-slice|gather|scatter")};
    work.type = work.flops > 0 ? operands[0].type : result.type;
    reader->program->has_backward |= slice_find(path, "transpose(") || slice_find(path, "gradient_tape/");

    uint64_t callee_id;
    proto_cursor cursor = proto_enter(callees);
    bool holds_work = is_one_of(opcode, "fusion|call") && proto_varint(&cursor, &callee_id);
    uint32_t callee = holds_work ? map_find(&reader->computations, &callee_id) : NONE;
    if (callee != NONE) {
        work_summary own = work;
        work = reader->computations.at[callee].work;
        work.path = own.path ? own.path : work.path;
        work.type = work.flops > 0 ? work.type : own.type;
    }
    hlo_instruction added = {.name = names_add(reader->words, proto_get(message, INSTRUCTION_NAME).bytes),
                             .path = work.path,
                             .shape = result.text,
                             .operand_shapes = names_add(reader->words, text_slice(&reader->scratch)),
                             .type = work.type,
                             .computation = within,
                             .position = NONE,
                             .fused_count = work.count,
                             .flops = round_capped(work.flops),
                             .role = role_of(opcode, target, message),
                             .work_class = heaviest_class(work.classes)};
    /* What an unknown library touches cannot be told. */
    if (!work.reads_part && (added.role != HLO_LIBRARY || added.flops))
        added.bytes = round_capped(bytes + (added.role == HLO_LIBRARY ? result.bytes : result.all_bytes));
    uint32_t row = (uint32_t)reader->program->instructions.count;
    vec_push(reader->owner, &reader->program->instructions, added);
    add_names(reader, added.name, row);
    struct instruction_key key = {within, (uint32_t)proto_get(message, INSTRUCTION_ID).number};
    uint32_t known = map_intern(reader->arena, &reader->ids, &key);
    reader->ids.at[known].row = row;
    reader->ids.at[known].shape = shape;
    reader->ids.at[known].callees = is_one_of(opcode, "while|conditional|call|async-start") ? callees : slice_of("");
    return work;
}

/* A computation takes the path of its product, or else the last one, which is nearest to its result. */
static bool read_computation(hlo_reader *reader, slice message)
{
    uint64_t id = proto_get(message, COMPUTATION_ID).number;
    uint32_t row = map_intern(reader->arena, &reader->computations, &id);
    work_summary all = {0};
    proto_cursor cursor = proto_enter(message);
    for (proto_field field; proto_next(&cursor, &field);) {
        if (field.tag != COMPUTATION_INSTRUCTION)
            continue;
        work_summary one = read_instruction(reader, row, field.bytes);
        all.path = one.path && (!all.path || all.flops <= 0) ? one.path : all.path;
        all.type = all.flops > 0 ? all.type : one.type;
        all.flops += one.flops;
        all.classes |= one.classes;
        all.count++;
        all.reads_part |= one.reads_part;
    }
    reader->computations.at[row].work = all;
    return !cursor.is_damaged;
}

// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_CALL bounds it.
static void schedule_computation(hlo_reader *reader, uint64_t id, unsigned depth)
{
    uint32_t within = map_find(&reader->computations, &id);
    if (within == NONE || depth > DEEPEST_CALL || !reader->computations.at[within].sequence.length ||
        reader->computations.at[within].is_scheduled)
        return;
    reader->computations.at[within].is_scheduled = true;
    hlo_program *program = reader->program;
    for (proto_cursor ids = proto_enter(reader->computations.at[within].sequence); proto_varint(&ids, &id);) {
        uint32_t known = map_find(&reader->ids, &((struct instruction_key){within, (uint32_t)id}));
        if (known == NONE)
            continue;
        hlo_instruction *instruction = &program->instructions.at[reader->ids.at[known].row];
        if (instruction->role != HLO_SILENT) {
            instruction->position = (uint32_t)program->schedule.count;
            vec_push(reader->owner, &program->schedule, reader->ids.at[known].row);
        }
        for (proto_cursor callees = proto_enter(reader->ids.at[known].callees); proto_varint(&callees, &id);)
            schedule_computation(reader, id, depth + 1);
    }
}

static void read_schedule(hlo_reader *reader, slice module)
{
    proto_field field;
    for (proto_cursor cursor = proto_enter(proto_get(module, MODULE_SCHEDULE).bytes); proto_next(&cursor, &field);) {
        uint64_t id = proto_get(field.bytes, ENTRY_COMPUTATION).number;
        uint32_t row = field.tag == SCHEDULE_ENTRY ? map_find(&reader->computations, &id) : NONE;
        if (row != NONE)
            reader->computations.at[row].sequence =
                proto_get(proto_get(field.bytes, ENTRY_SEQUENCE).bytes, SEQUENCE_IDS).bytes;
    }
    schedule_computation(reader, proto_get(module, MODULE_ENTRY).number, 0);
}

hlo_program *read_hlo(arena *owner, names *words, slice message)
{
    arena *scratch = arena_child(owner);
    hlo_reader reader = {.owner = owner,
                         .arena = scratch,
                         .words = words,
                         .scratch = {.arena = scratch},
                         .program = NEW(owner, hlo_program),
                         .shape_messages = names_new(scratch)};
    vec_push(scratch, &reader.shapes, (hlo_shape){0});
    slice module = proto_get(message, HLO_MODULE).bytes;
    bool is_whole = module.length;
    proto_cursor cursor = proto_enter(module);
    for (proto_field field; is_whole && proto_next(&cursor, &field);)
        is_whole = field.tag != MODULE_COMPUTATION || read_computation(&reader, field.bytes);
    read_schedule(&reader, module);
    arena_clear(scratch);
    return is_whole && !cursor.is_damaged ? reader.program : NULL;
}
