"""Idempotent steps: load, apply a rule or make a call, commit."""
