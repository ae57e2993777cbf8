"""The state of each student in each term, and the risk sets and predictors derived from it."""
