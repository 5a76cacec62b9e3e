"""One solver for each type of question. Each computes its result from a `Query` and records its steps in the trace."""
