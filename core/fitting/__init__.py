"""The robust model fit and Poisson deformation of Amberg et al."""
