"""What the wording of a sentence says, before it is known which variables it speaks of. No model is called here."""
