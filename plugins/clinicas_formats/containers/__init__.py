"""The containers in which hospitals export notes: HTML, RTF, DOCX, PDF, HL7 v2, C-CDA and FHIR."""
