"""From a failure to a finding: what is wrong, and on which line. Nothing here changes a score."""
