/* One pass over the path. A transformation's brackets only separate parts, so their depth costs no recursion. */
#include "semantics/xla_path.h"

#include "semantics/rule.h"

/* What these hold is a function's name, and not a scope. */
FIRST_MATCH_RULES(function_wrappers, {true, NAME_IS, "jit|pjit|pmap|xla_pmap|xla_call|xla_computation", "jit", "vmap"});

enum { PART_PLUMBING = 1, PART_LOOP, PART_RECOMPUTES, PART_BACKWARD };

FIRST_MATCH_RULES(
    parts, {PART_RECOMPUTES, NAME_IS, "rematted_computation", "rematted_computation", "rematted"},
    {PART_BACKWARD, NAME_FITS, "gradient_tape|gradients|gradients_%", "gradient_tape", "gradient_clipping"},
    {PART_LOOP, NAME_IS, "while|scan", "while", "scanner"},
    {PART_PLUMBING, NAME_FITS,
     "checkpoint|remat|remat2|cond|branch_%_fun|closed_call|core_call|shard_map|pjit|custom_jvp_call*|custom_vjp_call*|"
     "custom_lin|StatefulPartitionedCall|StatefulPartitionedCall_%|PartitionedCall|PartitionedCall_%",
     "branch_1_fun", "branch_1"},
    /* einsum opens a scope that is named by its subscripts. */
    {PART_PLUMBING, NAME_HOLDS, "->", "bqd,bkd->bqk", "cross-attention"});

FIRST_MATCH_RULES(optimizers, {true, NAME_HOLDS_ANY_CASE, "optimizer|optimiser", "Optimizer.update", "optimal"},
                  {true, NAME_IS_ANY_CASE,
                   "adam|adamw|sgd|rmsprop|adagrad|adadelta|adafactor|adamax|nadam|lamb|apply_gradients|apply_updates",
                   "Adam", "adapter"});

/* JAX's commonest primitives, for a path that may or may not end in one. */
FIRST_MATCH_RULES(
    primitives,
    {true, NAME_FITS,
     "dot_general|conv_general_dilated|convert_element_type|broadcast_in_dim|reduce|reduce_*|transpose|reshape|squeeze|"
     "add|add_any|sub|mul|div|rem|neg|abs|sign|max|min|exp|log|log1p|tanh|logistic|erf|erf_inv|sin|cos|sqrt|rsqrt|pow|"
     "square|integer_pow|select_n|select_and_scatter*|eq|ne|lt|le|gt|ge|and|or|xor|not|shift_*|iota|pad|rev|slice|"
     "dynamic_slice|dynamic_update_slice|concatenate|split|gather|scatter|scatter-*|sort|top_k|argmax|argmin|cumsum|"
     "psum|all_gather|all_to_all|ppermute|copy|threefry2x32|random_*|pallas_call|ffi_call|custom_call",
     "dot_general", "attention"});

slice tensorflow_op_type(slice path)
{
    const char *colon = path.length ? memchr(path.at, ':', path.length) : NULL;
    slice type = colon ? slice_between(colon + 1, path.at + path.length) : (slice){"", 0};
    bool fits = type.length && colon > path.at && (type.at[0] == '_' || (type.at[0] >= 'A' && type.at[0] <= 'Z'));
    for (size_t i = 0; fits && i < path.length; i++)
        fits = path.at + i == colon || is_letter(path.at[i]) || is_digit(path.at[i]) || path.at[i] == '_' ||
               (path.at + i < colon && path.at[i] && strchr("/.->", path.at[i]));
    return fits ? type : (slice){"", 0};
}

/* The position after the bracket that closes the one at `at`. */
static size_t after_brackets(slice path, size_t at)
{
    char opening = path.at[at], closing = opening == '(' ? ')' : ']';
    for (size_t depth = 0; at < path.length; at++) {
        depth += path.at[at] == opening;
        if (path.at[at] == closing && !--depth)
            return at + 1;
    }
    return at;
}

typedef struct {
    text *module;
    bool is_backward, recomputes, optimizes, is_differentiated, follows_loop;
} path_reader;

static void take_scope(path_reader *reader, slice part, bool is_transformed)
{
    unsigned meaning = meaning_of(&parts, part);
    bool is_loop_part = reader->follows_loop && is_one_of(part, "body|body_fun|cond_fun");
    reader->follows_loop = meaning == PART_LOOP;
    reader->recomputes |= meaning == PART_RECOMPUTES;
    reader->is_backward |= meaning == PART_BACKWARD;
    if (meaning || is_loop_part)
        return;
    /* Under remat the backward pass repeats the path from its root: transpose(jvp(Model))/a/jvp(Model)/a/b. */
    text *module = reader->module;
    if (is_transformed && module->count >= part.length && !memcmp(module->at, part.at, part.length) &&
        (module->count == part.length || module->at[part.length] == '/'))
        module->count = 0;
    reader->optimizes |= meaning_of(&optimizers, part) != 0;
    text_add(module, module->count ? "/" : "");
    text_add_slice(module, part);
}

xla_owner xla_owner_of(slice path, bool may_end_in_scope, text *scratch)
{
    /* A fusion may list the paths of several ops. */
    slice rest = path;
    slice_split(&rest, ';', &path);
    scratch->count = 0;
    path_reader reader = {.module = scratch};
    bool is_transformed = false;
    for (size_t at = 0; at < path.length;) {
        size_t from = at;
        while (at < path.length && path.at[at] != '/' && path.at[at] != '(' && path.at[at] != ')')
            at = path.at[at] == '[' ? after_brackets(path, at) : at + 1;
        slice part = {path.at + from, at - from};
        if (at < path.length && path.at[at] == '(') {
            reader.is_backward |= slice_is(part, "transpose");
            reader.is_differentiated |= slice_is(part, "jvp");
            is_transformed = !meaning_of(&function_wrappers, part);
            at = is_transformed ? at + 1 : after_brackets(path, at);
            continue;
        }
        /* A path of one part is the name of an argument. */
        bool is_scope = at < path.length || (may_end_in_scope && from && !meaning_of(&primitives, part) &&
                                             !slice_find(part, "[") && !slice_find(part, ":"));
        if (part.length && is_scope)
            take_scope(&reader, part, is_transformed);
        is_transformed = false;
        at++;
    }
    bool is_differentiated = reader.is_differentiated || reader.is_backward;
    const char *phase = reader.recomputes                        ? "recompute"
                        : reader.is_backward                     ? "backward"
                        : reader.optimizes && !is_differentiated ? "optimizer"
                                                                 : "forward";
    return (xla_owner){text_slice(scratch), phase, is_differentiated};
}
