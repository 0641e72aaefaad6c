"""The default card learner. `learner` runs the stages: `bins`, `teacher`, `search` and `whole_points`."""

from prehospital.learn.joint.learner import Joint, learn_joint

__all__ = ["Joint", "learn_joint"]
