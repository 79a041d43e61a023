"""The HTTP API: authorise, call the store, wake a workflow."""
