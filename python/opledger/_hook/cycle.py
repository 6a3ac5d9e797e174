"""Finds the ends of steps among the calls of several optimizers, or of several outermost modules."""

import weakref

# A GAN's critic steps five or ten times for each step of its generator. After many more, the other has been retired.
MOST_CALLS_IN_A_TURN = 16
MOST_CALLS_BETWEEN = 64


class Cycle:
    """A loop meets its callees in order, so the one that it met last ends each turn.

    That is the generator in "critic, critic, generator", and the decoder in "encoder, decoder, decoder, ...".
    """

    def __init__(self) -> None:
        # By identity, as a module may define __eq__.
        self._known: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()
        self.closer = 0  # The identity of the callee that ends a step.
        self.calls_since: dict[int, int] = {}
        self.steps = 0
        self.changes = 0  # How often the end of the step has moved, which makes earlier times useless.

    def knows(self, callee: object) -> bool:
        return id(callee) in self._known

    def is_end_of_step(self, callee: object) -> bool:
        key = id(callee)
        if key not in self._known:
            has_closer = self.closer in self._known
            self._known[key] = callee
            if has_closer and self.steps <= MOST_CALLS_IN_A_TURN:  # The first turn was not over after all.
                self.steps = 0
            self.closer = key
            self.changes += has_closer
        elif key != self.closer:
            calls = self.calls_since[key] = self.calls_since.get(key, 0) + 1
            if calls <= MOST_CALLS_BETWEEN:
                return False
            self.closer = key
            self.changes += 1
        self.calls_since.clear()
        self.steps += 1
        return True
