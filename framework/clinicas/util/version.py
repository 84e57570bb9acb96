"""The version of Clinicas. `importlib.metadata.version` would add about 15 ms to start-up."""

VERSION = "0.2.0"
