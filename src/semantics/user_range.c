/* Words that users put in the names of their ranges. They are only hints, so every word that matches counts. */
#include "semantics/user_range.h"

#include "semantics/rule.h"

FLAG_RULES(user_ranges, {RANGE_SAYS_BACKWARD, NAME_HOLDS_ANY_CASE, "backward", "Backward pass", "backbone"},
           {RANGE_SAYS_OPTIMIZER, NAME_HOLDS_ANY_CASE, "optimizer", "optimizer.step", "optimize_graph"},
           {RANGE_SAYS_STEP, NAME_HOLDS_ANY_CASE, "step|batch|iter", "Iteration 7", "Epoch 7"},
           {RANGE_SAYS_LAYER, NAME_HOLDS_ANY_CASE, "module:|layer|block", "DecoderLayer 7", "Batch 7"});

unsigned user_range_words(slice name)
{
    return meaning_of(&user_ranges, name);
}
