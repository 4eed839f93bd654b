"""Label rankers and partial orders."""
