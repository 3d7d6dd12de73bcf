"""What a model asks of a machine, counted from its shapes, and how each step changes that."""

from explorer.analysis.cost.meter import CostMeter, meter_of
from explorer.analysis.cost.results import Cost, CostChange

__all__ = ["Cost", "CostChange", "CostMeter", "meter_of"]
