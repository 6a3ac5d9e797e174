/* Replay indexes by what a graph says without checking it, so a stored graph is checked once, here. */
#include <math.h>

#include "graph/graph.h"
#include "semantics/kernel_class.h"

static bool label_is_sound(const graph *whole, const node_label *label)
{
    return label->role < NODE_ROLE_COUNT && label->phase < PHASE_COUNT && label->kind < KIND_COUNT &&
           label->work_class < CLASS_COUNT && label->lane < whole->lanes.count &&
           label->host_lane < whole->lanes.count && label->ops <= whole->enclosures.count &&
           label->frames <= whole->enclosures.count && label->forward_frames <= whole->enclosures.count;
}

static bool is_time(float time_ns)
{
    return fabsf(time_ns) <= 2 * (float)TIME_LIMIT_NS;
}

static bool node_is_sound(const graph *whole, uint32_t at)
{
    const graph_node *node = &whole->nodes.at[at];
    if (node->label >= whole->labels.count)
        return false;
    switch (node_label_of(whole, at)->role) {
    case NODE_HOST:
        return is_time(node->host.duration_ns) && node->host.cost_ns >= 0 &&
               node->host.cost_ns <= node->host.most_cost_ns && node->host.most_cost_ns <= node->host.duration_ns;
    case NODE_EVENT:
        return is_time(node->event.duration_ns) && node->event.duration_ns >= 0 && is_time(node->event.launch_lag_ns) &&
               is_time(node->event.queue_gap_ns) && node->event.queue_gap_ns >= 0;
    default:
        return node->wait.after < at && is_time(node->wait.lag_ns);
    }
}

static bool is_boolean(const bool *stored)
{
    return *(const unsigned char *)stored <= 1;
}

bool graph_is_sound(const graph *whole)
{
    bool is_sound = whole->facts.count == (whole->steps.count > 0) && (!whole->steps.count || whole->lanes.count);
    EACH(facts, &whole->facts)
        is_sound &= is_boolean(&facts->has_detail) && is_boolean(&facts->has_events);
    for (size_t at = 0; at < whole->enclosures.count; at++)
        is_sound &= whole->enclosures.at[at].outer <= at;
    EACH(label, &whole->labels)
        is_sound &= label_is_sound(whole, label);
    for (uint32_t at = 0; is_sound && at < whole->nodes.count; at++)
        is_sound &= node_is_sound(whole, at);
    EACH(step, &whole->steps)
        is_sound &= step->first_node <= step->end_node && step->end_node <= whole->nodes.count &&
                    step->traced_ns >= 0 && step->device_stall_ns >= 0 && step->host_stall_ns >= 0 &&
                    (step == whole->steps.at || step->first_node == step[-1].end_node);
    EACH(each, &whole->collectives)
        is_sound = is_sound && each->node < whole->nodes.count &&
                   node_label_of(whole, each->node)->role == NODE_EVENT &&
                   (each == whole->collectives.at || each->node > each[-1].node);
    return is_sound;
}
