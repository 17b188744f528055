"""Imports run one way, as docs/architecture.md lays out."""

LAYERS = [
    "tinyrads_firmware",
    "tinyrads_codegen",
    "files events pictures model_file presets cycles.timing",
    "nn",
    "detector",
    "streams",
    "federation",
    "boards",
    "tables vision",
    "kinds",
    "model options",
    "WORKFLOWS",
    "dashboard report flower estimator",
    "cli",
    "__init__ __main__",
]
