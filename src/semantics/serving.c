/* vLLM names the range of a step after its batch, so the name tells both that it is a step and of which kind. */
#include "semantics/serving.h"

#include "semantics/rule.h"

FIRST_MATCH_RULES(server_steps,
                  {true, NAME_FITS, "execute_*context_*", "execute_context_1(12)_generation_3(3)", "execute_model"});

bool is_server_step(slice range)
{
    return meaning_of(&server_steps, range);
}

enum { STEP_UNTOLD, STEP_EMPTY, STEP_DECODE, STEP_PREFILL, STEP_MIXED };

/* vLLM writes the number of requests that it prefills after "context_", and of those that it decodes after
 * "generation_". */
FIRST_MATCH_RULES(vllm_step_kinds,
                  {STEP_EMPTY, NAME_FITS, "execute_*context_0*generation_0*", "execute_context_0(0)_generation_0(0)",
                   "execute_context_0(0)_generation_10(10)"},
                  {STEP_DECODE, NAME_FITS, "execute_*context_0*generation_*", "execute_context_0(0)_generation_8(8)",
                   "execute_context_10(90)_generation_8(8)"},
                  {STEP_PREFILL, NAME_FITS, "execute_*context_*generation_0*",
                   "execute_new_context_2(90)_generation_0(0)", "execute_context_2(90)_generation_8(8)"},
                  {STEP_MIXED, NAME_FITS, "execute_*context_*generation_*", "execute_context_2(90)_generation_8(8)",
                   "execute_context_2(90)"});

const char *server_step_kind(slice range)
{
    static const char *const kinds[] = {[STEP_DECODE] = "decode", [STEP_PREFILL] = "prefill", [STEP_MIXED] = "mixed"};
    return kinds[meaning_of(&vllm_step_kinds, range)];
}
