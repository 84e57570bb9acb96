"""MetaMap and MetaMapLite as alternatives to dictionary lookup."""
