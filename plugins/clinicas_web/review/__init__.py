"""The review app: a queue of annotated notes, and the decisions of its reviewers."""
