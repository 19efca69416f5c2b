class CcbertError(Exception):
    """An expected problem. Its message is one sentence that gives the remedy."""
