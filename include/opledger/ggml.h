/* Records a ggml scheduler's graphs by layer and op, with shapes. Link libopledger_record. See docs/attaching.md.
 *
 *     static opl_ggml observer;
 *     ggml_backend_sched_set_eval_callback(scheduler, opl_ggml_callback, &observer);
 *
 * In llama.cpp, set the context parameters cb_eval and cb_eval_user_data to those two. */
#ifndef OPLEDGER_GGML_H
#define OPLEDGER_GGML_H

#include <ggml-backend.h> /* brings in ggml's own ggml.h, which lies beside it */
#include <opledger/record.h>
#include <stdbool.h>
#include <string.h>

/* One for each scheduler, all zero at first. Its fields are private. */
typedef struct {
    char layer[24]; /* of the latest node; empty outside layers */
    int open_spans;
} opl_ggml;

/* Takes the layer from a name such as ffn_up-3, cache_k_l3 (view) or blk.3.ffn_up.weight. */
static inline bool opl_ggml_take_layer(opl_ggml *observer, const char *name)
{
    size_t end = strcspn(name, " "), start = end;
    while (start && name[start - 1] >= '0' && name[start - 1] <= '9')
        start--;
    if (!strncmp(name, "blk.", 4)) {
        start = 4;
        end = start + strspn(name + start, "0123456789");
    } else if (start < 2 || (name[start - 1] != '-' && strncmp(name + start - 2, "_l", 2) != 0)) {
        return false;
    }
    if (start == end || end - start > 9)
        return false;
    memcpy(observer->layer, "blk.", 4);
    memcpy(observer->layer + 4, name + start, end - start);
    observer->layer[4 + end - start] = 0;
    return true;
}

static inline void opl_ggml_follow_layer(opl_ggml *observer, const struct ggml_tensor *node)
{
    if (opl_ggml_take_layer(observer, node->name))
        return;
    for (int at = 0; at < GGML_MAX_SRC; at++)
        if (node->src[at] && !strncmp(node->src[at]->name, "blk.", 4) &&
            opl_ggml_take_layer(observer, node->src[at]->name))
            return;
    /* ggml calls unnamed nodes node_N, or " (view)" and the like. Those stay in the layer, unless a graph begins. */
    bool is_unnamed = !node->name[0] || node->name[0] == ' ' || !strncmp(node->name, "node_", 5);
    if (!is_unnamed || !strcmp(node->name, "node_0"))
        observer->layer[0] = 0;
}

/* Outermost dimension first, as everywhere else in opledger: the reverse of ne[]. */
static inline void opl_ggml_add_tensor(const struct ggml_tensor *tensor)
{
    int64_t sizes[GGML_MAX_DIMS];
    int dimensions = ggml_n_dims(tensor);
    for (int at = 0; at < dimensions; at++)
        sizes[at] = tensor->ne[dimensions - 1 - at];
    opl_add_tensor(ggml_type_name(tensor->type), sizes, (size_t)dimensions);
}

/* Ends the node in progress. Call it if computing a graph fails, since the scheduler then does not. */
static inline void opl_ggml_end_node(opl_ggml *observer)
{
    for (; observer->open_spans; observer->open_spans--)
        opl_end();
}

/* A ggml_backend_sched_eval_callback; `user_data` is an opl_ggml. */
static inline bool opl_ggml_callback(struct ggml_tensor *node, bool ask, void *user_data)
{
    opl_ggml *observer = (opl_ggml *)user_data;
    opl_ggml_end_node(observer);
    if (!ask)
        return true;
    /* These compute nothing, so the scheduler need not stop for them. */
    if (node->op == GGML_OP_NONE || node->op == GGML_OP_VIEW || node->op == GGML_OP_RESHAPE ||
        node->op == GGML_OP_PERMUTE || node->op == GGML_OP_TRANSPOSE)
        return false;
    opl_ggml_follow_layer(observer, node);
    if (observer->layer[0]) {
        opl_begin_text(OPL_MODULE, observer->layer);
        observer->open_spans++;
    }
    opl_begin_text(OPL_OP, ggml_op_desc(node));
    observer->open_spans++;
    if (opl_wants_details()) {
        for (int at = 0; at < GGML_MAX_SRC; at++)
            if (node->src[at])
                opl_ggml_add_tensor(node->src[at]);
        opl_ggml_add_tensor(node);
    }
    return true;
}

#endif
