"""The goal of finding the rows of one kind."""

from actboost.goals.find.goal import Find

__all__ = ["Find"]
