"""What words mean: nouns, their lexical relations, and colour names."""
