"""Replay a labelled table, to see what a goal would cost or how strategies compare."""

from actboost.simulation.goals import (
    Finishing,
    GoalSimulation,
    Screening,
    simulate_find,
    simulate_finish,
    simulate_goal,
)
from actboost.simulation.results import Simulation
from actboost.simulation.strategies import simulate

__all__ = [
    "Finishing",
    "GoalSimulation",
    "Screening",
    "Simulation",
    "simulate",
    "simulate_find",
    "simulate_finish",
    "simulate_goal",
]
