"""Regular expressions for list items and form fields."""

import re

BULLET = re.compile(r"[-–—*•·●○◦▪■‣>+#☐☑☒✓✔\uf0b7]|\(?(?:\d\d?|[a-z])[.)](?!\d)(?!\w\.)|\[.?\]|o\s")
LABEL = re.compile(r"[^\W\d][\w/'’ -]{0,40}:(?!\d)")
FORM_ANSWER = r"(?i:yes|no|y|n|none|nil|never|denie[sd]|neg(?:ative)?|pos(?:itive)?|absent|present)"
