/* Many tools write the Trace Event Format, and their events do not mean what PyTorch's do. Reading one as if they did
 * would give confident nonsense, so it is refused, with the best guess at what it is. */
#ifndef OPL_READ_TRACE_EVENT_OTHER_TOOLS_H
#define OPL_READ_TRACE_EVENT_OTHER_TOOLS_H

#include "read/read.h"

/* `head` is the file's beginning, and `whole` is what was read from it. */
_Noreturn void refuse_other_tool(const reading *job, slice head, const trace *whole);

#endif
