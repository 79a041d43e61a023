"""How well a model reviews files whose facts are known. See docs/review-quality.md."""
