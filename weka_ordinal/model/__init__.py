"""A fitted model: its predictions, explanations, file format and exports."""
