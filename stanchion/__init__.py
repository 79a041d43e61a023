"""Stanchion: a self-hosted runtime for AI agents on Temporal."""
