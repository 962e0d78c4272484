"""The formats that Headfit writes. Light enough to import for a menu or a command's help."""

SUFFIXES = {
    "csv": ".csv",
    "txt": ".txt",
    "pp": ".pp",
    "slicer": ".mrk.json",
    "fcsv": ".fcsv",
    "tps": ".tps",
    "ljson": ".ljson",
    "wrap": ".json",  # after .mrk.json, which ends the same way
}
TITLES = {
    "csv": "CSV",
    "txt": "Plain text",
    "pp": "MeshLab picked points",
    "slicer": "3D Slicer markups",
    "fcsv": "3D Slicer fiducial CSV",
    "tps": "TPS",
    "ljson": "menpo LJSON",
    "wrap": "Wrap 3D points",
}
