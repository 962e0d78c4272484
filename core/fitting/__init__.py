"""The robust non-rigid ICP and Poisson deformation of Amberg et al."""
