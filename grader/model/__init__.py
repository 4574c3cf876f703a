"""What every other layer shares."""
