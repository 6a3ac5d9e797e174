/* A small op interpreter, profiled with one call: shapes, hashes, layouts, the runtime's own work, and counters.
 *
 *     cc -O2 -Iinclude examples/interpreter.c build/libopledger_record.a -pthread -ldl -o build/interpreter
 *     build/interpreter build/interpreter.opl
 *     build/opledger calls build/interpreter.opl
 */
#include <opledger/record.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t sizes[2];
    float *values;
} tensor;

typedef enum { CONSTANT, RESHAPE, DENSE, RELU } opcode;

/* Instruction N writes register N. */
typedef struct {
    opcode code;
    const char *module;
    int left, right;
    int64_t sizes[2];
} instruction;

static const instruction program[] = {
    {CONSTANT, "input", 0, 0, {512, 8}}, {RESHAPE, "input", 0, 0, {16, 256}}, {CONSTANT, "hidden", 0, 0, {256, 128}},
    {DENSE, "hidden", 1, 2, {16, 128}},  {RELU, "hidden", 3, 0, {16, 128}},   {CONSTANT, "output", 0, 0, {128, 10}},
    {DENSE, "output", 4, 5, {16, 10}},
};
enum { LENGTH = sizeof program / sizeof *program };

typedef struct {
    opl_name modules[LENGTH], dense, relu;
    float checksum;
} machine;

static size_t length_of(const tensor *of)
{
    return (size_t)(of->sizes[0] * of->sizes[1]);
}

static tensor allocate(const int64_t sizes[2])
{
    tensor made = {{sizes[0], sizes[1]}, NULL};
    size_t bytes = length_of(&made) * sizeof(float);
    opl_begin_runtime(OPL_ALLOCATE, bytes);
    made.values = calloc(1, bytes);
    if (!made.values)
        abort();
    opl_note_memory(-1, made.values, (int64_t)bytes);
    opl_end();
    return made;
}

/* A compiler would give the hash of the op's generated code. */
static void describe(const instruction *op, const tensor *left, const tensor *right, const tensor *out)
{
    if (!opl_wants_details())
        return;
    opl_add_tensor("float32", left->sizes, 2);
    if (right)
        opl_add_tensor("float32", right->sizes, 2);
    opl_add_tensor("float32", out->sizes, 2);
    char hash[17];
    snprintf(hash, sizeof hash, "%016llx", 0x9e3779b97f4a7c15ULL * (length_of(out) * 4 + op->code));
    opl_set_attribute("hash", hash);
    opl_set_attribute("device", "cpu0");
    opl_set_attribute("layout", "NC");
}

static void dense(const tensor *in, const tensor *weights, tensor *out)
{
    int64_t rows = in->sizes[0], inner = in->sizes[1], columns = out->sizes[1];
    for (int64_t row = 0; row < rows; row++)
        for (int64_t at = 0; at < inner; at++)
            for (int64_t column = 0; column < columns; column++)
                out->values[row * columns + column] +=
                    in->values[row * inner + at] * weights->values[at * columns + column];
    opl_set_count("flops", 2 * rows * inner * columns);
}

static void execute(const machine *vm, const instruction *op, const tensor *registers, tensor *out)
{
    const tensor *left = &registers[op->left], *right = &registers[op->right];
    size_t length = length_of(out);
    switch (op->code) {
    case CONSTANT:
        opl_begin_runtime(OPL_LOAD_CONSTANT, length * sizeof(float));
        for (size_t at = 0; at < length; at++)
            out->values[at] = (float)(at % 7) * 0.01f - 0.02f;
        break;
    case RESHAPE:
        opl_begin_runtime(OPL_RESHAPE, 0);
        memcpy(out->values, left->values, length * sizeof(float));
        break;
    case DENSE:
        opl_begin(OPL_OP, vm->dense);
        describe(op, left, right, out);
        dense(left, right, out);
        break;
    case RELU:
        opl_begin(OPL_OP, vm->relu);
        describe(op, left, NULL, out);
        for (size_t at = 0; at < length; at++)
            out->values[at] = left->values[at] > 0 ? left->values[at] : 0;
        break;
    }
    opl_end();
}

static void run(void *payload)
{
    machine *vm = payload;
    tensor registers[LENGTH] = {0};
    for (int at = 0; at < LENGTH; at++) {
        opl_begin(OPL_MODULE, vm->modules[at]);
        registers[at] = allocate(program[at].sizes);
        execute(vm, &program[at], registers, &registers[at]);
        opl_end();
    }
    vm->checksum = registers[LENGTH - 1].values[0];
    for (int at = 0; at < LENGTH; at++) {
        opl_note_memory(-1, registers[at].values, -(int64_t)(length_of(&registers[at]) * sizeof(float)));
        free(registers[at].values);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s OUTPUT.opl\n", argv[0]);
        return 2;
    }
    machine vm = {.dense = opl_intern("dense"), .relu = opl_intern("relu")};
    for (int at = 0; at < LENGTH; at++)
        vm.modules[at] = opl_intern(program[at].module);
    opl_set_configuration("Executor", "interpreter");
    opl_set_configuration("Number of threads", "1");

    /* A counter that this machine lacks is named in the report, and left out. */
    opl_capture_options capture = {.size = sizeof capture, .perf_events = "task-clock,page-faults,cycles"};
    int error = opl_profile(argv[1], run, &vm,
                            &(opl_profile_options){.size = sizeof(opl_profile_options), .capture = &capture});
    if (error) {
        fprintf(stderr, "%s: %s\n", argv[1], strerror(error));
        return 1;
    }
    printf("Recorded 10 runs; the first output is %g. Next: opledger calls %s\n", vm.checksum, argv[1]);
    return 0;
}
