"""Registering many scan files into a folder of results, on this machine or a cluster."""
