"""Input discovery and result tables."""

lazy from clinicas.io.inputs import Inputs

__all__ = ["Inputs"]
