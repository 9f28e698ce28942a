"""Why a model predicts what it does: each column's Shapley value in each row."""
