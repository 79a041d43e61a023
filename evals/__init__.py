"""Evaluations of what a model does with the product. They run from a checkout, and are not in the wheel."""
