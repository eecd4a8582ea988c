"""Other recognizers, run beside ours on the same work."""
