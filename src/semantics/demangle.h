/* ROCm, and CUPTI for very long names, leave a C++ kernel's name mangled. Rules on names and people both need it plain.
 */
#ifndef OPL_SEMANTICS_DEMANGLE_H
#define OPL_SEMANTICS_DEMANGLE_H

#include "trace/trace.h"

/* Renames each kernel whose name starts with _Z as c++filt would. A name that cannot be demangled stays as it is. */
void demangle_kernels(trace *whole);

#endif
