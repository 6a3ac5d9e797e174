/* Tells a critical path in a few chapters, each a stretch of time that one resource mostly holds. */
#ifndef OPL_ANALYSIS_REPLAY_STORY_H
#define OPL_ANALYSIS_REPLAY_STORY_H

#include "analysis/replay/critical.h"

typedef struct {
    double start_ns, time_ns;
    const replay_member *member;
    resource binds;
    phase in_phase;
    double share;        /* Of the chapter that this member and resource hold. */
    int64_t stream;      /* Of its events, or UNKNOWN. */
    const char *module;  /* The kind of module with most of that time, or NULL. */
    const char *longest; /* Likewise the kernel or, on the host, the line of code or the op. */
} chapter;

typedef VEC(chapter) story;

/* The chapters are in order of time, and add up to the real step. */
story tell_story(const prediction *made, const critical *path);

#endif
