"""brat standoff: NAME.txt, with its annotations in NAME.ann."""
