"""The server. Nothing here is imported until `clinicas serve` runs."""
