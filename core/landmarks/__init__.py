"""Named points on a face, and the localiser of Guan et al."""
