/* A pipeline's stages: what each rank works, and how long it waits for its neighbours, which is its bubble. */
#ifndef OPL_ANALYSIS_PIPELINE_H
#define OPL_ANALYSIS_PIPELINE_H

#include "analysis/matching.h"

/* Times are for a mean step. */
typedef struct {
    int64_t rank;
    double steps;
    double step_ns, work_ns;
    double bubble_ns;   /* Communication with other stages and no work beside it, less the transfers that are known. */
    double transfer_ns; /* That of its sends and receives. */
    int64_t transfers, matched;
} pipeline_stage;

typedef struct {
    MAP(pipeline_stage) stages; /* Only ranks that send or receive; none if the job is no pipeline. */
    const pipeline_stage *busiest;
    double usual_work_ns; /* The median of the others. */
    bool is_uneven;       /* The busiest is a slow stage. */
    bool is_matched;      /* Every send and receive has its other end. */
    bool by_host;
    double step_ns, bubble_ns, transfer_ns; /* Means over the selected ranks. */
} pipeline;

/* Like matching, it takes every rank. The question should be narrowed to steps. */
pipeline find_pipeline(const question *question, const standings *all);

/* "rank 1 is the slow stage, with 780 us of compute a step against 200 us on the median other rank", or that none is.
 */
const char *describe_stages(arena *owner, const pipeline *found);

#endif
