"""Batch jobs, checkpoints and output publishing."""

lazy from clinicas.runtime.runner import Runner

__all__ = ["Runner"]
