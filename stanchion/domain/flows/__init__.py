"""Flows: their definition, the compiler that checks one, and the stepper that runs one."""
