"""Bytes to passages, one module a format."""

from stanchion.documents.reader import read_document

__all__ = ["read_document"]
