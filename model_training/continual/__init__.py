"""REPEAT (Gao et al., ICSE 2023): learning from one set after another without forgetting."""
