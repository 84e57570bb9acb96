"""The code families that the ICD-10-CM guidelines assign from more than the words of one condition."""
