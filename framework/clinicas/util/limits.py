"""Input size limits. Each is well above real use, and is listed in docs/limits.md."""

DOCUMENT_CHARACTERS = 5_000_000
LINE_CHARACTERS = 150_000_000  # a record contains the text and all annotations
YAML_BYTES = 5_000_000
YAML_VALUES = 200_000  # counted with aliases expanded
NESTING = 50
SECONDS_PER_DOCUMENT = 300.0
WORKBOOK_BYTES = 2_000_000_000  # uncompressed
CONTAINER_BYTES = 250_000_000  # an HTML, RTF, DOCX, PDF, C-CDA or FHIR JSON file, or an HL7 message
DOCX_PART_BYTES = 100_000_000  # one XML part, uncompressed
PDF_PAGES = 5_000
REQUEST_BYTES = 64_000_000
REQUEST_HEADER_BYTES = 65_536
TRAINING_REQUEST_BYTES = 600_000_000  # INCEpTION sends all documents at once, at about 23 bytes per character
SERVER_BUFFERED_BYTES = 1_000_000_000  # the bodies of all requests in progress
SERVER_IDLE_SECONDS = 20.0  # without a byte, before a request is complete
SERVER_MODELS = 4  # loaded in memory; the others stay on disk
SERVER_TRAININGS = 4  # running or queued
GZIP_BYTES = 1_000_000_000  # decompressed, or GZIP_RATIO times the compressed size if that is more
GZIP_RATIO = 100
UIMA_FILE_BYTES = 250_000_000  # one XMI, JSON CAS or type system, also inside a zip
CODE_BOOK_DOWNLOAD_BYTES = 500_000_000  # uncompressed, including nested archives
ZIP_BYTES = 4_000_000_000  # uncompressed, including nested archives
