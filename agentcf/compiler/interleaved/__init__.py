"""The method for small models: one line under each sentence, within a grammar, checked against its words."""
