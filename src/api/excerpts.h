/* Has the pipeline keep what a page's timeline needs. */
#ifndef OPL_API_EXCERPTS_H
#define OPL_API_EXCERPTS_H

#include "analysis/timeline/excerpt.h"
#include "api/pipeline.h"

/* Call it before the question first asks for the run: that reading then fills the result. It is NULL for a run that
 * has been read before, if reading it again is impossible or would find no events. */
const excerpts *keep_excerpts_of(opl_run *handle, const question *question);

#endif
