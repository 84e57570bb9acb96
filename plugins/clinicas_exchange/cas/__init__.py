"""Tool-independent UIMA serialization: type systems, XMI and JSON CAS."""
