"""The compiler for small models: code reads what the words settle, and the model decides the rest."""
