"""The kinds of value that cross between processes, and how each is sent, compared, described and shown."""
