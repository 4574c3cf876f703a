"""From automatic marks to the marks that count: rosters, lateness, overrides, regrades and the LMS's gradebook."""
