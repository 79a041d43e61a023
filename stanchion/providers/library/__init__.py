"""The providers of the `providers` extra, reached through Pydantic AI."""
