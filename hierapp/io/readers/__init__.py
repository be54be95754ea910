"""One module a format, each yielding a `Source`, and the logic that all formats share."""
