"""One thing a user does each: check, call, report."""
