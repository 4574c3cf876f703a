"""From folders and zips to submissions. Nothing here parses code, and nothing is unpacked to disk."""
