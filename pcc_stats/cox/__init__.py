"""Penalised Cox models: the lasso, the elastic net and likelihood-based boosting."""
