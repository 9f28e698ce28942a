from riata.evaluation.formatting import MISSING, alike, fixed, interval, number, p_value, percent

__all__ = ["MISSING", "alike", "fixed", "interval", "number", "p_value", "percent"]
