"""Training of the trainable steps of a pipeline."""
