"""`ccbert-train`. The commands import torch, and git's readers, only when they need them."""
