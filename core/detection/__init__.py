"""Where a face and its landmarks are in a scan, before any model is fitted."""
