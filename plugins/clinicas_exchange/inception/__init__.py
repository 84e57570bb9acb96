"""INCEpTION layers and project exports."""
