/* The tests are worth less if the invariants that the code states are not checked while they run. */
#include <assert.h>

#include "support.h"

static void assertions_are_evaluated(void **state)
{
    (void)state;
    int evaluated = 0;
    assert(++evaluated); /* NOLINT(bugprone-assert-side-effect): the side effect is what is tested */
    assert_int_equal(evaluated, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(assertions_are_evaluated)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
