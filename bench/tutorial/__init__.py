"""The speed of each step of the guide to scheduling by hand."""
